import { type Duration, durationMs } from '../core/duration.js';
import type { WindowSpec } from '../core/plan.js';
import { checkOptions } from './check.js';
import type { Carries } from './types.js';

/** A way of cutting event time into windows. */
export interface Window extends Carries<'window'> {}

/** Windows of one size that follow each other without gap or overlap. They start at the epoch plus `offset`. */
export function tumbling(size: Duration, options: { offset?: Duration } = {}): Window {
  checkOptions('tumbling', options, ['offset']);
  const sizeMs = durationMs("The window's size", size, 'positive');
  const offsetMs = durationMs("The window's offset", options.offset ?? '0ms', 'any');
  const spec: WindowSpec = { kind: 'tumbling', sizeMs, offsetMs: ((offsetMs % sizeMs) + sizeMs) % sizeMs };
  return Object.freeze(spec) as unknown as Window;
}
