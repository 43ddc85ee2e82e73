/** Strict ISO 8601, which is all that sinks take from a program. It has any year that a `Date` has. */
import { MAX_TIME_MS } from '../../base/duration.js';
import { dayNumberOf, timeOfDayMs } from './time-text.js';

const DAY_MS = 86_400_000;
/** As `toISOString` spells it: six digits and a sign are only for the years that four cannot spell. */
const DATE = /^(\d{4}|\+(?!00)\d{6}|-(?!0{6})\d{6})-(\d\d)-(\d\d)$/;
const ISO = /^([+-]?\d{4,6}-\d\d-\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?(?:Z|([+-])(\d\d):?(\d\d)?)?)?$/;

/** Days since 1970. */
export function parseDate(text: string): number | undefined {
  const [, year, month, day] = DATE.exec(text) ?? [];
  const dayNumber = dayNumberOf(Number(year), Number(month), Number(day));
  return Math.abs(dayNumber) * DAY_MS <= MAX_TIME_MS ? dayNumber : undefined;
}

/** In UTC unless it has an offset: the instant of its whole second, and the digits after that. */
export function parseIsoText(text: string): { secondMs: number; fraction: string } | undefined {
  const [, date = '', hour = 0, minute = 0, second = 0, fraction = '', sign, zoneHours = 0, zoneMinutes = 0] =
    ISO.exec(text) ?? [];
  const day = parseDate(date);
  const offsetMs = (sign === '-' ? -1 : 1) * timeOfDayMs(Number(zoneHours), Number(zoneMinutes), 0);
  const secondMs = Number(day) * DAY_MS + timeOfDayMs(Number(hour), Number(minute), Number(second)) - offsetMs;
  return Number.isNaN(secondMs) ? undefined : { secondMs, fraction };
}
