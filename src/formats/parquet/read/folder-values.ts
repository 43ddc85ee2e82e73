import { MillraceError, show } from '../../../base/errors.js';
import { BadCell } from '../../cells/bad-cell.js';
import { parseTimeText } from '../../cells/time-text.js';
import type { Zone } from '../../cells/zone.js';
import type { ColumnSpec } from '../columns.js';

/** The value that a partition folder gives to every row below it. */
export function folderValueOf(column: ColumnSpec, text: string | null, zone: Zone, path: string): unknown {
  if (text === null) return null;
  const value = parsed(column, text, zone);
  const cell = value === undefined ? undefined : column.toCell(value);
  if (cell !== undefined) return column.toValue(cell);
  throw new MillraceError(
    `A folder of ${path} gives ${show(text)} for the column ${show(column.name)}, which is no '${column.declared}'. Declare it as 'string'.`,
  );
}

function parsed({ declared, type }: ColumnSpec, text: string, zone: Zone): unknown {
  const number = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
  if (declared === 'bigint') return /^-?\d+$/.test(text) ? BigInt(text) : undefined;
  if (type.kind === 'boolean') return /^(?:true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
  if (['integer', 'float', 'double'].includes(type.kind) || declared === 'time:ms') return number;
  if (declared === 'time:s') return number && Math.round(number * 1000);
  if (declared !== 'time') return text;
  try {
    return parseTimeText(text, { zone, dateOrder: undefined });
  } catch (error) {
    if (error instanceof BadCell) return undefined;
    throw error;
  }
}
