/** What CAST does to a value, for each pair of types. */
import { scaledOf } from '../../../data/decimal.js';
import { isFloating, isInteger, isNumeric, isSameType, isTimestamp, type Row, type SqlType } from '../../types.js';
import { DAY_MS, floorMod, floorTo } from '../runtime/calendar.js';
import { type Digits, fitted, parseDecimal, rescalerOf } from '../runtime/decimals.js';
import { doubleText, parseDouble, shortestFloat } from '../runtime/doubles.js';
import { cutToInteger, type Long, lowBits, parseInteger, wrapped } from '../runtime/integers.js';
import { bytesOf, lengthOf, sliceOf, utf8Of } from '../runtime/text.js';
import {
  cutToPrecision,
  dateText,
  intervalText,
  monthsText,
  parseDate,
  parseTime,
  parseTimestamp,
  timestampText,
  timeText,
} from '../runtime/time-text.js';
import { timeZone } from '../runtime/zones.js';
import { bitsOf, digitsOf, isInterval, isPointInTime, precisionOf } from './coercion.js';

/** Takes a value that is not NULL. It gives undefined for one that cannot be converted. */
export type Conversion = (value: never) => unknown;

/** The conversion between types whose values have the same form. */
export const unchanged = (value: unknown): unknown => value;

const TRUTHS = new Map([
  ...['t', 'true', 'y', 'yes', '1'].map((word) => [word, true] as const),
  ...['f', 'false', 'n', 'no', '0'].map((word) => [word, false] as const),
]);

/** Undefined if no value of the first type can be cast to the second. */
export function conversionOf(from: SqlType, to: SqlType, zone: string): Conversion | undefined {
  if (from.kind === 'NULL' || isSameType(from, to)) return unchanged;
  if (to.kind === 'STRING') return sized(writerOf(from, zone), to.length, to.isPadded);
  if (isNumeric(to)) return from.kind === 'BOOLEAN' ? fromTruth(to) : toNumber(from, to);
  if (isPointInTime(to) || to.kind === 'TIME') return toTime(from, to, zone);
  if (isInterval(to)) return isInteger(from) ? Number : undefined;
  if (to.kind === 'BYTES') return from.kind === 'STRING' ? bytesOf : undefined;
  if (to.kind !== 'BOOLEAN') return toComposite(from, to, zone);
  if (from.kind === 'STRING') return (text: string) => TRUTHS.get(text.toLowerCase());
  return isNumeric(from) ? (value: Long) => Number(value) !== 0 : undefined;
}

function fromTruth(to: SqlType): Conversion {
  const [no, yes] = [0, 1].map((value) => (to.kind === 'DECIMAL' ? fitted(scaledOf(value), to) : value));
  return (value: boolean) => (value ? yes : no);
}

function toNumber(from: SqlType, to: SqlType): Conversion | undefined {
  if (isInterval(from) && isInteger(to)) return (value: number) => lowBits(value, bitsOf(to));
  if (from.kind !== 'STRING' && !isNumeric(from)) return undefined;
  if (to.kind === 'DECIMAL') return toDecimal(from, to);
  if (isInteger(to)) return toInteger(from, bitsOf(to));
  if (to.kind === 'DOUBLE')
    return from.kind === 'STRING'
      ? parseDouble
      : from.kind === 'BIGINT' || from.kind === 'DECIMAL'
        ? Number
        : unchanged;
  if (from.kind !== 'STRING') return (value: Long) => Math.fround(Number(value));
  return (text: string) => {
    const value = parseDouble(text);
    return value === undefined ? value : Math.fround(value);
  };
}

function toInteger(from: SqlType, bits: number): Conversion {
  if (from.kind === 'STRING') return (text: string) => parseInteger(text, bits);
  if (isFloating(from)) return (value: number) => cutToInteger(value, bits);
  if (isInteger(from)) return bitsOf(from) <= bits ? unchanged : (value: Long) => lowBits(value, bits);
  return (text: string) =>
    lowBits(text.length <= 15 ? Math.trunc(Number(text)) + 0 : wrapped(BigInt(text.split('.')[0]!)), bits);
}

function toDecimal(from: SqlType, to: Digits): Conversion {
  if (isFloating(from)) return (value: number) => (Number.isFinite(value) ? fitted(scaledOf(value), to) : undefined);
  if (from.kind === 'DECIMAL' && from.scale === to.scale && from.precision <= to.precision) return unchanged;
  if (from.kind !== 'STRING') return rescalerOf(digitsOf(from).scale, to);
  return (text: string) => {
    const value = parseDecimal(text);
    return value && fitted(value, to);
  };
}

function toTime(from: SqlType, to: SqlType, zone: string): Conversion | undefined {
  const precision = precisionOf(to);
  const { toInstant, toWall } = timeZone(zone);
  if (from.kind === to.kind)
    return precision >= Math.min(3, precisionOf(from))
      ? unchanged
      : (timeMs: number) => cutToPrecision(timeMs, precision);
  const fromWall = (wallMs: number) => {
    if (to.kind === 'DATE') return floorTo(wallMs, DAY_MS);
    const cut = cutToPrecision(wallMs, precision);
    return to.kind === 'TIME' ? floorMod(cut, DAY_MS) : to.kind === 'TIMESTAMP' ? cut : toInstant(cut);
  };
  if (from.kind === 'STRING') {
    const parse = to.kind === 'DATE' ? parseDate : to.kind === 'TIME' ? parseTime : parseTimestamp;
    return (text: string) => {
      const wallMs = parse(text.trim());
      return wallMs === undefined ? wallMs : fromWall(wallMs);
    };
  }
  if (!isTimestamp(from) && !(isTimestamp(to) && (from.kind === 'DATE' || from.kind === 'TIME'))) return undefined;
  const isShifted = zone !== 'UTC' && (from.kind === 'TIMESTAMP_LTZ' || to.kind === 'TIMESTAMP_LTZ');
  if (isTimestamp(to) && !isShifted && precision >= Math.min(3, precisionOf(from))) return unchanged;
  return from.kind === 'TIMESTAMP_LTZ' ? (timeMs: number) => fromWall(toWall(timeMs)) : fromWall;
}

function toComposite(from: SqlType, to: SqlType, zone: string): Conversion | undefined {
  const part = (own: SqlType, wanted: SqlType) => {
    const convert = conversionOf(own, wanted, zone);
    return convert && ((value: unknown) => (value === null ? null : convert(value as never)));
  };
  if (from.kind === 'ARRAY' && to.kind === 'ARRAY') {
    const element = part(from.element, to.element);
    return element && ((values: unknown[]) => unlessFailed(values.map(element)));
  }
  if (from.kind === 'MAP' && to.kind === 'MAP') {
    const [key, value] = [part(from.key, to.key), part(from.value, to.value)];
    if (key === undefined || value === undefined) return undefined;
    return (map: Map<unknown, unknown>) => {
      const entries = [...map].map(([name, own]) => [key(name), value(own)] as const);
      return unlessFailed(entries.flat()) && new Map(entries);
    };
  }
  if (from.kind !== 'ROW' || to.kind !== 'ROW' || from.fields.length !== to.fields.length) return undefined;
  const parts = from.fields.map(({ type }, i) => part(type, to.fields[i]!.type));
  if (parts.includes(undefined)) return undefined;
  return (row: Row) => {
    const values = unlessFailed(from.fields.map(({ name }, i) => parts[i]!(row[name] ?? null)));
    return values && Object.fromEntries(to.fields.map(({ name }, i) => [name, values[i]]));
  };
}

const unlessFailed = (values: unknown[]): unknown[] | undefined => (values.includes(undefined) ? undefined : values);

type Writer = (value: never) => string;

function sized(write: Writer, length: number | undefined, isPadded = false): Writer {
  if (length === undefined) return write;
  return (value) => {
    const text = sliceOf(write(value), 0, length);
    return isPadded ? text + ' '.repeat(length - lengthOf(text)) : text;
  };
}

/** Writes a value that is not NULL as a cast to STRING does. */
export function writerOf(type: SqlType, zone: string): Writer {
  const part = (own: SqlType) => {
    const write = writerOf(own, zone);
    return (value: unknown) => (value === null ? 'NULL' : write(value as never));
  };
  switch (type.kind) {
    case 'STRING':
    case 'DECIMAL':
      return unchanged as Writer;
    case 'BOOLEAN':
      return (value: boolean) => (value ? 'TRUE' : 'FALSE');
    case 'DOUBLE':
      return doubleText;
    case 'FLOAT':
      return (value: number) => doubleText(shortestFloat(value));
    case 'BYTES':
      return utf8Of;
    case 'DATE':
      return dateText;
    case 'TIME':
      return (timeMs: number) => timeText(timeMs, type.precision);
    case 'TIMESTAMP':
      return (timeMs: number) => timestampText(timeMs, type.precision);
    case 'TIMESTAMP_LTZ': {
      const { toWall } = timeZone(zone);
      return (timeMs: number) => timestampText(toWall(timeMs), type.precision);
    }
    case 'INTERVAL':
      return intervalText;
    case 'INTERVAL_MONTHS':
      return monthsText;
    case 'ARRAY': {
      const element = part(type.element);
      return (values: unknown[]) => `[${values.map(element).join(', ')}]`;
    }
    case 'MAP': {
      const [key, value] = [part(type.key), part(type.value)];
      return (map: Map<unknown, unknown>) =>
        `{${[...map].map(([name, own]) => `${key(name)}=${value(own)}`).join(', ')}}`;
    }
    case 'ROW': {
      const fields = type.fields.map((field) => part(field.type));
      return (row: Row) => `(${type.fields.map(({ name }, i) => fields[i]!(row[name] ?? null)).join(', ')})`;
    }
    default:
      return String;
  }
}
