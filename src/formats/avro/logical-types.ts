/**
 * The logical types of Avro, Kafka Connect and Debezium. Decimals, dates and times become text, which keeps them exact.
 * An instant in milliseconds stays the number that event time needs.
 */
import { decimalText, isNumeric, rescaled, scaledOf } from '../../data/decimal.js';
import { parseDate } from '../cells/iso-text.js';
import { dateText, parseTimestamp, timestampText } from '../parquet/spelling.js';

export interface LogicalType {
  readonly name: string;
  /** Only types that measure the same can be read as each other. */
  readonly measures: 'amount' | 'date' | 'time of day' | 'timestamp';
  /** The digits after the point: of a decimal, or of a time's seconds. Undefined if each value has its own, or none. */
  readonly scale?: number;
  /** What it is stored as: a number or a bigint; a `Uint8Array`; or a record of a scale and such bytes. */
  readonly stored: 'integer' | 'bytes' | 'scaled';
  /** Throws a `RangeError` for what is out of range. */
  read(stored: never): unknown;
  /** Gives undefined for a value that the type cannot hold exactly. */
  write(value: unknown): unknown;
}

type Integer = number | bigint;
type Json = Readonly<Record<string, unknown>>;

const MAX_DIGITS = 1000;
const MAX_DECIMAL_BYTES = 416;
const CLOCK = /^(-?)(\d{2,3}):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?$/;
/** What Debezium sends for PostgreSQL's infinite timestamps. */
const INFINITE = new Map<unknown, string>([
  [9223372036825200000n, 'infinity'],
  [-9223372036832400000n, '-infinity'],
]);

const DATE: LogicalType = {
  name: 'date',
  measures: 'date',
  stored: 'integer',
  read: (day: Integer) => dateText(Number(day)),
  write: (value) => (typeof value === 'string' ? parseDate(value) : undefined),
};

const VARIABLE_DECIMAL: LogicalType = {
  name: 'decimal',
  measures: 'amount',
  stored: 'scaled',
  read: ({ scale, value }: { scale: number; value: Uint8Array }) => decimalOf(value, scale),
  write(value) {
    if (!isFiniteNumeric(value)) return undefined;
    const { units, scale } = scaledOf(value);
    return { scale, value: bytesOf(units) };
  },
};

const AVRO_TYPES: Readonly<Record<string, LogicalType>> = {
  date: DATE,
  'time-millis': withinDay(timeOfDay(3)),
  'time-micros': withinDay(timeOfDay(6)),
  'timestamp-millis': { ...timestamp(3, 'Z'), read: safeNumber },
  'timestamp-micros': timestamp(6, 'Z'),
  'timestamp-nanos': timestamp(9, 'Z'),
  'local-timestamp-millis': timestamp(3, ''),
  'local-timestamp-micros': timestamp(6, ''),
  'local-timestamp-nanos': timestamp(9, ''),
};

const CONNECT_TYPES: Readonly<Record<string, LogicalType | undefined>> = {
  'org.apache.kafka.connect.data.Date': DATE,
  'org.apache.kafka.connect.data.Time': AVRO_TYPES['time-millis'],
  'org.apache.kafka.connect.data.Timestamp': AVRO_TYPES['timestamp-millis'],
  'io.debezium.time.Date': DATE,
  'io.debezium.time.Time': timeOfDay(3),
  'io.debezium.time.MicroTime': timeOfDay(6),
  'io.debezium.time.NanoTime': timeOfDay(9),
  'io.debezium.time.Timestamp': timestamp(3, ''),
  'io.debezium.time.MicroTimestamp': timestamp(6, ''),
  'io.debezium.time.NanoTimestamp': timestamp(9, ''),
  'io.debezium.data.VariableScaleDecimal': VARIABLE_DECIMAL,
};

export const CONNECT_DECIMAL = 'org.apache.kafka.connect.data.Decimal';

const STORED_AS: Readonly<Record<string, LogicalType['stored']>> = {
  ...{ int: 'integer', long: 'integer', bytes: 'bytes', fixed: 'bytes', record: 'scaled' },
};

/** As Avro's specification says, one that is unknown or does not suit its type is ignored. */
export function logicalTypeOf(schema: Json): LogicalType | undefined {
  const { logicalType, type, scale = 0, precision = MAX_DIGITS, size } = schema;
  const found =
    logicalType === 'decimal'
      ? decimal(Number(scale), Number(precision), type === 'fixed' ? Number(size) : undefined)
      : (own(AVRO_TYPES, logicalType) ?? connectTypeOf(schema['connect.name'], schema['connect.parameters']));
  return found?.stored === own(STORED_AS, type) ? found : undefined;
}

/** By the name and the parameters of a schema of Kafka Connect. */
export function connectTypeOf(name: unknown, parameters: unknown): LogicalType | undefined {
  if (name !== CONNECT_DECIMAL) return own(CONNECT_TYPES, name);
  return decimal(Number((parameters as Json | undefined)?.scale), MAX_DIGITS, undefined);
}

/**
 * Makes the reader's form of what the writer stored, so that a field has one form whichever version wrote it. A time is
 * cut to the reader's unit. A decimal is never rounded, so it keeps the digits that the reader's scale has no room for.
 */
export function logicalReader(writer: LogicalType, reader: LogicalType): LogicalType['read'] {
  const [from, to] = [writer.scale, reader.scale];
  if (from === undefined || to === undefined || from === to) return reader.read;
  if (reader.measures === 'amount') return (bytes) => withScale(writer.read(bytes) as string, to);
  const factor = 10n ** BigInt(Math.abs(to - from));
  return (stored: Integer) => {
    if (INFINITE.has(stored)) return reader.read(stored as never);
    const ticks = BigInt(stored);
    // An instant before 1970 is cut towards the past, as its text would be.
    const borrow = reader.measures === 'timestamp' && ticks % factor < 0n ? 1n : 0n;
    return reader.read((to > from ? ticks * factor : ticks / factor - borrow) as never);
  };
}

function withScale(text: string, leastScale: number): string {
  const digits = text.split('.')[1]?.replace(/0+$/, '').length ?? 0;
  return decimalText(rescaled(scaledOf(text), Math.max(digits, leastScale)));
}

function own<T>(table: Readonly<Record<string, T>>, name: unknown): T | undefined {
  return typeof name === 'string' && Object.hasOwn(table, name) ? table[name] : undefined;
}

function safeNumber(value: Integer): number {
  if (Number.isSafeInteger(Number(value))) return Number(value);
  throw new RangeError(`${value} is too large for a time`);
}

function decimal(scale: number, precision: number, sizeBytes: number | undefined): LogicalType {
  return {
    name: precision < MAX_DIGITS ? `decimal(${precision},${scale})` : `decimal with ${scale} decimals`,
    measures: 'amount',
    scale,
    stored: 'bytes',
    read: (bytes: Uint8Array) => decimalOf(bytes, scale),
    write(value) {
      if (!isFiniteNumeric(value)) return undefined;
      const given = scaledOf(value);
      const shift = 10n ** BigInt(Math.abs(scale - given.scale));
      if (scale < given.scale && given.units % shift !== 0n) return undefined;
      const units = scale < given.scale ? given.units / shift : given.units * shift;
      return String(units < 0n ? -units : units).length > precision ? undefined : bytesOf(units, sizeBytes);
    },
  };
}

function isFiniteNumeric(value: unknown): value is number | bigint | string {
  return isNumeric(value) && (typeof value !== 'number' || Number.isFinite(value));
}

/** The bytes are the units in two's complement, big-endian. */
function decimalOf(bytes: Uint8Array, scale: number): string {
  if (bytes.length > MAX_DECIMAL_BYTES || !Number.isInteger(scale) || Math.abs(scale) > MAX_DIGITS) {
    throw new RangeError(`a decimal has no scale, or more than ${MAX_DIGITS} digits`);
  }
  let unsigned = 0n;
  for (const byte of bytes) unsigned = (unsigned << 8n) | BigInt(byte);
  const units = BigInt.asIntN(8 * bytes.length, unsigned);
  return scale < 0 ? String(units * 10n ** BigInt(-scale)) : decimalText({ units, scale });
}

/** There are more than `leastBytes` if the units need them. */
function bytesOf(units: bigint, leastBytes: number = 1): Uint8Array {
  let size = leastBytes;
  while (BigInt.asIntN(8 * size, units) !== units) size++;
  return Buffer.from(
    BigInt.asUintN(8 * size, units)
      .toString(16)
      .padStart(2 * size, '0'),
    'hex',
  );
}

/** A number that is written counts milliseconds, as all of a job's times do. */
function timestamp(precision: number, zone: 'Z' | ''): LogicalType {
  return {
    name: `timestamp(${precision})`,
    measures: 'timestamp',
    scale: precision,
    stored: 'integer',
    read: (ticks: Integer) => INFINITE.get(ticks) ?? timestampText(ticks, precision) + zone,
    write(value) {
      if (typeof value === 'string') return parseTimestamp(value, precision);
      const timeMs = value instanceof Date ? value.getTime() : value;
      if (!Number.isSafeInteger(timeMs)) return undefined;
      return precision === 3 ? timeMs : BigInt(timeMs as number) * 10n ** BigInt(precision - 3);
    },
  };
}

/** Avro's own times lie within one day, and Java's readers throw at any other. */
function withinDay(type: LogicalType): LogicalType {
  const perDay = 86_400 * 10 ** type.scale!;
  return {
    ...type,
    write(value) {
      const ticks = type.write(value) as number | undefined;
      return ticks !== undefined && ticks >= 0 && ticks < perDay ? ticks : undefined;
    },
  };
}

/** MySQL's times may be negative, and longer than a day. */
function timeOfDay(precision: number): LogicalType {
  const perSecond = 10 ** precision;
  return {
    name: `time(${precision})`,
    measures: 'time of day',
    scale: precision,
    stored: 'integer',
    read(stored: Integer) {
      const ticks = Math.abs(safeNumber(stored));
      const seconds = (ticks - (ticks % perSecond)) / perSecond;
      const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
      const fraction = `.${String(perSecond + (ticks % perSecond)).slice(1)}`.replace(/\.?(?:000)+$/, '');
      return `${stored < 0 ? '-' : ''}${parts.map((part) => String(part).padStart(2, '0')).join(':')}${fraction}`;
    },
    write(value) {
      const [, sign, hours, minutes, seconds = 0, fraction = ''] =
        (typeof value === 'string' && CLOCK.exec(value)) || [];
      if (hours === undefined || /[1-9]/.test(fraction.slice(precision))) return undefined;
      const whole = (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);
      return (sign ? -1 : 1) * (whole * perSecond + Number(fraction.slice(0, precision).padEnd(precision, '0')));
    },
  };
}
