import type { Cell, DataType, Integer } from '../../../formats/parquet/cells.js';
import { dateText, decimalText, shortestFloat, timestampText } from '../../../formats/parquet/spelling.js';

/** As JSON. What a JSON number cannot hold exactly is a string: a BIGINT, a decimal, NaN and the infinities. */
export function jsonOf(type: DataType, cell: Cell): string {
  if (cell === null || type.kind === 'boolean' || type.kind === 'string') return JSON.stringify(cell);
  if (type.kind === 'integer') return type.bits < 64 ? String(cell) : `"${cell}"`;
  if (type.kind === 'bytes') return `"${Buffer.from(cell as Uint8Array).toString('hex')}"`;
  if (type.kind === 'date') return `"${dateText(cell as number)}"`;
  if (type.kind === 'decimal') return `"${decimalText(cell as Integer, type.scale)}"`;
  if (type.kind === 'timestamp') return `"${timestampText(cell as Integer, type.precision)}"`;
  if (!Number.isFinite(cell)) return `"${cell}"`;
  const text = Object.is(cell, -0) ? '-0' : String(type.kind === 'float' ? shortestFloat(cell as number) : cell);
  return /[.e]/.test(text) ? text : `${text}.0`;
}
