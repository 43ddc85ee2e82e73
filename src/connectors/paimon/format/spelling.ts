import type { Cell, Integer } from '../../../formats/parquet/cells.js';
import { type ColumnType, isNested, type NestedType } from '../../../formats/parquet/nesting.js';
import {
  dateText,
  decimalText,
  shortestFloat,
  timeOfDayText,
  timestampText,
} from '../../../formats/parquet/spelling.js';

/** As JSON. What a JSON number cannot hold exactly is a string: a BIGINT, a decimal, NaN and the infinities. */
export function jsonOf(type: ColumnType, cell: Cell): string {
  if (cell === null || type.kind === 'boolean' || type.kind === 'string') return JSON.stringify(cell);
  if (isNested(type)) return nestedJsonOf(type, cell as readonly Cell[]);
  if (type.kind === 'timeOfDay') return `"${timeOfDayText(cell as number)}"`;
  if (type.kind === 'integer') return type.bits < 64 ? String(cell) : `"${cell}"`;
  if (type.kind === 'bytes') return `"${Buffer.from(cell as Uint8Array).toString('hex')}"`;
  if (type.kind === 'date') return `"${dateText(cell as number)}"`;
  if (type.kind === 'decimal') return `"${decimalText(cell as Integer, type.scale)}"`;
  if (type.kind === 'timestamp') return `"${timestampText(cell as Integer, type.precision)}"`;
  if (!Number.isFinite(cell)) return `"${cell}"`;
  const text = Object.is(cell, -0) ? '-0' : String(type.kind === 'float' ? shortestFloat(cell as number) : cell);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

/** A map's keys need not be text, so it is an array of pairs. */
function nestedJsonOf({ kind, members }: NestedType, cells: readonly Cell[]): string {
  if (kind === 'array') return `[${cells.map((cell) => jsonOf(members[0]!.type, cell))}]`;
  if (kind === 'row')
    return `{${members.map(({ name, type }, i) => `${JSON.stringify(name)}:${jsonOf(type, cells[i]!)}`)}}`;
  return `[${(cells as Cell[][]).map((pair) => `[${members.map(({ type }, i) => jsonOf(type, pair[i]!))}]`)}]`;
}
