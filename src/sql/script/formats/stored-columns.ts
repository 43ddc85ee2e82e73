/** SQL's types as the columns of Parquet, of Paimon and of written CSV, and the values that those take and give. */
import type { PaimonColumns, PaimonColumnType } from '../../../connectors/paimon/types.js';
import { parseDate } from '../../../formats/cells/iso-text.js';
import { type ColumnType, isNested } from '../../../formats/parquet/nesting.js';
import { dateText, parseTimeOfDay, timeOfDayText, timestampText } from '../../../formats/parquet/spelling.js';
import type { FileColumns, FileColumnType } from '../../../formats/parquet/types.js';
import { type Place, unsupported } from '../../errors.js';
import { type Column, decimal, type Row, type SqlType, typeName } from '../../types.js';
import { narrowed } from '../../values.js';
import { type Convert, rowConverter } from './rows.js';

const DAY_MS = 86_400_000;
const INTEGERS = { 8: 'TINYINT', 16: 'SMALLINT', 32: 'INT', 64: 'BIGINT' } as const;
const PLAIN: Partial<Record<SqlType['kind'], string>> = {
  ...{ STRING: 'string', BOOLEAN: 'boolean', BYTES: 'bytes', FLOAT: 'float32', DOUBLE: 'float', DATE: 'date' },
  ...{ TINYINT: 'int8', SMALLINT: 'int16', INT: 'int32', BIGINT: 'bigint', TIMESTAMP_LTZ: 'time' },
};

/** With `'time'`, a TIMESTAMP is a number, which is quicker than text, but would create a column that has a zone. */
export type TimestampForm = 'time' | 'text';

type DeclaredColumn = Column & { readonly at: Place; readonly isNotNull?: boolean };

export function storedTypesOf(columns: readonly DeclaredColumn[], timestamps: TimestampForm): FileColumns {
  return Object.fromEntries(columns.map((column) => [column.name, plainTypeOf(column, timestamps)]));
}

function plainTypeOf({ type, at, isNotNull }: DeclaredColumn, timestamps: TimestampForm): FileColumnType {
  const stored =
    type.kind === 'DECIMAL'
      ? `decimal(${type.precision},${type.scale})`
      : type.kind === 'TIMESTAMP'
        ? { time: 'time', text: `timestamp(${type.precision})` }[timestamps]
        : (PLAIN[type.kind] ?? unsupported(at, `The type ${typeName(type)} in this format`));
  return (isNotNull ? stored : `${stored}?`) as FileColumnType;
}

/** Paimon also has TIME and the nested types. */
export function paimonTypesOf(columns: readonly DeclaredColumn[], timestamps: TimestampForm): PaimonColumns {
  const typeOf = (column: DeclaredColumn): PaimonColumnType => {
    const { type, name, at } = column;
    const nullable = !column.isNotNull;
    const inner = (type: SqlType, isNotNull = false): PaimonColumnType => typeOf({ type, name, at, isNotNull });
    if (type.kind === 'ARRAY') return { array: inner(type.element), nullable };
    if (type.kind === 'MAP') return { map: [inner(type.key, true), inner(type.value)], nullable };
    if (type.kind === 'ROW')
      return { row: Object.fromEntries(type.fields.map((field) => [field.name, inner(field.type)])), nullable };
    if (type.kind === 'TIME') return nullable ? 'time-of-day?' : 'time-of-day';
    return plainTypeOf(column, timestamps) as PaimonColumnType;
  };
  return Object.fromEntries(columns.map((column) => [column.name, typeOf(column)]));
}

export function sqlTypeOf(type: ColumnType): SqlType {
  if (isNested(type)) {
    const fields = type.members.map(({ name, type }) => ({ name, type: sqlTypeOf(type) }));
    if (type.kind === 'row') return { kind: 'ROW', fields };
    const [first, second] = fields.map((field) => field.type);
    return type.kind === 'array' ? { kind: 'ARRAY', element: first! } : { kind: 'MAP', key: first!, value: second! };
  }
  if (type.kind === 'timeOfDay') return { kind: 'TIME', precision: 3 };
  if (type.kind === 'integer') return { kind: INTEGERS[type.bits] };
  if (type.kind === 'decimal') return decimal(type.precision, type.scale);
  if (type.kind === 'timestamp')
    return { kind: type.isZoned ? 'TIMESTAMP_LTZ' : 'TIMESTAMP', precision: type.precision };
  return { kind: type.kind.toUpperCase() as 'STRING' };
}

type Converters = Partial<Record<SqlType['kind'], Convert>>;

/** `plain` has the converters of the types that are not nested. Undefined if the values stay as they are. */
function converterOf(type: SqlType, plain: Converters): Convert | undefined {
  const nullable = (inner: SqlType): ((value: unknown) => unknown) => {
    const convert = converterOf(inner, plain);
    return (value) => (value === null || convert === undefined ? value : convert(value as never));
  };
  if (type.kind === 'ROW') return rowConverter(type.fields, (field) => converterOf(field.type, plain));
  if (type.kind === 'ARRAY') {
    const element = nullable(type.element);
    return (items: unknown[]) => items.map(element);
  }
  if (type.kind !== 'MAP') return plain[type.kind];
  const [key, value] = [nullable(type.key), nullable(type.value)];
  return (map: Map<unknown, unknown>) => new Map(Array.from(map, (entry) => [key(entry[0]), value(entry[1])]));
}

const READERS: Converters = {
  ...{ BIGINT: narrowed, FLOAT: Math.fround, DATE: (text: string) => parseDate(text)! * DAY_MS },
  ...{ TIME: parseTimeOfDay, TIMESTAMP: Math.floor, TIMESTAMP_LTZ: Math.floor },
};

/** For columns that are declared with the form `'time'`. */
export function storedRowReader(columns: readonly Column[], keepsKind: boolean = false): (stored: Row) => Row {
  return rowConverter(columns, ({ type }) => converterOf(type, READERS), keepsKind);
}

export function storedRowWriter(
  columns: readonly Column[],
  timestamps: TimestampForm,
  keepsKind: boolean = false,
): (row: Row) => Row {
  const writers: Converters = {
    BIGINT: BigInt,
    DATE: (timeMs: number) => dateText(timeMs / DAY_MS),
    TIME: timeOfDayText,
    ...(timestamps === 'text' && { TIMESTAMP: (timeMs: number) => timestampText(timeMs, 3) }),
  };
  return rowConverter(columns, ({ type }) => converterOf(type, writers), keepsKind);
}
