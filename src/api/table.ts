/** The types of tables, and of looking rows up in one. */

import type { Duration } from '../base/duration.js';
import type { RowChange, Sink } from '../contracts/connector.js';
import type { ExternalTable } from '../contracts/internal/external-table.js';
import type { Scalar } from '../data/stored/key.js';
import type { Aggregators, Results } from './aggregates/aggregators.js';
import type { Stream } from './stream.js';
import type {
  Carries,
  Field,
  Flat,
  Getter,
  KeyFields,
  KeyNames,
  KeyOf,
  KeyPart,
  Mistake,
  OrAbsent,
  Outer,
  WithKeys,
} from './types.js';
import type { Versioned } from './versioned.js';
import type { Window } from './windows.js';

/** The types that every table carries, whichever methods it has. */
export interface TableOf<Row, K extends KeyFields, Spread = number>
  extends Carries<{ row: Row; key: K; spread: Spread }> {}

/** The changes of a table's rows. Those of one key come in their order. */
export interface TableChanges<Row, K extends KeyFields> {
  /** One record for each insert, update, deletion and expiry. */
  changes(): Stream<Change<Row, K>>;
  /** Keeps a copy of the table in a sink, by upserts and deletions. */
  to(id: string, sink: Sink<Flat<Omit<Row, '_kind'> & RowChange>>): void;
}

/** A row for each key, kept in the job's state. `Spread` is its `spreadBy`. */
export interface Table<Row, K extends KeyFields, Spread extends number = number>
  extends TableOf<Row, K, Spread>,
    TableChanges<Row, K> {
  /** The rows that the table has when the input ends. */
  finalRows(): Stream<Row>;
  /** At most one change for each key and interval, which is on the wall clock by default. */
  thin(id: string, every: Duration, options?: { clock?: 'wall' | 'event' }): TableChanges<Row, K>;
  /** Aggregates the rows as they are now: a row that changes or goes is taken back out of its group. */
  groupBy<const G extends readonly KeyPart<Row>[]>(...fields: G): Grouped<Row, KeyNames<G>, WithKeys<Row, G>>;
  /** Groups the rows by the windows that hold their `time`. */
  window<Time extends Getter<Row, number>>(
    window: Window,
    options: { time: Time },
  ): Aggregable<Row, readonly ['start', 'end'], Bounds>;
  /**
   * A table of what `fn` makes of each pair of rows whose `on` fields are equal. It changes when either table does. With
   * `outer`, a row of that side which has no partner gives a result by itself.
   */
  join<R, RK extends KeyFields, const On extends JoinOn<Row, R>, U extends object, O extends Outer = undefined>(
    id: string,
    right: TableOf<R, RK>,
    options: { on: On & Record<Exclude<keyof On, keyof Row>, never>; outer?: O },
    fn: (left: OrAbsent<Row, O, 'right'>, right: OrAbsent<R, O, 'left'>) => U,
  ): [RK[number], O] extends [On[keyof On], 'left' | undefined]
    ? Table<Flat<KeyOf<Row, K> & Omit<U, K[number]>>, K, 1>
    : Table<Flat<{ _key: string } & U>, readonly ['_key'], 1>;
}

type Bounds = { start: number; end: number };
type Joinable = Scalar | null | undefined;

/** For each field of the left table, the field of the right one that must be equal to it. */
type JoinOn<Left, Right> = { readonly [F in Field<Left, Joinable>]?: Field<Right, Joinable> };

/** `at` is the event time of the change or, if it has none, the clock's. */
export type Change<Row, K extends KeyFields> = Flat<
  KeyOf<Row, K> & { at: number; before: Row | undefined; after: Row | undefined }
>;

export type AggregateRow<T, K extends KeyFields, A> = Flat<KeyOf<T, K> & Results<A>>;

/** Groups whose key is the fields `G` of `Keys`. */
export interface Aggregable<Row, G extends KeyFields, Keys> {
  /** A table with a row for each group that has any rows. Its aggregates must be able to retract. */
  aggregate<A extends Aggregators<Row>, Spread extends number = 1>(
    id: string,
    columns: A,
    options?: Pick<TableOptions<Spread>, 'spreadBy'>,
  ): Table<AggregateRow<Keys, G, A>, G, NoInfer<Spread>>;
}

/** A table's rows by group. A row that changes, is deleted or expires is taken back out of its group's aggregates. */
export interface Grouped<Row, G extends KeyFields, Keys = Row> extends Aggregable<Row, G, Keys> {
  /** Also groups the rows by the windows that hold their `time`. */
  window<Time extends Getter<Row, number>>(
    window: Window,
    options: { time: Time },
  ): Aggregable<Row, readonly [...G, 'start', 'end'], Omit<Keys, keyof Bounds> & Bounds>;
}

/** By default, records are applied as they arrive, and rows stay for ever, in the state of the job alone. */
export interface TableOptions<Spread extends number = number> {
  /** A row expires this long after it was last written. */
  ttl?: Duration;
  /** The clock of the TTL: event time by default. */
  clock?: 'event' | 'wall';
  /** With `'event'`, records wait for the watermark and are applied in time order. */
  order?: 'arrival' | 'event';
  /** How many leading fields of the key pick the partition, 1 by default. A lookup gives at least these. */
  spreadBy?: Spread;
  /** The job's table is committed to this table at each checkpoint, and loaded from it if there is no checkpoint. */
  keptIn?: ExternalTable<unknown, KeyFields>;
}

/** The options of any table, and which record of a key wins. By default the last to arrive wins. */
export type LatestOptions<T, Spread extends number = number> = TableOptions<Spread> &
  Versioned<unknown> & {
    /** A record with a lower number than its row's is ignored. Without this, the one that comes last wins. */
    sequence?: Getter<T, number | bigint>;
    /** A record for which this holds removes its row. The default is one whose `_kind` is `'-D'` or `'-U'`. */
    deleteIf?: (record: T) => boolean;
  };

type AnyField<T> = T extends unknown ? keyof T : never;
type AnyValue<T, F> = T extends unknown ? (F extends keyof T ? T[F] : never) : never;

/** The key, and whichever of the other fields of any kind of `T` have come. */
export type Patched<T, K extends KeyFields> = Flat<
  KeyOf<T, K> & { [F in Exclude<AnyField<T>, K[number]>]?: AnyValue<T, F> }
>;

type Kind<V> = V extends string ? string : V extends number ? number : V extends bigint ? bigint : boolean;
type KeyKinds<T, K extends KeyFields> = { [I in keyof K]: Kind<T[K[I] & keyof T]> };

/** Fields that are named as the table's key columns are matched by name, and others in order. */
export type FitsExternal<T, K extends KeyFields, Row, TK extends KeyFields> = K[number] extends (
  TK extends readonly []
    ? keyof Row
    : TK[number]
)
  ? KeyKinds<T, K> extends KeyKinds<Row, K>
    ? unknown
    : Mistake<"the stream's key must have the types of the table's columns">
  : Fits<T, K, Row, TK, number>;

/** This is `unknown` if the key `K` of a stream of `T` can look rows up in that table, and otherwise a `Mistake`. */
export type Fits<T, K extends KeyFields, Row, TK extends KeyFields, Spread extends number> =
  KeyKinds<Row, TK> extends readonly [...KeyKinds<T, K>, ...unknown[]]
    ? number extends Spread
      ? unknown
      : `${Spread}` extends keyof [unknown, ...K]
        ? unknown
        : Mistake<"the stream's key must have at least the fields that the table is spread by">
    : Mistake<"the stream's key must match the leading fields of the table's key">;
