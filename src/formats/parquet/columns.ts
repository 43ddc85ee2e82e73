/** Checks the columns that a program declares for files, and takes their cells from its records. */
import { MillraceError, show } from '../../base/errors.js';
import { type Cell, type DataType, parseType, rangeCheckOf } from './cells.js';
import { type Converter, converterOf, createdAs, TYPE_NAMES } from './converters.js';

export interface ColumnSpec extends Converter {
  readonly name: string;
  /** As it was declared, without the `?`. */
  readonly declared: string;
  readonly type: DataType;
  readonly isNullable: boolean;
  /** Set by `asNumbers` for a `bigint` column. */
  readonly isNarrowed?: boolean;
}

/** `caller` is such as `files()`. */
export function columnsOf(caller: string, columns: unknown): ColumnSpec[] {
  if (typeof columns !== 'object' || columns === null || Array.isArray(columns) || Object.keys(columns).length === 0) {
    const example = "{ shop: 'string', cents: 'int' }";
    throw new MillraceError(`${caller} needs columns, such as ${example}, but got ${show(columns)}.`);
  }
  return Object.entries(columns).map(([name, type]) => columnOf(name, type));
}

export function columnOf(name: string, spelled: unknown): ColumnSpec {
  const declared = typeof spelled === 'string' ? spelled.replace(/\?$/, '') : '';
  const base = declared.replace(/^time:m?s$/, 'time');
  const typeName = createdAs(base);
  if (typeName === undefined) {
    const fix = `Use one of ${TYPE_NAMES}, time:s, time:ms, with ? at its end if it may be null.`;
    throw new MillraceError(`The column ${show(name)} has the unknown type ${show(spelled)}. ${fix}`);
  }
  const type = parseType(typeName, name);
  const { toCell, toValue, wanted } = converterOf(base, { name, type, typeName });
  const column = { name, declared, type, isNullable: declared !== spelled, toCell, toValue, wanted };
  return type.kind === 'date' ? { ...column, toCell: remembering(toCell), toValue: remembering(toValue) } : column;
}

/** The column as a query reads it: a date is milliseconds, and a `bigint` is a number while that is exact. */
export function asNumbers(column: ColumnSpec): ColumnSpec {
  if (column.declared === 'bigint') return { ...column, isNarrowed: true, toValue: (cell) => cell };
  return column.declared === 'date' ? { ...column, toValue: (day) => (day as number) * 86_400_000 } : column;
}

/** Converting a date takes a microsecond, and most rows have the date of the row before. */
function remembering<From, To>(convert: (from: From) => To): (from: From) => To {
  let last: { readonly from: From; readonly to: To } | undefined;
  return (from) => {
    if (last === undefined || last.from !== from) last = { from, to: convert(from) };
    return last.to;
  };
}

export function cellOf(column: ColumnSpec, record: unknown): Cell {
  const value = fieldOf(record, column.name) ?? null;
  const cell = value === null ? (column.isNullable ? null : undefined) : column.toCell(value);
  if (cell !== undefined) return cell;
  const fix = value === null ? `declare it as '${column.declared}?'` : 'declare another type';
  throw misfit(column, record, `needs ${column.wanted}`, fix);
}

const fitsInt64 = rangeCheckOf({ kind: 'integer', bits: 64 });

/** As `cellOf`, for a Parquet file. */
export function storedCellOf(column: ColumnSpec, record: unknown): Cell {
  const cell = cellOf(column, record);
  if (typeof cell !== 'bigint' || column.type.kind !== 'timestamp' || fitsInt64(cell)) return cell;
  throw misfit(column, record, 'holds only times that 64 bits can count', 'declare fewer digits');
}

function misfit({ name }: ColumnSpec, record: unknown, need: string, fix: string): MillraceError {
  const found = `the record has ${show(fieldOf(record, name))}`;
  return new MillraceError(`The column ${show(name)} ${need}, but ${found}. Mend it before the sink, or ${fix}.`, {
    record: show(record),
  });
}

export function fieldOf(record: unknown, name: string): unknown {
  if (typeof record === 'object' && record !== null) return (record as Record<string, unknown>)[name];
  throw new MillraceError(`A record needs the field ${show(name)}, but is no object. Map it to one before the sink.`, {
    record: show(record),
  });
}
