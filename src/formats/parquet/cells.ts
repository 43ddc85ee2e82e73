/** The types of stored columns, and the one form that a value of each has inside a connector. */
import { MillraceError } from '../../base/errors.js';

export type DataType =
  | { readonly kind: 'boolean' | 'string' | 'bytes' | 'date' | 'float' | 'double' }
  | { readonly kind: 'integer'; readonly bits: 8 | 16 | 32 | 64 }
  | { readonly kind: 'decimal'; readonly precision: number; readonly scale: number }
  | { readonly kind: 'timestamp'; readonly precision: number; readonly isZoned: boolean };

/** A number while that is exact, and a bigint beyond. So equal values are `===`, and most cost no allocation. */
export type Integer = number | bigint;

/** A date is its day number, a decimal is unscaled, and a timestamp counts its type's ticks since 1970. */
export type PlainCell = boolean | string | Uint8Array | Integer;

/** Only a nested column has arrays of cells. */
export type Cell = null | PlainCell | readonly Cell[];

export function integerOf(value: bigint): Integer {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : value;
}

/** Whether an integer, or an unscaled decimal, is within its type's range. */
export function rangeCheckOf(type: DataType): (value: Integer) => boolean {
  const bits = type.kind === 'integer' ? type.bits : 64;
  const end = integerOf(type.kind === 'decimal' ? 10n ** BigInt(type.precision) : 1n << BigInt(bits - 1));
  const least = type.kind === 'decimal' ? integerOf(1n - BigInt(end)) : -end;
  // Comparing a number with a bigint is slow, and needless.
  if (typeof end === 'bigint') return (value) => typeof value === 'number' || (value >= least && value < end);
  return (value) => value >= least && value < end;
}

export function ticksPerMs(precision: number): bigint {
  return precision <= 3 ? 1n : precision <= 6 ? 1000n : 1_000_000n;
}

/** A timestamp's milliseconds, and the nanoseconds after them. */
export function splitTicks(ticks: Integer, precision: number): [ms: number, nanos: number] {
  const perMs = ticksPerMs(precision);
  const rest = ((BigInt(ticks) % perMs) + perMs) % perMs;
  return [Number((BigInt(ticks) - rest) / perMs), Number((rest * 1_000_000n) / perMs)];
}

export function joinTicks(ms: Integer, nanos: number, precision: number): Integer {
  const perMs = ticksPerMs(precision);
  return integerOf(BigInt(ms) * perMs + (BigInt(nanos) * perMs) / 1_000_000n);
}

const INTEGER_BITS = { TINYINT: 8, SMALLINT: 16, INT: 32, INTEGER: 32, BIGINT: 64 } as const;

/** `text` is as SQL and Paimon's schema files have it, without `NOT NULL`. */
export function parseType(text: string, column: string): DataType {
  const [, name = '', first, second, zoned] =
    /^(\w+)(?:\((\d+)(?:, ?(\d+))?\))?( WITH LOCAL TIME ZONE)?$/.exec(text.toUpperCase()) ?? [];
  if (Object.hasOwn(INTEGER_BITS, name)) return { kind: 'integer', bits: INTEGER_BITS[name as 'INT'] };
  if (['STRING', 'VARCHAR', 'CHAR'].includes(name)) return { kind: 'string' };
  if (['BYTES', 'VARBINARY', 'BINARY'].includes(name)) return { kind: 'bytes' };
  if (['BOOLEAN', 'DATE', 'FLOAT', 'DOUBLE'].includes(name)) return { kind: name.toLowerCase() as 'date' };
  const [precision, scale] = [Number(first ?? (name === 'DECIMAL' ? 10 : 6)), Number(second ?? 0)];
  if (name === 'DECIMAL' && precision >= 1 && precision <= 38 && scale <= precision)
    return { kind: 'decimal', precision, scale };
  if (name === 'TIMESTAMP' && precision <= 9) return { kind: 'timestamp', precision, isZoned: zoned !== undefined };
  throw new MillraceError(`The column '${column}' has the type ${text}, which Millrace does not support.`);
}

export function fromSignedBytes(bytes: Uint8Array): Integer {
  return integerOf(BigInt.asIntN(bytes.length * 8, BigInt(`0x0${Buffer.from(bytes).toString('hex')}`)));
}
