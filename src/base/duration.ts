import { MillraceError, show } from './errors.js';

/** A length of time, such as `'500ms'`, `'10s'`, `'5m'`, `'2h'` or `'7d'`. A day is always 24 hours. */
export type Duration = `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A duration in milliseconds. */
export function ms(duration: Duration): number {
  return durationMs('The duration', duration, 'any');
}

/** Reads the option called `name`, which users without a type checker may have given as anything. */
export function durationMs(name: string, duration: unknown, sign: 'any' | 'not negative' | 'positive'): number {
  const parts = typeof duration === 'string' ? /^(-?\d+(?:\.\d+)?)(ms|s|m|h|d)$/.exec(duration) : null;
  if (parts === null) {
    throw new MillraceError(`${name} is ${show(duration)}. Write a number and one of ms, s, m, h, d, such as '10s'.`);
  }
  const exact = Number(parts[1]) * UNIT_MS[parts[2]!]!;
  const whole = Math.round(exact);
  if (!Number.isSafeInteger(whole) || Math.abs(exact - whole) > 1e-4 + Math.abs(exact) * Number.EPSILON) {
    throw new MillraceError(`${name} is ${show(duration)}. It must be a whole number of milliseconds, below 2^53.`);
  }
  if (sign !== 'any' && whole < (sign === 'positive' ? 1 : 0)) {
    throw new MillraceError(
      `${name} is ${show(duration)}. It must be ${sign === 'positive' ? 'above 0' : '0 or more'}.`,
    );
  }
  return whole;
}

/** Formats a duration as a job would write it, in the largest unit that divides it. */
export function durationText(lengthMs: number): string {
  const divides = ([, unitMs]: [string, number]): boolean => lengthMs !== 0 && lengthMs % unitMs === 0;
  const [unit, unitMs] = Object.entries(UNIT_MS).findLast(divides) ?? ['ms', 1];
  return `${lengthMs / unitMs}${unit}`;
}

/** The longest delay that a timer takes. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** The nearest delay that a timer can have. */
export function timerDelay(delayMs: number): number {
  return Math.min(Math.max(Math.ceil(delayMs), 0), MAX_TIMER_MS);
}

/** The furthest instant from 1970 that a `Date` can hold. */
export const MAX_TIME_MS = 8.64e15;

/** Formats a time for a message. */
export function showTime(timeMs: number): string {
  if (Math.abs(timeMs) <= MAX_TIME_MS) return new Date(timeMs).toISOString();
  return timeMs === Infinity ? 'the end of the input' : String(timeMs);
}
