/** Times and keys as people read them. */
import { MAX_TIME_MS } from '../../base/duration.js';
import type { Scalar } from '../../data/stored/key.js';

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
