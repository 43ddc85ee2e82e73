/** Dates, times and intervals in the forms that SQL's literals and casts have. */
import {
  DAY_MS,
  dateMs,
  dayOf,
  daysInMonth,
  floorMod,
  floorTo,
  hourOf,
  minuteOf,
  monthOf,
  secondOf,
  yearOf,
} from './calendar.js';

const PAIRS = Array.from({ length: 100 }, (_, value) => String(value).padStart(2, '0'));

export const padded = (value: number, width: number): string =>
  (width === 2 ? PAIRS[value] : undefined) ?? String(value).padStart(width, '0');

export const dateText = (timeMs: number): string =>
  `${padded(yearOf(timeMs), 4)}-${PAIRS[monthOf(timeMs)]}-${PAIRS[dayOf(timeMs)]}`;

export const fractionText = (timeMs: number, digits: number): string =>
  padded(Math.floor(floorMod(timeMs, 1000)), 3)
    .padEnd(digits, '0')
    .slice(0, digits);

export function timeText(timeMs: number, precision: number): string {
  const whole = `${PAIRS[hourOf(timeMs)]}:${PAIRS[minuteOf(timeMs)]}:${PAIRS[secondOf(timeMs)]}`;
  return precision === 0 ? whole : `${whole}.${fractionText(timeMs, precision)}`;
}

export const timestampText = (timeMs: number, precision: number): string =>
  `${dateText(timeMs)} ${timeText(timeMs, precision)}`;

export function intervalText(lengthMs: number): string {
  const size = Math.abs(lengthMs);
  return `${lengthMs < 0 ? '-' : '+'}${Math.floor(size / DAY_MS)} ${timeText(size, 3)}`;
}

export const monthsText = (months: number): string =>
  `${months < 0 ? '-' : '+'}${Math.floor(Math.abs(months) / 12)}-${PAIRS[Math.abs(months) % 12]}`;

/** Drops the decimals of a second that the precision has no room for. */
export const cutToPrecision = (timeMs: number, precision: number): number =>
  precision >= 3 ? timeMs : floorTo(timeMs, 10 ** (3 - precision));

/** The month and the day may be left out, and a time after the date is ignored. */
export function parseDate(text: string): number | undefined {
  const match = /^(\d{1,4})(?:-(\d\d?)(?:-(\d\d?))?)?(?: |$)/.exec(text);
  return match === null ? undefined : dateMs(Number(match[1]), Number(match[2] ?? 1), Number(match[3] ?? 1));
}

export function parseTime(text: string): number | undefined {
  const match = /^(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d{0,9}))?)?)?$/.exec(text);
  if (match === null) return undefined;
  const [hour, minute, second] = [Number(match[1]), Number(match[2] ?? 0), Number(match[3] ?? 0)];
  if (hour > 23 || minute > 59 || second > 59) return undefined;
  return ((hour * 60 + minute) * 60 + second) * 1000 + Number((match[4] ?? '').padEnd(3, '0').slice(0, 3));
}

/** A day that the month lacks, up to the 31st, is its last day. */
export function parseTimestamp(text: string): number | undefined {
  const match = /^(\d{4})-(\d\d?)-(\d\d?)(?: (\d+:\d+:.+))?$/.exec(text);
  if (match === null) return undefined;
  const [year, month, day] = [Number(match[1]), Number(match[2]), Number(match[3])];
  const date = dateMs(year, month, day > 28 && day <= 31 ? Math.min(day, daysInMonth(year * 12 + month - 1)) : day);
  const time = match[4] === undefined ? 0 : parseTime(match[4]);
  return date === undefined || time === undefined ? undefined : date + time;
}
