import { synchronous } from '../../core/callback.js';
import { MAX_TIME_MS } from '../../core/duration.js';
import { MillraceError, show } from '../../core/errors.js';
import type { SessionSpec } from '../../core/window-spec.js';

export function gapOf({ gap }: SessionSpec, record: unknown): number {
  const gapMs = typeof gap === 'number' ? gap : synchronous(gap(record));
  if (typeof gapMs === 'number' && gapMs >= 1 && gapMs <= MAX_TIME_MS) return gapMs;
  throw new MillraceError(`The session's gap is ${show(gapMs)}. Return a number of milliseconds, 1 or more.`);
}
