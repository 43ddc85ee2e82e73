/** The types of a `match` step. */
import type { Duration } from '../base/duration.js';
import type { Flat } from './types.js';

/** A stage's condition. `earlier` has what this attempt has taken so far. It must change neither argument. */
export type Condition<T, Earlier, U extends T = T> =
  ((record: T, earlier: Earlier) => record is U) | ((record: T, earlier: Earlier) => boolean);

/** How many records a stage takes. The default is one. */
export interface Quantifier {
  /** A count, or a range. Without `max` there is no limit. The stage's records are then an array. */
  times?: number | { min: number; max?: number };
  /** The pattern also matches without this stage. */
  optional?: boolean;
  /** An attempt cannot leave or pass over the stage while it could still take a record that comes. */
  greedy?: boolean;
  /** No other record of the key may come between the stage's records. */
  consecutive?: boolean;
  /** The stage may also pass over records that it accepts, so every combination of them matches. */
  combinations?: boolean;
}

/** What a stage's name stands for in a match. */
type Taken<U, Q> = Q extends { times: unknown }
  ? U[]
  : Q extends { optional: false }
    ? U
    : 'optional' extends keyof Q
      ? U | undefined
      : U;

/** A condition sees the earlier stages and, as an array, the records that its own stage has so far. */
type Earlier<T, S, Name extends string> = Flat<Readonly<S & Record<Name, readonly T[]>>>;

/** Adds a stage that takes the records which satisfy `where`. */
type AddStage<T, S> = <const Name extends string, U extends T = T, const Q extends Quantifier = Record<never, never>>(
  name: Name,
  where: Condition<T, Earlier<T, S, Name>, U>,
  options?: Q &
    Quantifier & {
      /** A stage that repeats takes no record that satisfies this, and none after it. */
      until?: (record: T, earlier: Earlier<T, S, Name>) => boolean;
    },
) => Pattern<T, Flat<S & Record<Name, Taken<U, Q>>>>;

/** A pattern that has no stage yet. */
export interface PatternStart<T> {
  /** Each record that satisfies the condition starts an attempt. */
  readonly begin: AddStage<T, Record<never, never>>;
}

/** A sequence of stages. `S` has the records of each, by name. Each method leaves its own pattern as it was. */
export interface Pattern<T, S> {
  /** The stage takes the very next record of the key, or the attempt ends. */
  readonly next: AddStage<T, S>;
  /** The stage takes the first later record that satisfies the condition. */
  readonly followedBy: AddStage<T, S>;
  /** The stage takes any later record that satisfies the condition, each in an attempt of its own. */
  readonly followedByAny: AddStage<T, S>;
  /** The attempt ends if the very next record of the key satisfies the condition. */
  notNext(where: (record: T, earlier: Readonly<S>) => boolean): Pattern<T, S>;
  /** The attempt ends if a record satisfies the condition before the next stage begins or, at the end, the deadline. */
  notFollowedBy(where: (record: T, earlier: Readonly<S>) => boolean): Pattern<T, S>;
}

/** The compiler checks options once before it has inferred `S`, when any name must pass. */
export type StageName<S> = unknown extends S ? string : keyof S;

/** How long attempts last, and which matches are emitted. */
export interface MatchOptions<Name = string> {
  /** A match spans less than this much event time. Without it, an attempt may wait for ever. */
  within?: Duration;
  /** Also emits the attempts that `within` ends, with `timedOut: true`. */
  timeouts?: boolean;
  /**
   * Makes each match discard the attempts that started with it, at or before its last record, or before the first or
   * last record of a stage. By default, every match is emitted.
   */
  skip?: 'toNext' | 'pastLast' | { toFirst: Name } | { toLast: Name };
  /** The job stops if one key has more attempts than this at once. The default is 10,000. */
  maxAttempts?: number;
}

/** The records that have matched a pattern, by stage. */
export interface Match<Key, S> {
  key: Key;
  records: S;
  /** The event time of the first record. */
  start: number;
  /** The event time of the last record, or the deadline if the pattern ends with `notFollowedBy`. */
  end: number;
  timedOut: false;
}

/** An attempt that `within` has ended. A stage that it did not reach has undefined, or an empty array. */
export interface TimedOutMatch<Key, S> {
  key: Key;
  records: { [Name in keyof S]: S[Name] extends unknown[] ? S[Name] : S[Name] | undefined };
  /** The event time of the first record. */
  start: number;
  /** The deadline. */
  end: number;
  timedOut: true;
}

/** What `match` emits. `Timeouts` is the type of that option. */
export type Matched<Key, S, Timeouts> = Match<Key, S> | (true extends Timeouts ? TimedOutMatch<Key, S> : never);
