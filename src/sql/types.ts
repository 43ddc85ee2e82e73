/**
 * SQL's types, and the one JavaScript form of each value, so that equal scalars are `===`. NULL is always `null`.
 *
 * | Type | Value |
 * |---|---|
 * | TINYINT, SMALLINT, INT, FLOAT, DOUBLE | a number |
 * | BIGINT | a number if it is a safe integer, and a bigint only beyond that |
 * | DECIMAL | text with exactly `scale` decimals, such as '12.50', and never '-0.00' |
 * | DATE, TIMESTAMP | milliseconds since 1970, of the wall-clock reading as if it were in UTC |
 * | TIMESTAMP_LTZ | milliseconds since 1970, of the instant |
 * | TIME | milliseconds since midnight |
 * | INTERVAL, INTERVAL_MONTHS | milliseconds; months |
 * | BYTES, ARRAY, MAP, ROW | a Uint8Array, an array, a Map, a plain object |
 * | SYMBOL | a word of the syntax in capitals, such as the unit of EXTRACT. It is only ever a constant argument |
 */
export type SqlType =
  | { readonly kind: PlainKind }
  | { readonly kind: 'STRING'; readonly length?: number | undefined; readonly isPadded?: boolean | undefined }
  | { readonly kind: 'DECIMAL'; readonly precision: number; readonly scale: number }
  | { readonly kind: 'TIME' | 'TIMESTAMP' | 'TIMESTAMP_LTZ'; readonly precision: number }
  | { readonly kind: 'ARRAY'; readonly element: SqlType }
  | { readonly kind: 'MAP'; readonly key: SqlType; readonly value: SqlType }
  | { readonly kind: 'ROW'; readonly fields: readonly Column[] };

type PlainKind =
  | 'NULL'
  | 'SYMBOL'
  | 'BOOLEAN'
  | 'TINYINT'
  | 'SMALLINT'
  | 'INT'
  | 'BIGINT'
  | 'FLOAT'
  | 'DOUBLE'
  | 'BYTES'
  | 'DATE'
  | 'INTERVAL'
  | 'INTERVAL_MONTHS';

export interface Column {
  readonly name: string;
  readonly type: SqlType;
}

export type Row = Record<string, unknown>;

export const NULL: SqlType = { kind: 'NULL' };
export const SYMBOL: SqlType = { kind: 'SYMBOL' };
export const BOOLEAN: SqlType = { kind: 'BOOLEAN' };
export const INT: SqlType = { kind: 'INT' };
export const BIGINT: SqlType = { kind: 'BIGINT' };
export const DOUBLE: SqlType = { kind: 'DOUBLE' };
export const STRING: SqlType = { kind: 'STRING' };
export const BYTES: SqlType = { kind: 'BYTES' };
export const DATE: SqlType = { kind: 'DATE' };
export const TIMESTAMP: SqlType = { kind: 'TIMESTAMP', precision: 3 };
export const TIMESTAMP_LTZ: SqlType = { kind: 'TIMESTAMP_LTZ', precision: 3 };
export const INTERVAL: SqlType = { kind: 'INTERVAL' };
export const INTERVAL_MONTHS: SqlType = { kind: 'INTERVAL_MONTHS' };

export const decimal = (precision: number, scale: number): SqlType => ({ kind: 'DECIMAL', precision, scale });

export const isInteger = ({ kind }: SqlType): boolean => kind.endsWith('INT');
export const isFloating = ({ kind }: SqlType): boolean => kind === 'FLOAT' || kind === 'DOUBLE';
export const isNumeric = (type: SqlType): boolean => isInteger(type) || isFloating(type) || type.kind === 'DECIMAL';
export const isTimestamp = ({ kind }: SqlType): boolean => kind === 'TIMESTAMP' || kind === 'TIMESTAMP_LTZ';
/** Whether its values are objects, which `===` does not compare. */
export const isComposite = ({ kind }: SqlType): boolean => ['BYTES', 'ARRAY', 'MAP', 'ROW'].includes(kind);

/** The type as SQL writes it. */
export function typeName(type: SqlType): string {
  switch (type.kind) {
    case 'STRING':
      return type.length === undefined ? 'STRING' : `${type.isPadded ? 'CHAR' : 'VARCHAR'}(${type.length})`;
    case 'DECIMAL':
      return `DECIMAL(${type.precision}, ${type.scale})`;
    case 'TIME':
    case 'TIMESTAMP':
    case 'TIMESTAMP_LTZ':
      return `${type.kind}(${type.precision})`;
    case 'INTERVAL':
      return 'INTERVAL DAY TO SECOND';
    case 'INTERVAL_MONTHS':
      return 'INTERVAL YEAR TO MONTH';
    case 'ARRAY':
      return `ARRAY<${typeName(type.element)}>`;
    case 'MAP':
      return `MAP<${typeName(type.key)}, ${typeName(type.value)}>`;
    case 'ROW':
      return `ROW<${type.fields.map((field) => `${field.name} ${typeName(field.type)}`).join(', ')}>`;
    default:
      return type.kind;
  }
}

export const isSameType = (a: SqlType, b: SqlType): boolean => typeName(a) === typeName(b);
