/** The aggregators of windows, tables, groups and states. Like SQL's, they skip values that are null or missing. */

import { checkCount, checkNoMore, checkOptions } from '../../base/check.js';
import type { Decimal } from '../../data/decimal.js';
import type { AggregatorSpec } from '../../operators/shared/aggregates.js';
import { type PickKind, pickFold, topFold } from '../../operators/shared/folds/ranks.js';
import { checkAccessor, checkPredicate, checkReturning } from '../check.js';
import type { Carries, Getter } from '../types.js';
import { VERSION_OPTIONS, type Versioned, versionOf } from '../versioned.js';

/** Turns the records `T` of one key and window into a result `R`. */
export interface Aggregator<in T, out R> extends Carries<(record: T) => R> {}

export type Aggregators<T> = Record<string, Aggregator<T, unknown>>;

/** `_partial` is on a row that began before some aggregates were added to the job, and names those. */
export type Results<A> = { [F in keyof A]: A[F] extends Aggregator<never, infer R> ? R : never } & {
  _partial?: string[];
};

export interface Where<T> {
  /** The aggregate takes only the records for which this holds. */
  where?: (record: T) => boolean;
}

export type Missing = null | undefined;

/** A string type is a `Decimal` if it has that type's optional field. */
type IsMeasure<V> = V extends string
  ? [Exclude<keyof Decimal, keyof V>] extends [never]
    ? true
    : false
  : V extends number | bigint
    ? true
    : false;

/** A field or function that gives a number, a bigint or a decimal, or else `Or`. */
export type Measure<T, Or = Missing> =
  | ({ [F in keyof T]-?: IsMeasure<Exclude<T[F], Or>> extends true ? F : never }[keyof T] & keyof T)
  | ((record: T) => number | bigint | string | Or);

/** What `G` reads from a `T`. */
type Got<T, G> = G extends (record: never) => infer V ? V : T[G & keyof T];

/** Null if the value may be missing. */
type OrNull<V> = V extends null | undefined ? null : never;

type Widened<V> = V extends number ? number : V extends bigint ? bigint : V extends string ? Decimal : never;

/** Its result has the type of the values. */
interface OfValues {
  <T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number>;
  <T, const G extends Measure<T>>(of: G): Aggregator<T, Widened<Got<T, G>> | OrNull<Got<T, G>>>;
  <T, const G extends Measure<T>>(of: G, options: Where<NoInfer<T>>): Aggregator<T, Widened<Got<T, G>> | null>;
}

export const AGGREGATOR_KINDS: readonly AggregatorSpec['kind'][] = [
  'count',
  'sum',
  'min',
  'max',
  'mean',
  'variance',
  'stddev',
  'fold',
];

/** Checks the options, of which `others` are the aggregator's own, and gives the spec their filter. */
export function aggregator<T, R>(
  name: string,
  spec: AggregatorSpec,
  options: Where<never> = {},
  others: readonly string[] = [],
): Aggregator<T, R> {
  checkOptions(name, options, [...others, 'where']);
  const where = options.where === undefined ? undefined : checkPredicate(`The \`where\` of ${name}`, options.where);
  return Object.freeze({ ...spec, where }) as unknown as Aggregator<T, R>;
}

function numeric<R>(kind: 'sum' | 'min' | 'max' | 'mean', [of, options, ...extra]: unknown[]): Aggregator<unknown, R> {
  checkNoMore(
    kind,
    isAccessor(options) ? [options] : extra,
    'Give it one field, or a function that makes one number of several.',
  );
  return aggregator(kind, { kind, of: checkAccessor(`The argument of ${kind}`, of) }, options as Where<never>);
}

export function isAccessor(value: unknown): boolean {
  return typeof value === 'string' || typeof value === 'function';
}

/** The number of records. */
export function count(): Aggregator<unknown, number>;
export function count<T>(options: Where<NoInfer<T>>): Aggregator<T, number>;
export function count(options?: Where<never>): Aggregator<unknown, number> {
  checkNoMore(
    'count',
    isAccessor(options) ? [options] : [],
    'It counts every record. To count some, give it a filter: count({ where: (record) => ... }).',
  );
  return aggregator('count', { kind: 'count' }, options);
}

/** The sum. Bigints and decimals add up exactly. Fractional numbers may differ in their last digits from run to run. */
export const sum: OfValues = (...args: unknown[]) => numeric<never>('sum', args);

/** The lowest value. */
export const min: OfValues = (...args: unknown[]) => numeric<never>('min', args);

/** The highest value. */
export const max: OfValues = (...args: unknown[]) => numeric<never>('max', args);

/** The arithmetic mean, as a number. */
export function mean<T>(of: Measure<NoInfer<T>, never>): Aggregator<T, number>;
export function mean<T>(of: Measure<NoInfer<T>>, options?: Where<NoInfer<T>>): Aggregator<T, number | null>;
export function mean(...args: unknown[]): Aggregator<unknown, number> {
  return numeric('mean', args);
}

/** The `n` records with the highest value, highest first. Only a group orders equal ones, by their fields. */
export function top<T>(n: number, by: Measure<NoInfer<T>>, options?: Where<NoInfer<T>>): Aggregator<T, T[]> {
  const size = checkCount('The first argument of top', n);
  return aggregator('top', topFold(size, checkAccessor('The second argument of top', by)), options);
}

export interface PickOptions<T> extends Where<T> {
  /** Orders the records, in place of their event time. A group needs it. */
  by?: Measure<T>;
}

/** Its result is one of the values. */
interface OneValue {
  <T, const G extends Getter<T, unknown>>(
    of: G,
    options?: { by?: Measure<NoInfer<T>, never>; where?: undefined },
  ): Aggregator<T, NonNullable<Got<T, G>> | OrNull<Got<T, G>>>;
  <T, const G extends Getter<T, unknown>>(
    of: G,
    options: PickOptions<NoInfer<T>>,
  ): Aggregator<T, NonNullable<Got<T, G>> | null>;
}

/** Its result is one of the records. */
interface OneRecord {
  <T>(by: Measure<NoInfer<T>, never>): Aggregator<T, T>;
  <T>(by: Measure<NoInfer<T>>, options?: Where<NoInfer<T>>): Aggregator<T, T | null>;
}

function oneValue(kind: PickKind): OneValue {
  return (of: unknown, options?: { readonly by?: unknown }) => {
    const by = options?.by === undefined ? undefined : checkAccessor('`by`', options.by);
    const spec = pickFold(kind, checkAccessor(`The argument of ${kind}`, of), by);
    return aggregator<unknown, never>(kind, spec, options as Where<never>, ['by']);
  };
}

function oneRecord(kind: PickKind): OneRecord {
  return (by: unknown, options?: Where<never>) =>
    aggregator<unknown, never>(kind, pickFold(kind, undefined, checkAccessor(`The argument of ${kind}`, by)), options);
}

/** The value of the earliest record that has one. */
export const first: OneValue = oneValue('first');

/** The value of the latest record that has one. */
export const last: OneValue = oneValue('last');

/** The record with the lowest value. */
export const minBy: OneRecord = oneRecord('minBy');

/** The record with the highest value. */
export const maxBy: OneRecord = oneRecord('maxBy');

/** An aggregate of your own. The accumulator `A` is stored, so it is plain data. */
export interface Fold<T, A, R> extends Versioned<A>, Where<T> {
  init(): A;
  /** May change `accumulator`, and returns it or its replacement. Records of one split come in their order. */
  add(accumulator: A, record: T): A;
  /** Joins the accumulators of sessions, or of a sliding window's parts. It may change both. */
  merge(a: A, b: A): A;
  /** Takes back a record that was added, and may change `accumulator` as `add` does. A table's `groupBy` needs it. */
  retract?(accumulator: A, record: T): A;
  /** Must leave `accumulator` as it is, since more records may follow. It may return it. */
  result(accumulator: A): R;
}

/** An aggregate of your own. It runs after the shuffle, so built-in ones are faster. */
export function fold<T, A, R>(spec: Fold<T, A, R>): Aggregator<T, R> {
  const methods = ['init', 'add', 'merge', 'result'] as const;
  checkOptions('fold', spec, [...methods, 'retract', 'where', ...VERSION_OPTIONS]);
  const given = spec.retract === undefined ? methods : ([...methods, 'retract'] as const);
  const checked = given.map((method) => [method, checkReturning(`fold's ${method}`, spec[method])]);
  return aggregator('fold', { ...spec, ...Object.fromEntries(checked), ...versionOf(spec), kind: 'fold' }, {
    where: spec.where,
  } as Where<T>);
}
