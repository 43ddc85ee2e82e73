/** Times, durations and keys as people read them. */
import { MAX_TIME_MS } from '../../core/duration.js';
import type { Scalar } from '../../core/key.js';

const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 });

export function durationText(ms: number): string {
  const [unit, unitMs] = UNITS.find(([, each]) => ms !== 0 && ms % each === 0) ?? ['ms', 1];
  return `${ms / unitMs}${unit}`;
}

/** In UTC. A time that no `Date` can hold exactly stays a number. */
export function timeText(time: number): string {
  const isDate = Number.isInteger(time) && Math.abs(time) <= MAX_TIME_MS;
  return isDate ? new Date(time).toISOString().replace('.000Z', 'Z') : String(time);
}

/** Text is in quotes, so that `7` and `"7"` differ. */
export function scalarText(value: Scalar): string {
  if (typeof value === 'string') return JSON.stringify(value);
  return typeof value === 'bigint' ? `${value}n` : String(value);
}
