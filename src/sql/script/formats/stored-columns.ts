/** SQL's types as the columns of Parquet, of Paimon and of written CSV, and the values that those take and give. */
import { parseDate } from '../../../formats/cells/iso-text.js';
import type { DataType } from '../../../formats/parquet/cells.js';
import { dateText, timestampText } from '../../../formats/parquet/spelling.js';
import type { FileColumns } from '../../../formats/parquet/types.js';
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

export function storedTypesOf(
  columns: readonly (Column & { readonly at: Place; readonly isNotNull?: boolean })[],
  timestamps: TimestampForm,
): FileColumns {
  const entries = columns.map(({ name, type, at, isNotNull }) => {
    const stored =
      type.kind === 'DECIMAL'
        ? `decimal(${type.precision},${type.scale})`
        : type.kind === 'TIMESTAMP'
          ? { time: 'time', text: `timestamp(${type.precision})` }[timestamps]
          : (PLAIN[type.kind] ?? unsupported(at, `The type ${typeName(type)} in this format`));
    return [name, isNotNull ? stored : `${stored}?`];
  });
  return Object.fromEntries(entries);
}

export function sqlTypeOf(type: DataType): SqlType {
  if (type.kind === 'integer') return { kind: INTEGERS[type.bits] };
  if (type.kind === 'decimal') return decimal(type.precision, type.scale);
  if (type.kind === 'timestamp')
    return { kind: type.isZoned ? 'TIMESTAMP_LTZ' : 'TIMESTAMP', precision: type.precision };
  return { kind: type.kind.toUpperCase() as 'STRING' };
}

const READERS: Partial<Record<SqlType['kind'], Convert>> = {
  ...{ BIGINT: narrowed, FLOAT: Math.fround, DATE: (text: string) => parseDate(text)! * DAY_MS },
  ...{ TIMESTAMP: Math.floor, TIMESTAMP_LTZ: Math.floor },
};

/** For columns that are declared with the form `'time'`. */
export function storedRowReader(columns: readonly Column[], keepsKind: boolean = false): (stored: Row) => Row {
  return rowConverter(columns, ({ type }) => READERS[type.kind], keepsKind);
}

export function storedRowWriter(
  columns: readonly Column[],
  timestamps: TimestampForm,
  keepsKind: boolean = false,
): (row: Row) => Row {
  const writers: Partial<Record<SqlType['kind'], Convert>> = {
    BIGINT: BigInt,
    DATE: (timeMs: number) => dateText(timeMs / DAY_MS),
    ...(timestamps === 'text' && { TIMESTAMP: (timeMs: number) => timestampText(timeMs, 3) }),
  };
  return rowConverter(columns, ({ type }) => writers[type.kind], keepsKind);
}
