/** The Gregorian calendar on wall-clock milliseconds. It uses arithmetic, since a `Date` for each row is slow. */

export const DAY_MS = 86_400_000;

export const UNIT_MS: Readonly<Record<string, number>> = {
  WEEK: 7 * DAY_MS,
  DAY: DAY_MS,
  HOUR: 3_600_000,
  MINUTE: 60_000,
  SECOND: 1000,
  MILLISECOND: 1,
};
export const UNIT_MONTHS: Readonly<Record<string, number>> = {
  MILLENNIUM: 12_000,
  CENTURY: 1200,
  DECADE: 120,
  YEAR: 12,
  QUARTER: 3,
  MONTH: 1,
};

/** The calendar repeats after 400 years. Its years are counted from March here, which puts the leap day last. */
const ERA_DAYS = 146_097;
const DAYS_BEFORE_1970 = 719_468;

export const floorTo = (value: number, step: number): number => Math.floor(value / step) * step;
export const floorMod = (value: number, step: number): number => value - floorTo(value, step);

/** The months since January of the year 0. */
export function monthIndexOf(timeMs: number): number {
  const days = Math.floor(timeMs / DAY_MS) + DAYS_BEFORE_1970;
  const era = Math.floor(days / ERA_DAYS);
  const day = (days - era * ERA_DAYS) | 0;
  const year = ((day - ((day / 1460) | 0) + ((day / 36_524) | 0) - ((day / 146_096) | 0)) / 365) | 0;
  const dayOfYear = day - (365 * year + (year >> 2) - ((year / 100) | 0));
  return (era * 400 + year) * 12 + (((5 * dayOfYear + 2) / 153) | 0) + 2;
}

export function monthStartMs(monthIndex: number): number {
  const year = Math.floor((monthIndex - 2) / 12);
  const month = monthIndex - 2 - year * 12;
  const leapDays = Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
  return (year * 365 + leapDays + Math.floor((153 * month + 2) / 5) - DAYS_BEFORE_1970) * DAY_MS;
}

export const daysInMonth = (monthIndex: number): number =>
  (monthStartMs(monthIndex + 1) - monthStartMs(monthIndex)) / DAY_MS;
export const yearOf = (timeMs: number): number => Math.floor(monthIndexOf(timeMs) / 12);
export const monthOf = (timeMs: number): number => floorMod(monthIndexOf(timeMs), 12) + 1;
export const quarterOf = (timeMs: number): number => Math.ceil(monthOf(timeMs) / 3);
export const dayOf = (timeMs: number): number => Math.floor((timeMs - monthStartMs(monthIndexOf(timeMs))) / DAY_MS) + 1;
export const dayOfYear = (timeMs: number): number =>
  Math.floor((timeMs - monthStartMs(yearOf(timeMs) * 12)) / DAY_MS) + 1;
export const hourOf = (timeMs: number): number => Math.floor(floorMod(timeMs, DAY_MS) / 3_600_000);
export const minuteOf = (timeMs: number): number => Math.floor(floorMod(timeMs, 3_600_000) / 60_000);
export const secondOf = (timeMs: number): number => Math.floor(floorMod(timeMs, 60_000) / 1000);
/** Sunday is 1. */
export const dayOfWeek = (timeMs: number): number => floorMod(Math.floor(timeMs / DAY_MS) + 4, 7) + 1;
/** Monday is 1. */
export const isoDayOfWeek = (timeMs: number): number => dayOfWeek(timeMs - DAY_MS);
/** An ISO week belongs to the year of its Thursday. */
export const thursdayOf = (timeMs: number): number => timeMs + (4 - isoDayOfWeek(timeMs)) * DAY_MS;

/** Undefined if there is no such day. */
export function dateMs(year: number, month: number, day: number): number | undefined {
  const index = year * 12 + month - 1;
  return month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(index)
    ? monthStartMs(index) + (day - 1) * DAY_MS
    : undefined;
}

/** Stops at the last day of a shorter month. */
export function plusMonths(timeMs: number, months: number): number {
  const index = monthIndexOf(timeMs) + months;
  return monthStartMs(index) + (Math.min(dayOf(timeMs), daysInMonth(index)) - 1) * DAY_MS + floorMod(timeMs, DAY_MS);
}

/** The most months that can be added to the earlier time without passing the later one. */
export function monthsBetween(fromMs: number, toMs: number): number {
  if (toMs < fromMs) return 0 - monthsBetween(toMs, fromMs);
  const months = monthIndexOf(toMs) - monthIndexOf(fromMs);
  return plusMonths(fromMs, months) > toMs ? months - 1 : months;
}
