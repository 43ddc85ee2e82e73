import { checkChoice, checkNoMore } from '../base/check.js';
import { type CalendarUnit, periodFinder } from '../base/periods.js';
import type { WindowSpec } from '../contracts/windows.js';
import type { Window } from './windows.js';

export type { CalendarUnit };

/** Days, weeks, months or years in a time zone. It is a window, and also answers questions about any time. */
export interface Calendar extends Window {
  /** Counts periods from the one that holds 1 January 1970, so that the next has the next number. */
  index(time: number): number;
  /** `2026-03-29`, `2026-W13`, `2026-03` or `2026`. */
  label(time: number): string;
  start(time: number): number;
  end(time: number): number;
}

/** Calendar periods in a zone such as `'Europe/Berlin'` or `'+08:00'`. Weeks start on Monday, as in ISO 8601. */
export function calendar(unit: CalendarUnit, zone: string): Calendar;
export function calendar(unit: CalendarUnit, zone: string, ...extra: unknown[]): Calendar {
  checkNoMore('calendar', extra, 'Options go to the window: window(calendar(unit, zone), options).');
  checkChoice("The calendar's unit", unit ?? null, ['day', 'week', 'month', 'year']);
  const periodOf = periodFinder(unit, zone);
  const bounds = { start: (time: number) => periodOf(time).start, end: (time: number) => periodOf(time).end };
  return Object.freeze({
    ...({ kind: 'calendar', unit, zone, ...bounds } satisfies WindowSpec),
    index: (time: number) => periodOf(time).index,
    label: (time: number) => periodOf(time).label,
  }) as unknown as Calendar;
}
