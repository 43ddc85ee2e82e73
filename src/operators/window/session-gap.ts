import { synchronous } from '../../base/callback.js';
import { MAX_TIME_MS } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import type { SessionSpec } from '../../contracts/windows.js';

export function gapOf({ gap }: SessionSpec, record: unknown): number {
  const gapMs = typeof gap === 'number' ? gap : synchronous(gap(record));
  if (typeof gapMs === 'number' && gapMs >= 1 && gapMs <= MAX_TIME_MS) return gapMs;
  throw new MillraceError(`The session's gap is ${show(gapMs)}. Return a number of milliseconds, 1 or more.`);
}
