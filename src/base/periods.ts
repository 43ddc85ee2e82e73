/** Days, weeks, months and years in a time zone. */
import { createRequire } from 'node:module';
import { MillraceError, show } from './errors.js';

export type CalendarUnit = 'day' | 'week' | 'month' | 'year';

export interface Period {
  readonly start: number;
  readonly end: number;
  readonly index: number;
  readonly label: string;
}

type TemporalApi = typeof import('temporal-polyfill').Temporal;
type PlainDate = InstanceType<TemporalApi['PlainDate']>;

const DAY_MS = 86_400_000;
/** Temporal takes a tenth of a millisecond to find a period. */
const CACHED_DAYS = 8192;

/** Gives the period that holds a time. */
export function periodFinder(unit: CalendarUnit, zone: string): (time: number) => Period {
  // Loaded here, since it would add to the start of every thread of every job.
  const { Temporal } = createRequire(import.meta.url)('temporal-polyfill') as typeof import('temporal-polyfill');
  try {
    Temporal.Instant.fromEpochMilliseconds(0).toZonedDateTimeISO(zone);
  } catch {
    throw new MillraceError(`${show(zone)} is not a time zone. Use a name such as 'Europe/Berlin', or '+08:00'.`);
  }

  /** The periods that have been found for each day of UTC: one or two. */
  const days = new Map<number, Period[]>();
  return (time: number): Period => {
    const day = Math.floor(time / DAY_MS);
    const known = days.get(day) ?? [];
    for (const period of known) if (time >= period.start && time < period.end) return period;
    if (days.size === CACHED_DAYS) days.clear();
    const period = findPeriod(Temporal, unit, zone, time);
    days.set(day, [...known, period]);
    return period;
  };
}

function findPeriod(temporal: TemporalApi, unit: CalendarUnit, zone: string, time: number): Period {
  if (!Number.isFinite(time))
    throw new MillraceError(`A calendar was asked about ${show(time)}. Give it a time in milliseconds.`);
  const date = temporal.Instant.fromEpochMilliseconds(Math.floor(time)).toZonedDateTimeISO(zone).toPlainDate();
  const startOf = (day: PlainDate): number => day.toZonedDateTime(zone).epochMilliseconds;
  const length = { [`${unit}s`]: 1 };
  let first = firstDayOf(unit, date);
  // Where clocks go back over midnight, a day's last minutes come after the next day has begun.
  if (time >= startOf(first.add(length))) first = first.add(length);
  return { start: startOf(first), end: startOf(first.add(length)), ...namesOf(unit, first) };
}

function firstDayOf(unit: CalendarUnit, date: PlainDate): PlainDate {
  if (unit === 'week') return date.subtract({ days: date.dayOfWeek - 1 });
  if (unit === 'month') return date.with({ day: 1 });
  return unit === 'year' ? date.with({ month: 1, day: 1 }) : date;
}

function namesOf(unit: CalendarUnit, first: PlainDate): Pick<Period, 'index' | 'label'> {
  const text = first.toString();
  const day = first.toZonedDateTime('UTC').epochMilliseconds / DAY_MS;
  if (unit === 'day') return { index: day, label: text };
  if (unit === 'month') return { index: (first.year - 1970) * 12 + first.month - 1, label: text.slice(0, -3) };
  if (unit === 'year') return { index: first.year - 1970, label: text.slice(0, -6) };
  // 1970 began on a Thursday.
  return { index: (day + 3) / 7, label: `${first.yearOfWeek}-W${String(first.weekOfYear).padStart(2, '0')}` };
}
