/** Turns what a page holds into the values of a declared type. */
import type { SchemaTree } from 'hyparquet';
import { MAX_TIME_MS } from '../../../base/duration.js';
import { MillraceError, show } from '../../../base/errors.js';
import { POWERS_OF_TEN } from '../../cells/exact-digits.js';
import type { Zone } from '../../cells/zone.js';
import { type Integer, integerOf, rangeCheckOf, splitTicks, ticksPerMs } from '../cells.js';
import type { ColumnSpec } from '../columns.js';
import { dateText, decimalText, shortestFloat, timestampText } from '../spelling.js';
import { type Stored, storedOf, usualTypeOf } from './stored-types.js';

/** Stands in for a value that its declared type cannot hold, and makes the row a reject. */
export class Misfit {
  constructor(
    /** The closest value that can be shown in the reject. */
    readonly value: unknown,
    /** Continues "The column 'x' holds y, which …", and ends with the fix. */
    readonly problem: string,
  ) {}
}

/** A decoder is never called with null. */
export type Decode = (stored: unknown) => unknown;

/** Takes the stored integers whose quotient by `divisor`, rounded down, is from `least` to `most`. */
export interface IntegerShortcut {
  readonly divisor: number;
  readonly least: number;
  readonly most: number;
  /** Makes the value of that quotient. Without it, the quotient is the value. */
  readonly convert?: ((quotient: number) => unknown) | undefined;
}

export interface Decoder {
  readonly decode: Decode;
  /** Gives what `decode` gives, for many values at once. `text` says that ASCII bytes are their characters. */
  readonly shortcut: 'unchanged' | 'text' | IntegerShortcut | undefined;
}

type Of<Kind> = Extract<Stored, { kind: Kind }>;
type Typed = (stored: never) => unknown;

/** How a column's dates and times are to be understood. */
export interface TimeRules {
  /** The zone of times that are stored without one. Undefined stands for UTC. */
  readonly zone: Zone | undefined;
  /** Earlier times are in the Julian calendar. */
  readonly gregorianFromMs: number;
}

const DAY_MS = 86_400_000;
const YEAR_10000_MS = Date.UTC(10_000, 0);
const TOO_FAR = 'is too far from 1970 to be a time. Mend the file, or read `flow.rejects`.';
const JULIAN =
  'Spark has counted in the Julian calendar, as it is before 1582-10-15. Write the file again with Spark 3.1 or later ' +
  'and its rebase modes CORRECTED, or read `flow.rejects`.';

export function decoderOf(column: ColumnSpec, field: SchemaTree, timeRules: TimeRules, path: string): Decoder {
  const stored = storedOf(field);
  const decode = typedDecoderOf(column, stored, timeRules);
  if (decode !== undefined) return { decode: decode as Decode, shortcut: shortcutOf(column, stored, timeRules) };
  const subject = `The column ${show(field.element.name)} of ${path}`;
  throw new MillraceError(
    stored.kind === 'unsupported'
      ? `${subject} is ${stored.what}, which parquet() does not read. Leave it out, or convert it first.`
      : `${subject} cannot be read as '${column.declared}'. Declare it as '${usualTypeOf(stored)}'.`,
  );
}

/** The declared type is one that can hold what is stored. */
function shortcutOf({ declared, type, isNarrowed }: ColumnSpec, stored: Stored, rules: TimeRules): Decoder['shortcut'] {
  if (stored.kind === 'boolean' || stored.kind === 'double') return 'unchanged';
  if (stored.kind === 'binary') return type.kind === 'string' && !stored.isUuid ? 'text' : undefined;
  if (stored.kind === 'timestamp' && !declared.startsWith('timestamp')) {
    return {
      ...{ divisor: Number(ticksPerMs(stored.precision)), convert: stored.isZoned ? undefined : rules.zone },
      // A zone may move a time by up to a day, and so beyond the ends of a `Date`.
      ...{ least: Math.max(rules.gregorianFromMs, DAY_MS - MAX_TIME_MS), most: MAX_TIME_MS - DAY_MS },
    };
  }
  if (stored.kind !== 'number' || (declared === 'bigint' && !isNarrowed)) return undefined;
  const { scale } = stored;
  const upTo = (most: number, convert?: (unscaled: number) => unknown) => integersUpTo(most, stored, convert);
  if (type.kind === 'integer') return upTo(2 ** (type.bits - 1) - 1);
  if (type.kind === 'decimal') {
    const most = Number(10n ** BigInt(type.precision) - 1n);
    return type.scale === scale ? upTo(most, (unscaled) => decimalText(unscaled, scale)) : undefined;
  }
  if (declared === 'time:ms') return upTo(YEAR_10000_MS - 1);
  if (declared === 'time:s') return upTo(YEAR_10000_MS / 1000 - 1, (seconds) => seconds * 1000);
  const power = POWERS_OF_TEN[scale];
  return power === undefined ? undefined : upTo(Infinity, scale === 0 ? undefined : (unscaled) => unscaled / power);
}

/** The shortcut for integers up to that size, on either side of 0, that a number holds exactly. */
export function integersUpTo(
  limit: number,
  { isUnsigned }: { readonly isUnsigned?: boolean | undefined },
  convert?: (integer: number) => unknown,
): IntegerShortcut {
  const most = Math.min(limit, Number.MAX_SAFE_INTEGER);
  return { divisor: 1, least: isUnsigned ? 0 : -most, most, convert };
}

function typedDecoderOf(column: ColumnSpec, stored: Stored, timeRules: TimeRules): Typed | undefined {
  const { kind } = column.type;
  switch (stored.kind) {
    case 'null':
      return () => null;
    case 'boolean':
      return kind === 'boolean' ? (value) => value : undefined;
    case 'float':
    case 'double':
      if (kind !== 'float' && kind !== 'double') return undefined;
      return stored.kind === 'float' ? shortestFloat : (value) => value;
    case 'binary':
      if (kind === 'bytes') return (bytes: Uint8Array) => bytes.slice();
      if (kind !== 'string') return undefined;
      return (bytes: Uint8Array) =>
        stored.read(bytes as never) ?? new Misfit(bytes.slice(), "is not UTF-8. Read the column as 'bytes'.");
    case 'date':
      if (kind !== 'date' && column.declared !== 'time') return undefined;
      return (day: number) => {
        if (Math.abs(day * DAY_MS) > MAX_TIME_MS) return new Misfit(day, TOO_FAR);
        if (day * DAY_MS < timeRules.gregorianFromMs) return new Misfit(dateText(day), JULIAN);
        if (kind === 'date') return column.toValue(day);
        const timeMs = timeRules.zone?.(day * DAY_MS) ?? day * DAY_MS;
        return Math.abs(timeMs) > MAX_TIME_MS ? new Misfit(day, TOO_FAR) : timeMs;
      };
    case 'timestamp': {
      if (kind !== 'timestamp') return undefined;
      const [convert, read] = [timestamps(column, stored, timeRules), stored.read];
      return read === undefined ? convert : (value) => convert(read(value));
    }
    case 'number': {
      const convert = numbers(column, stored.scale);
      return convert && ((value) => convert(stored.read(value)));
    }
    default:
      return undefined;
  }
}

function timestamps(
  { declared, type }: ColumnSpec,
  { precision, isZoned }: Of<'timestamp'>,
  { zone, gregorianFromMs }: TimeRules,
): (ticks: bigint) => unknown {
  const perMs = ticksPerMs(precision);
  const latest = BigInt(MAX_TIME_MS) * perMs;
  const earliest = -latest;
  const firstGregorian = BigInt(Math.max(gregorianFromMs, -MAX_TIME_MS)) * perMs;
  const finest = 10n ** BigInt(Math.max(precision - (type as { precision: number }).precision, 0));
  const isText = declared.startsWith('timestamp');
  return (ticks: bigint) => {
    if (ticks > latest || ticks < earliest) return new Misfit(ticks, TOO_FAR);
    if (ticks < firstGregorian) return new Misfit(timestampText(ticks, precision), JULIAN);
    if (isText) {
      const text = timestampText(ticks, precision);
      return ticks % finest === 0n ? text : new Misfit(text, `has more digits. Declare 'timestamp(${precision})'.`);
    }
    const timeMs = ticks >= 0n ? Number(ticks / perMs) : splitTicks(ticks, precision)[0];
    const instantMs = isZoned || zone === undefined ? timeMs : zone(timeMs);
    return Math.abs(instantMs) > MAX_TIME_MS ? new Misfit(ticks, TOO_FAR) : instantMs;
  };
}

/** Makes the converter of unscaled decimals of that scale. Undefined if the declared type cannot hold them. */
function numbers({ declared, type, toValue }: ColumnSpec, scale: number): ((unscaled: Integer) => unknown) | undefined {
  if (type.kind === 'decimal') {
    const fits = rangeCheckOf(type);
    const [up, down] = [10n ** BigInt(type.scale), 10n ** BigInt(scale)];
    return (unscaled) => {
      const scaled = BigInt(unscaled) * up;
      const own = integerOf(scaled / down);
      if (scaled % down === 0n && fits(own)) return decimalText(own, type.scale);
      return new Misfit(decimalText(unscaled, scale), `does not fit '${declared}'. Declare more digits.`);
    };
  }
  const beyond = (value: Integer): Misfit =>
    new Misfit(value, "is beyond what a number holds exactly (2^53 - 1). Read the column as 'bigint'.");
  if (type.kind === 'float' || type.kind === 'double') {
    if (scale > 0) return (unscaled) => Number(`${unscaled}e-${scale}`);
    return (value) => (typeof value === 'number' ? value : beyond(value));
  }
  if (scale !== 0) return undefined;
  if (declared === 'bigint') return toValue;
  if (type.kind === 'integer') {
    const fits = rangeCheckOf(type);
    return (value) => {
      if (typeof value === 'bigint') return beyond(value);
      return fits(value) ? value : new Misfit(value, `does not fit '${declared}'. Read the column as 'int'.`);
    };
  }
  if (declared !== 'time:s' && declared !== 'time:ms') return undefined;
  return (value) => {
    const timeMs = Number(value) * (declared === 'time:s' ? 1000 : 1);
    return Math.abs(timeMs) < YEAR_10000_MS
      ? timeMs
      : new Misfit(value, 'is thousands of years away. Does it count a finer unit?');
  };
}
