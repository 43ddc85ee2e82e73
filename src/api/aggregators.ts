import type { AggregatorSpec } from '../core/plan.js';
import { checkAccessor, checkFunction, checkOptions } from './check.js';
import type { Carries, Getter } from './types.js';

/** Turns the records `T` of one key and window into a result `R`. */
export interface Aggregator<in T, out R> extends Carries<(record: T) => R> {}

export type Aggregators<T> = Record<string, Aggregator<T, unknown>>;
export type Results<A> = { [F in keyof A]: A[F] extends Aggregator<never, infer R> ? R : never };

export const AGGREGATOR_KINDS: readonly AggregatorSpec['kind'][] = ['count', 'sum', 'min', 'max', 'mean', 'fold'];

function aggregator<T, R>(spec: AggregatorSpec): Aggregator<T, R> {
  return Object.freeze(spec) as unknown as Aggregator<T, R>;
}

function numeric<T>(kind: 'sum' | 'min' | 'max' | 'mean', of: unknown): Aggregator<T, number> {
  return aggregator({ kind, of: checkAccessor(`The argument of ${kind}`, of) });
}

/** The number of records. */
export function count(): Aggregator<unknown, number> {
  return aggregator({ kind: 'count' });
}

/** The sum of a number. Fractions may differ in their last digits from run to run. */
export function sum<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number> {
  return numeric('sum', of);
}

/** The lowest of a number. */
export function min<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number> {
  return numeric('min', of);
}

/** The highest of a number. */
export function max<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number> {
  return numeric('max', of);
}

/** The arithmetic mean of a number. */
export function mean<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number> {
  return numeric('mean', of);
}

/** An aggregate of your own. The accumulator `A` is stored, so it is plain data. */
export interface Fold<T, A, R> {
  init(): A;
  /** May change `accumulator`, and returns it or its replacement. Records of one split come in their order. */
  add(accumulator: A, record: T): A;
  /** Joins two accumulators, and may change the first. */
  merge(a: A, b: A): A;
  result(accumulator: A): R;
}

/** An aggregate of your own. It runs after the shuffle, so built-in ones are faster. */
export function fold<T, A, R>(spec: Fold<T, A, R>): Aggregator<T, R> {
  const methods = ['init', 'add', 'merge', 'result'] as const;
  checkOptions('fold', spec, methods);
  for (const method of methods) checkFunction(`fold's ${method}`, spec[method]);
  return aggregator({ ...spec, kind: 'fold' });
}
