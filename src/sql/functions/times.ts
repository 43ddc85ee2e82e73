/** The parts of a time, arithmetic in calendar units, and the clock. */
import type { Expr } from '../expressions/expr.js';
import { BIGINT, BOOLEAN, DATE, INT, isInteger, type SqlType, SYMBOL, TIMESTAMP, TIMESTAMP_LTZ } from '../types.js';
import { shifted } from './arithmetic.js';
import { Call, type Definition, type Definitions } from './call.js';
import { cast } from './casting/casts.js';
import { isInterval, isPointInTime } from './casting/coercion.js';
import {
  DAY_MS,
  dayOf,
  dayOfWeek,
  dayOfYear,
  floorMod,
  floorTo,
  hourOf,
  isoDayOfWeek,
  minuteOf,
  monthIndexOf,
  monthOf,
  monthStartMs,
  monthsBetween,
  plusMonths,
  quarterOf,
  secondOf,
  thursdayOf,
  UNIT_MONTHS,
  UNIT_MS,
  yearOf,
} from './runtime/calendar.js';
import { timeZone } from './runtime/zones.js';

type Part = (timeMs: number) => number;

const TIME: SqlType = { kind: 'TIME', precision: 0 };

const CLOCK_PARTS: Readonly<Record<string, Part>> = {
  HOUR: hourOf,
  MINUTE: minuteOf,
  SECOND: secondOf,
  MILLISECOND: (timeMs) => floorMod(timeMs, 1000),
  MICROSECOND: (timeMs) => floorMod(timeMs, 1000) * 1e3,
  NANOSECOND: (timeMs) => floorMod(timeMs, 1000) * 1e6,
};

const PARTS: Readonly<Record<string, Part>> = {
  ...CLOCK_PARTS,
  MILLENNIUM: (timeMs) => Math.ceil(yearOf(timeMs) / 1000),
  CENTURY: (timeMs) => Math.ceil(yearOf(timeMs) / 100),
  DECADE: (timeMs) => Math.floor(yearOf(timeMs) / 10),
  YEAR: yearOf,
  ISOYEAR: (timeMs) => yearOf(thursdayOf(timeMs)),
  QUARTER: quarterOf,
  MONTH: monthOf,
  WEEK: (timeMs) => Math.ceil(dayOfYear(thursdayOf(timeMs)) / 7),
  DAY: dayOf,
  DOY: dayOfYear,
  DOW: dayOfWeek,
  ISODOW: isoDayOfWeek,
  EPOCH: (timeMs) => Math.floor(timeMs / 1000),
};

const PARTS_BY_KIND: Readonly<Record<string, Readonly<Record<string, Part>>>> = {
  TIME: CLOCK_PARTS,
  INTERVAL: { ...CLOCK_PARTS, DAY: (lengthMs) => Math.floor(lengthMs / DAY_MS) },
  INTERVAL_MONTHS: { YEAR: (months) => Math.floor(months / 12), MONTH: (months) => months % 12 },
};

/** A string is read as a timestamp. */
function timeArgument(call: Call, value: Expr): Expr {
  if (value.type.kind === 'STRING' || value.type.kind === 'NULL') return call.as(value, TIMESTAMP);
  return isPointInTime(value.type) || value.type.kind === 'TIME' ? value : call.mismatch('a date or a time');
}

const wallClock = (call: Call, value: Expr): Expr =>
  value.type.kind === 'TIMESTAMP_LTZ' ? call.as(value, TIMESTAMP) : value;

function extracted(call: Call, unit: string, given: Expr): Expr {
  const value = isInterval(given.type) ? given : timeArgument(call, given);
  const part =
    (PARTS_BY_KIND[value.type.kind] ?? PARTS)[unit] ?? call.fail(`A value of type ${value.type.kind} has no ${unit}.`);
  const signedPart = (size: number) => Math.sign(size) * part(Math.abs(size)) + 0;
  const args = [...call.args.slice(0, -1), unit === 'EPOCH' ? value : wallClock(call, value)];
  return call.strictInline(
    args,
    BIGINT,
    (values, code) => `${code.bind(isInterval(value.type) ? signedPart : part)}(${values.at(-1)})`,
  );
}

const extracting =
  (unit: string): Definition =>
  (call) =>
    extracted(call, unit, call.count(1)[0]!);

/** FLOOR or CEIL to a unit. Weeks begin on Sunday, and centuries with a year that ends in 01. */
export function roundedTime(call: Call, isUp: boolean): Expr {
  const [value, unit] = [timeArgument(call, call.args[0]!), call.word(1)];
  const months = UNIT_MONTHS[unit];
  const stepMs = UNIT_MS[unit] ?? months ?? call.fail(`A time cannot be rounded to ${unit}.`);
  if (value.type.kind === 'TIME' && (months !== undefined || stepMs >= DAY_MS))
    call.fail(`A TIME cannot be rounded to ${unit}.`);
  const [originMs, originMonth] = [unit === 'WEEK' ? 3 * DAY_MS : 0, months !== undefined && months >= 1200 ? 12 : 0];
  const round = (wallMs: number) => {
    const startMs =
      months === undefined
        ? floorTo(wallMs - originMs, stepMs) + originMs
        : monthStartMs(floorTo(monthIndexOf(wallMs) - originMonth, months) + originMonth);
    if (!isUp || startMs === wallMs) return startMs;
    return months === undefined ? startMs + stepMs : plusMonths(startMs, months);
  };
  const { toWall, toInstant } = timeZone(call.site.zone);
  const roundInstant = (timeMs: number) => {
    const wallMs = toWall(timeMs);
    // Within a day the offset is kept, so an hour that the clocks repeat stays two hours.
    return months === undefined && stepMs < DAY_MS ? timeMs + round(wallMs) - wallMs : toInstant(round(wallMs));
  };
  const roundTime = (timeMs: number) => round(timeMs) % DAY_MS;
  return call.strict(
    [value, call.args[1]!],
    value.type,
    value.type.kind === 'TIMESTAMP_LTZ' ? roundInstant : value.type.kind === 'TIME' ? roundTime : round,
  );
}

function unitOf(call: Call): { isMonths: boolean; size: number } {
  const unit = call.word(0);
  const size = UNIT_MONTHS[unit] ?? UNIT_MS[unit] ?? { MICROSECOND: 1e-3, NANOSECOND: 1e-6 }[unit];
  return { isMonths: unit in UNIT_MONTHS, size: size ?? call.fail(`${call.name} cannot count in ${unit}.`) };
}

/** It becomes the sum of the time and an interval, so that a join can be bounded by it. */
function timestampAdd(call: Call): Expr {
  const [unit, count, given] = call.count(3) as [Expr, Expr, Expr];
  const { isMonths, size } = unitOf(call);
  if (!isInteger(count.type) && count.type.kind !== 'NULL') call.mismatch('a unit, a whole number and a time');
  const time = timeArgument(call, given);
  const type: SqlType = { kind: isMonths ? 'INTERVAL_MONTHS' : 'INTERVAL' };
  const lengthOf = (_: string, own: number) => Math.trunc(Number(own) * size) + 0;
  const length: Expr =
    count.kind === 'constant' && count.value !== null
      ? { kind: 'constant', type, value: lengthOf('', count.value as number) }
      : call.strict([unit, count], type, lengthOf);
  const start =
    time.type.kind === 'DATE' && !isMonths && size < DAY_MS
      ? cast(time, { kind: 'TIMESTAMP', precision: size === 1 ? 3 : 6 }, call.site)
      : time;
  return shifted(new Call('+', [start, length], call.site), '+', [start, length]);
}

function timestampDiff(call: Call): Expr {
  const { isMonths, size } = unitOf(call);
  const [from, to] = call
    .count(3)
    .slice(1)
    .map(({ type }) => type.kind);
  // Months are counted on the calendar of the zone, and shorter units in time that has passed.
  const areInstants = !isMonths && (from === 'TIMESTAMP_LTZ' || to === 'TIMESTAMP_LTZ');
  const type = from === 'TIME' && to === 'TIME' ? call.args[1]!.type : areInstants ? TIMESTAMP_LTZ : TIMESTAMP;
  const args = call.typed([SYMBOL, type, type]);
  const difference = (_: string, fromMs: number, toMs: number) =>
    Math.trunc((isMonths ? monthsBetween(fromMs, toMs) : toMs - fromMs) / size) + 0;
  return size < 1e-3
    ? call.strict(args, BIGINT, difference)
    : call.strictInline(args, INT, (values, code) => `${code.bind(difference)}(${values.join(', ')}) | 0`);
}

/** Each period is two times, or a time and an interval. Periods that only touch overlap. */
function overlaps(call: Call): Expr {
  const args = call
    .count(4)
    .map((arg, i) =>
      i % 2 === 1 && isInterval(arg.type)
        ? shifted(new Call('+', [], call.site), '+', [timeArgument(call, call.args[i - 1]!), arg])
        : timeArgument(call, arg),
    );
  return call.strict(
    call.unified(args).values,
    BOOLEAN,
    (a: number, b: number, c: number, d: number) =>
      Math.max(a, b) >= Math.min(c, d) && Math.max(c, d) >= Math.min(a, b),
  );
}

function clock(type: SqlType): Definition {
  return (call) => {
    const now = { ...call.strict(call.typed([]), TIMESTAMP_LTZ, Date.now), isVolatile: true };
    return cast(now, type, call.site);
  };
}

export const TIMES: Definitions = {
  EXTRACT: (call) => extracted(call, call.word(0), call.count(2)[1]!),
  YEAR: extracting('YEAR'),
  QUARTER: extracting('QUARTER'),
  MONTH: extracting('MONTH'),
  WEEK: extracting('WEEK'),
  DAYOFYEAR: extracting('DOY'),
  DAYOFMONTH: extracting('DAY'),
  DAYOFWEEK: extracting('DOW'),
  HOUR: extracting('HOUR'),
  MINUTE: extracting('MINUTE'),
  SECOND: extracting('SECOND'),
  TIMESTAMPADD: timestampAdd,
  TIMESTAMPDIFF: timestampDiff,
  OVERLAPS: overlaps,
  PROCTIME: clock(TIMESTAMP_LTZ),
  NOW: clock(TIMESTAMP_LTZ),
  CURRENT_TIMESTAMP: clock(TIMESTAMP_LTZ),
  CURRENT_ROW_TIMESTAMP: clock(TIMESTAMP_LTZ),
  LOCALTIMESTAMP: clock(TIMESTAMP),
  CURRENT_DATE: clock(DATE),
  CURRENT_TIME: clock(TIME),
  LOCALTIME: clock(TIME),
};
