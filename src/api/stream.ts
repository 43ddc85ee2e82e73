/** The builder's public face. Each method adds a step to the job and leaves its own stream as it was. */
import type { BlockSource, Sink, Source } from '../core/connector.js';
import type { Duration } from '../core/duration.js';
import type { Scalar } from '../core/key.js';
import type { Reject } from '../core/reject.js';
import type { Aggregators, Results } from './aggregators.js';
import type { Context, Slots } from './state.js';
import type { Emit, Field, Flat, Getter, KeyFields, KeyOf } from './types.js';
import type { Window } from './windows.js';

/** Where a job's streams begin. */
export interface Flow {
  /** Reads a source. Checkpoints find its position by `id`. */
  from<T>(id: string, source: Source<T> | BlockSource<T>, options?: SourceOptions<NoInfer<T>>): Stream<T>;
  /**
   * Every record that a step could not take. If nothing reads this, late and future records are counted and
   * reported, and any other stops the job. Steps downstream of it never feed it.
   */
  readonly rejects: Stream<Reject>;
}

export interface SourceOptions<T> {
  /** When a record happened, in milliseconds since 1970. Windows need it. */
  time?: Getter<T, number>;
  /** How far a record may be behind the latest one of its split, and still count. The default is none. */
  disorder?: Duration;
  /** A record further ahead of the clock is rejected, so that it cannot make the rest late. The default is a day. */
  maxFuture?: Duration;
}

/** Callbacks are synchronous, and never change a record. */
export interface Stream<T> {
  map<U>(fn: (record: T) => U): Stream<U>;
  filter<U extends T>(fn: (record: T) => record is U): Stream<U>;
  filter(fn: (record: T) => boolean): Stream<T>;
  /** Gives any number of records for each one. They are all held in memory at once. */
  flatMap<U>(fn: (record: T) => Iterable<U>): Stream<U>;
  /** The records of both streams, in no set order. */
  union<U>(other: Stream<U>): Stream<T | U>;
  /** Brings together the records whose named fields are equal. */
  keyBy<const K extends readonly Field<T, Scalar>[]>(...fields: K): Keyed<T, K>;
  /** Writes to a sink. Checkpoints find its pending output by `id`. */
  to(id: string, sink: Sink<T>): void;
}

export interface Keyed<T, K extends KeyFields> {
  window(window: Window): Windowed<T, K>;
  /** Calls `onRecord` for each record, with its key's state. Annotate `emit` as `Emit<U>` to type the results. */
  process<U, S extends Slots = Record<never, never>>(
    id: string,
    spec: { state?: S; onRecord(record: T, context: Context<KeyOf<T, K>, S>, emit: Emit<U>): undefined },
  ): Stream<U>;
}

export interface Windowed<T, K extends KeyFields> {
  /** Gives one row for each key and window `[start, end)`, once the watermark has reached its end. */
  aggregate<A extends Aggregators<T>>(
    id: string,
    columns: A,
  ): Stream<Flat<KeyOf<T, K> & { start: number; end: number; final: boolean } & Results<A>>>;
}
