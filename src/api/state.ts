import type { SlotSpec } from '../core/plan.js';
import type { ValueState } from '../state/value-state.js';
import { checkOptions } from './check.js';
import type { Carries } from './types.js';

/** Declares one named state of a `process` step. Callbacks find its `Handle` in `context.state`. */
export interface Slot<Handle> extends Carries<{ handle: Handle }> {}

export type Slots = Record<string, Slot<unknown>>;

/** What a callback knows besides its record. It is valid only during the call. */
export interface Context<Key, S> {
  readonly key: Key;
  /** The record's event time in milliseconds, or NaN if its source has none. */
  readonly time: number;
  /** No record at or before this time is still expected. */
  readonly watermark: number;
  readonly state: { readonly [Name in keyof S]: S[Name] extends Slot<infer Handle> ? Handle : never };
}

/** One value for each key. */
export function valueState<V>(): Slot<ValueState<V>>;
export function valueState(options: unknown = {}): unknown {
  checkOptions('valueState', options, []);
  return Object.freeze({ kind: 'value' } satisfies SlotSpec);
}
