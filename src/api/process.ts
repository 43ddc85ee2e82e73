/** The types of a `process` step. */
import type { Timer } from '../state/timers/timer-state.js';
import type { Slot } from './state.js';
import type { TableOf } from './table.js';
import type { Emit, KeyFields, KeyValues } from './types.js';

export type Tables = Record<string, TableOf<unknown, KeyFields>>;

/** A whole table, as each worker has it. */
export interface BroadcastTable<Row, K extends KeyFields> {
  readonly rows: readonly Readonly<Row>[];
  get(...key: KeyValues<Row, K> & unknown[]): Readonly<Row> | undefined;
}

/** What a callback knows besides its record or timer. It is valid only during the call. */
export interface Context<Key, S, B = Record<never, never>> {
  readonly key: Key;
  /** The event time of the record or timer in milliseconds, or NaN if the source has none. */
  readonly time: number;
  /** No record at or before this time is still expected. */
  readonly watermark: number;
  /** The wall clock. Unlike `Date.now()`, it is virtual in a simulation. */
  readonly now: number;
  readonly state: { readonly [Name in keyof S]: S[Name] extends Slot<infer Handle> ? Handle : never };
  readonly broadcast: {
    readonly [Name in keyof B]: B[Name] extends TableOf<infer Row, infer K> ? BroadcastTable<Row, K> : never;
  };
}

/** A timer that has fired: the name of its state, its tag and its time. */
export type Fired<S> = {
  [Name in keyof S]: S[Name] extends Slot<Timer<infer Tag>> ? { name: Name; tag: Tag; at: number } : never;
}[keyof S];

/** The results have the type of the records, or what a generator function yields. For others, annotate `emit` as `Emit<U>`. */
export interface ProcessSpec<T, U, Key, S, B> {
  /** Named states, as in `{ total: valueState<number>() }`. Checkpoints use the names, so restores refuse a rename. */
  state?: S;
  /** Tables that every worker has whole, in memory. */
  broadcast?: B;
  onRecord(record: T, context: Context<Key, S, B>, emit: Emit<U>): undefined | Generator<U, void>;
}

export interface KeyedProcessSpec<T, U, Key, S, B> extends ProcessSpec<T, U, Key, S, B> {
  /** With `'event'`, records wait for the watermark and run in time order, before the timers of their time. */
  order?: 'arrival' | 'event';
  /** Is called with the state of the timer's key. A step that has a `timer()` in `state` needs it. */
  onTimer?(timer: Fired<S>, context: Context<Key, S, B>, emit: Emit<U>): undefined | Generator<U, void>;
}
