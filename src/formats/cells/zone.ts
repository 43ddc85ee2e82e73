import { MAX_TIME_MS } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { timeOfDayMs } from './time-text.js';

const DAY_MS = 86_400_000;
const CACHED_DAYS = 4096;

/** Turns a wall-clock time, given as if it were UTC, into an instant. */
export type Zone = (wallMs: number) => number;

/** The offsets in force during one local day, and the wall-clock time from which the second applies. */
interface Day {
  readonly offsetBeforeMs: number;
  readonly offsetAfterMs: number;
  readonly changeWallMs: number;
}

/**
 * A time that occurs twice is its first occurrence, and a skipped one moves forward by the gap, as in Temporal and
 * java.time. Asking Intl costs microseconds, so it is asked only for a day not seen before.
 */
export function zoneNamed(name: string | undefined): Zone {
  if (name === undefined || name === 'UTC') return (wallMs) => wallMs;
  if (/^[+-]([01]\d|2[0-3]):[0-5]\d$/.test(name)) {
    const offsetMs = parseOffsetMs(name);
    return (wallMs) => wallMs - offsetMs;
  }
  const format = offsetFormat(name);
  const days = new Map<number, Day>();
  return (wallMs) => {
    const dayNumber = Math.floor(wallMs / DAY_MS);
    let day = days.get(dayNumber);
    if (day === undefined) {
      if (days.size === CACHED_DAYS) days.clear();
      day = measureDay(format, dayNumber);
      days.set(dayNumber, day);
    }
    return wallMs - (wallMs < day.changeWallMs ? day.offsetBeforeMs : day.offsetAfterMs);
  };
}

function offsetFormat(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw new MillraceError(`${show(timeZone)} is not a time zone. Use a name such as 'Europe/Berlin', or '+08:00'.`);
  }
}

/** No offset reaches a day, so the local day lies within these three; and no zone changes twice in three days. */
function measureDay(format: Intl.DateTimeFormat, dayNumber: number): Day {
  const offsetAt = (timeMs: number): number =>
    parseOffsetMs(format.format(Math.max(-MAX_TIME_MS, Math.min(timeMs, MAX_TIME_MS))));
  let lowMs = (dayNumber - 1) * DAY_MS;
  let highMs = (dayNumber + 2) * DAY_MS;
  const offsetBeforeMs = offsetAt(lowMs);
  const offsetAfterMs = offsetAt(highMs);
  while (offsetBeforeMs !== offsetAfterMs && highMs - lowMs > 1) {
    const middleMs = Math.floor((lowMs + highMs) / 2);
    if (offsetAt(middleMs) === offsetBeforeMs) lowMs = middleMs;
    else highMs = middleMs;
  }
  return { offsetBeforeMs, offsetAfterMs, changeWallMs: highMs + Math.max(offsetBeforeMs, offsetAfterMs) };
}

/** Reads the `+05:30` that ends a text. Intl writes a bare `GMT` for zero. */
function parseOffsetMs(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+\u2212-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(text) ?? [];
  const sizeMs = timeOfDayMs(Number(hours), Number(minutes), Number(seconds));
  return sign === '+' || sign === undefined ? sizeMs : -sizeMs;
}
