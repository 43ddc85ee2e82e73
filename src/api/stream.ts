/** The builder's public interfaces. Each method adds a step to the job and leaves its own stream as it was. */

import type { Duration } from '../base/duration.js';
import type { BlockSource, Sink, Source } from '../contracts/connector.js';
import type { ExternalTable } from '../contracts/internal/external-table.js';
import type { Reject } from '../contracts/reject.js';
import type { ListState } from '../state/collections/list-state.js';
import type { Aggregators, Results } from './aggregates/aggregators.js';
import type { AsyncBatchOptions, AsyncOptions } from './async.js';
import type { Counter, Gauge } from './metrics.js';
import type { Matched, MatchOptions, Pattern, PatternStart, StageName } from './pattern.js';
import type { KeyedProcessSpec, ProcessSpec, Tables } from './process.js';
import type { Slot, Slots } from './state.js';
import type { AggregateRow, Fits, FitsExternal, LatestOptions, Patched, Table, TableOptions } from './table.js';
import type { Carries, Flat, Getter, KeyFields, KeyNames, KeyOf, KeyPart, OrAbsent, Outer, WithKeys } from './types.js';
import type { Versioned } from './versioned.js';
import type { Window, WindowOptions } from './windows.js';

type None = Record<never, never>;

/** Where a job's streams begin. */
export interface Flow {
  /** Reads a source. Checkpoints find its position by `id`. */
  from<T>(id: string, source: Source<T> | BlockSource<T>, options?: SourceOptions<NoInfer<T>>): SourceStream<T>;
  /** Takes records that the host program pushes. Return it from the job, and find it in `app.ports`. */
  input<T>(id: string, options?: SourceOptions<T>): Input<T>;
  /**
   * Every record that a step could not take. If nothing reads this, late and future records are counted and
   * reported, and any other stops the job. Steps downstream of it never feed it.
   */
  readonly rejects: Stream<Reject>;
  /** Says that a source or a step with state had another id in the checkpoint. It does nothing once no checkpoint has that. */
  rename(former: string, id: string): void;
  /** Makes a metric of your own, with a name such as `large_orders`. */
  counter(name: string, help?: string): Counter;
  gauge(name: string, help?: string): Gauge;
}

/** How a source's records move event time. Without `time` they have none, and the source never holds time back. */
export interface SourceOptions<T> {
  /**
   * When a record happened: milliseconds since 1970, a `Date`, or text, which is UTC unless it has an offset. With
   * `{ clock: 'ingestion' }`, it is when the record was read.
   */
  time?: Getter<T, number | string | Date> | { clock: 'ingestion' };
  /**
   * How far a record may be behind the latest one of its split, and still count. The default is none. With `'any'`,
   * only the source's own watermarks and its end move time.
   */
  disorder?: Duration | 'any';
  /** A record further ahead of the clock is rejected, so that it cannot make the rest late. The default is a day. */
  maxFuture?: Duration;
  /** A split that has been silent this long no longer holds the watermark back. */
  idle?: Duration;
  /** With `'advance'`, the watermark of a split that has caught up follows the clock, `disorder` behind it. */
  whenQuiet?: 'hold' | 'advance';
  /** At each start, this source is read to its present end, and applied, before any other emits. */
  bootstrap?: boolean;
}

/** Callbacks are synchronous, but for those of `mapAsync`. Each may change the record that it is given. */
export interface Stream<T> {
  map<U>(fn: (record: T) => U): Stream<U>;
  filter<U extends T>(fn: (record: T) => record is U): Stream<U>;
  filter(fn: (record: T) => boolean): Stream<T>;
  /** Gives any number of records for each one. They are all held in memory at once. */
  flatMap<U>(fn: (record: T) => Iterable<U>): Stream<U>;
  /** Asks a service about each record. A restart repeats the calls since the last checkpoint, and those pending in it. */
  mapAsync<U>(id: string, fn: (record: T, signal: AbortSignal) => PromiseLike<U>, options: AsyncOptions): Stream<U>;
  /** Like `mapAsync`, with many records in a call. The call gives a result for each record, in their order. */
  mapAsyncBatch<U>(
    id: string,
    fn: (records: T[], signal: AbortSignal) => PromiseLike<readonly U[]>,
    options: AsyncBatchOptions,
  ): Stream<U>;
  /** The records of both streams, in no set order. */
  union<U>(other: Stream<U>): Stream<T | U>;
  /**
   * Gives the records an event time. If they have one already, `disorder` is how far the new one may be behind it, and
   * is the only other option.
   */
  withTime<G extends Getter<T, number | string | Date>>(
    options: Omit<SourceOptions<unknown>, 'time' | 'bootstrap'> & { time: G },
  ): Stream<T>;
  /** Brings together the records whose named fields are equal. `{ name: fn }` computes a field, and adds it to the record. */
  keyBy<const K extends readonly KeyPart<T>[]>(...fields: K): Keyed<WithKeys<T, K>, KeyNames<K>>;
  /** Windows over all the records, whatever their keys. */
  window(window: Window<T>, options?: WindowOptions<T>): Windowed<T, []>;
  /** Calls `onRecord` on the worker where each record is. Its lists are that worker's, and are shared out on a rescale. */
  process<U = T, S extends Record<string, Slot<ListState<unknown>>> = None, B extends Tables = None>(
    id: string,
    spec: ProcessSpec<T, U, None, S, B>,
  ): Stream<U>;
  /** Writes to a sink. Checkpoints find its pending output by `id`. */
  to(id: string, sink: Sink<T>): void;
  /** Hands committed records to the host program. Return it from the job, and find it in `app.ports`. */
  output(id: string): Output<T>;
}

/** A stream straight from a source. A simulation can push into it. */
export interface SourceStream<T> extends Stream<T>, Carries<'source' | 'input'> {}

/** A stream that the host pushes to. */
export interface Input<T> extends Stream<T>, Carries<'input'> {}

/** Records that the host reads. */
export interface Output<T> extends Carries<{ output: T }> {}

/** Both sides are kept in state, so `ttl` has no default: it is what bounds that state. */
export interface JoinOptions {
  /** How long a record waits for partners. Two records pair if they are less than this apart. */
  ttl: Duration;
  /** The clock of `ttl`: event time by default, which both streams must then have. */
  clock?: 'event' | 'wall';
}

/** Two streams are joined on their keys, field by field in order. */
export interface Keyed<T, K extends KeyFields> {
  window(window: Window<T>, options?: WindowOptions<T>): Windowed<T, K>;
  /** Calls `onRecord` for each record, with its key's state. */
  process<U = T, S extends Slots = None, B extends Tables = None>(
    id: string,
    spec: KeyedProcessSpec<T, U, KeyOf<T, K>, S, B>,
  ): Stream<U>;
  /** Finds a sequence in each key's records, in the order of their event times. A record behind the watermark is late. */
  match<S, Timeouts extends boolean = false>(
    id: string,
    pattern: (start: PatternStart<T>) => Pattern<T, S>,
    options?: MatchOptions<StageName<NoInfer<S>>> & { timeouts?: Timeouts },
  ): Stream<Matched<KeyOf<T, K>, S, NoInfer<Timeouts>>>;
  /** A table of each key's latest record. */
  latest<Spread extends number = 1>(id: string, options?: LatestOptions<T, Spread>): Table<T, K, NoInfer<Spread>>;
  /** A table in which each record sets the fields that it has. Null and undefined leave a field as it is. */
  patch<Spread extends number = 1>(
    id: string,
    options?: TableOptions<Spread> & Versioned<unknown>,
  ): Table<Patched<T, K>, K, NoInfer<Spread>>;
  /** A table of each key's running aggregates. */
  aggregate<A extends Aggregators<T>, Spread extends number = 1>(
    id: string,
    columns: A,
    options?: TableOptions<Spread>,
  ): Table<AggregateRow<T, K, A>, K, NoInfer<Spread>>;
  /**
   * Calls `fn` with each record and the rows of a Paimon table that have its key, as of a recent snapshot. With `after`,
   * a record waits until that is at least the one that it names.
   */
  lookup<Row, TK extends KeyFields, U>(
    id: string,
    table: ExternalTable<Row, TK> & FitsExternal<T, K, Row, TK>,
    fn: (record: T, rows: Iterable<Readonly<Row>>) => U,
    options?: { after?: Getter<T, number> },
  ): Stream<U>;
  /**
   * Calls `fn` with each record and the rows whose key starts with the record's, in no set order. They can be read only
   * during the call. With `order: 'event'` a record waits for the watermark, and sees the table as of its own
   * time: exactly, if that is in event order too.
   */
  lookup<Row, TK extends KeyFields, Spread extends number, U>(
    id: string,
    table: Table<Row, TK, Spread> & Fits<T, K, Row, TK, Spread>,
    fn: (record: T, rows: Iterable<Readonly<Row>>) => U,
    options?: { order?: 'arrival' | 'event' },
  ): Stream<U>;
  /**
   * Pairs records for which `from <= right's time - left's time <= to`. A record behind the watermark is late. With
   * `outer`, a record of that side which finds no partner gives one result by itself.
   */
  intervalJoin<R, RK extends KeyFields, U, O extends Outer = undefined>(
    id: string,
    right: Keyed<R, RK>,
    bounds: { from: Duration; to: Duration; outer?: O },
    fn: (left: OrAbsent<T, O, 'right'>, right: OrAbsent<R, O, 'left'>) => U,
  ): Stream<U>;
  /** Pairs all the records that share a window, when it fires. */
  windowJoin<R, RK extends KeyFields, U>(
    id: string,
    right: Keyed<R, RK>,
    window: Window<T | R>,
    fn: (left: T, right: R) => U,
    options?: WindowOptions<T | R>,
  ): Stream<U>;
  /** Calls `fn` with both sides of a window, when it fires. One of them may be empty. */
  coGroup<R, RK extends KeyFields, U>(
    id: string,
    right: Keyed<R, RK>,
    window: Window<T | R>,
    fn: (left: Iterable<T>, right: Iterable<R>, window: WindowOf<T, K>) => Iterable<U>,
    options?: WindowOptions<T | R>,
  ): Stream<U>;
  /** Pairs each record, as it comes, with those of the other side that have not expired. */
  join<R, RK extends KeyFields, U>(
    id: string,
    right: Keyed<R, RK>,
    options: JoinOptions,
    fn: (left: T, right: R) => U,
  ): Stream<U>;
  /** As `join`, and a left record that expires without a partner gives one result by itself. */
  leftJoin<R, RK extends KeyFields, U>(
    id: string,
    right: Keyed<R, RK>,
    options: JoinOptions,
    fn: (left: T, right: R | undefined) => U,
  ): Stream<U>;
}

/** The window `[start, end)` that is firing, with its key and the watermark. */
export type WindowOf<T, K extends KeyFields> = Flat<KeyOf<T, K> & { start: number; end: number; watermark: number }>;

/** A window's result, from `start` up to but not including `end`. Rows are upserts, and the last has `final: true`. */
export type WindowRow<T, K extends KeyFields, A> = Flat<
  KeyOf<T, K> & { start: number; end: number; final: boolean } & Results<A>
>;

/** With `finish`, a step gives what that returns for each result, in place of the result. */
export interface Windowed<T, K extends KeyFields> {
  /** Gives a row each time that a window fires. It replaces the window's earlier rows, and the last is `final`. */
  aggregate<A extends Aggregators<T>>(id: string, columns: A): Stream<WindowRow<T, K, A>>;
  aggregate<A extends Aggregators<T>, U>(
    id: string,
    columns: A,
    finish: (row: WindowRow<T, K, A>, window: WindowOf<T, K>) => Iterable<U>,
  ): Stream<U>;
  /** Reduces a window's records to one, in order of arrival. `fn` changes neither argument. */
  reduce(id: string, fn: (a: T, b: T) => T): Stream<T>;
  reduce<U>(id: string, fn: (a: T, b: T) => T, finish: (result: T, window: WindowOf<T, K>) => Iterable<U>): Stream<U>;
  /**
   * Passes on at once each record that is the first of its key in a window. With `bloom`, state is a fixed size for the
   * `expected` number of keys in one window, and a new key is taken for a seen one with the chance `error`.
   */
  first(id: string, options?: { bloom?: { expected: number; error: number } }): Stream<T>;
  /** Keeps a window's records, and calls `fn` with them all. They can be read only during the call. */
  process<U>(id: string, fn: (records: Iterable<T>, window: WindowOf<T, K>) => Iterable<U>): Stream<U>;
}
