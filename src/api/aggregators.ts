import { checkCount, checkNoMore, checkOptions } from '../base/check.js';
import { MillraceError, show } from '../base/errors.js';
import type { AggregatorSpec, FoldSpec } from '../operators/shared/aggregates.js';
import { checkAccessor, checkReturning } from './check.js';
import type { Carries, Getter } from './types.js';
import { VERSION_OPTIONS, type Versioned, versionOf } from './versioned.js';

/** Turns the records `T` of one key and window into a result `R`. */
export interface Aggregator<in T, out R> extends Carries<(record: T) => R> {}

export type Aggregators<T> = Record<string, Aggregator<T, unknown>>;
export type Results<A> = { [F in keyof A]: A[F] extends Aggregator<never, infer R> ? R : never };

export const AGGREGATOR_KINDS: readonly AggregatorSpec['kind'][] = ['count', 'sum', 'min', 'max', 'mean', 'fold'];

export function aggregator<T, R>(spec: AggregatorSpec): Aggregator<T, R> {
  return Object.freeze(spec) as unknown as Aggregator<T, R>;
}

function numeric<T>(kind: 'sum' | 'min' | 'max' | 'mean', [of, ...extra]: unknown[]): Aggregator<T, number> {
  checkNoMore(kind, extra, 'Give it one field, or a function that makes one number of several.');
  return aggregator({ kind, of: checkAccessor(`The argument of ${kind}`, of) });
}

/** The number of records. */
export function count(): Aggregator<unknown, number>;
export function count(...extra: unknown[]): Aggregator<unknown, number> {
  checkNoMore(
    'count',
    extra,
    'It counts every record. To count some, filter first, or sum a function that gives 0 or 1.',
  );
  return aggregator({ kind: 'count' });
}

/** The sum of a number. Fractions may differ in their last digits from run to run. */
export function sum<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number>;
export function sum<T>(...args: unknown[]): Aggregator<T, number> {
  return numeric('sum', args);
}

/** The lowest of a number. */
export function min<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number>;
export function min<T>(...args: unknown[]): Aggregator<T, number> {
  return numeric('min', args);
}

/** The highest of a number. */
export function max<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number>;
export function max<T>(...args: unknown[]): Aggregator<T, number> {
  return numeric('max', args);
}

/** The arithmetic mean of a number. */
export function mean<T>(of: Getter<NoInfer<T>, number>): Aggregator<T, number>;
export function mean<T>(...args: unknown[]): Aggregator<T, number> {
  return numeric('mean', args);
}

/** The `n` records with the highest number, highest first. Which of two equal ones is kept is not defined. */
export function top<T>(n: number, by: Getter<NoInfer<T>, number>): Aggregator<T, T[]> {
  checkCount('The first argument of top', n);
  const of = checkAccessor('The second argument of top', by);
  type Ranked = [score: number, record: T][];
  // Once there are `n`, the first `n` are in order. Later ones wait behind them, and are sorted in a few at a time.
  const most = n + (n >> 2);
  const sorted = (ranked: Ranked): Ranked => {
    if (ranked.length > FEW_RANKED) ranked.sort((a, b) => (a[0] > b[0] ? -1 : a[0] < b[0] ? 1 : 0));
    else sortFew(ranked);
    while (ranked.length > n) ranked.pop();
    return ranked;
  };
  const admits = (ranked: Ranked, score: number): boolean => ranked.length < n || score > ranked[n - 1]![0];
  const insert = (ranked: Ranked, entry: Ranked[number]): Ranked =>
    ranked.push(entry) === n || ranked.length > most ? sorted(ranked) : ranked;
  const ranks = fold<T, Ranked, T[]>({
    init: () => [],
    add(ranked, record) {
      const score = typeof of === 'string' ? (record as Record<string, unknown>)[of] : of(record);
      if (typeof score === 'number' && !Number.isNaN(score))
        return admits(ranked, score) ? insert(ranked, [score, record]) : ranked;
      throw new MillraceError(`top ranks by a number, but got ${show(score)}. Filter such records out first.`);
    },
    merge: (a, b) => b.reduce((ranked, entry) => (admits(ranked, entry[0]) ? insert(ranked, entry) : ranked), a),
    result: (ranked) => sorted(ranked.slice()).map((entry) => entry[1]),
  });
  return aggregator({ ...(ranks as unknown as FoldSpec), ranking: { size: n, by: of } });
}

/** Up to here an insertion sort beats the built-in one, which allocates. */
const FEW_RANKED = 16;

function sortFew(ranked: [score: number, record: unknown][]): void {
  for (let i = 1; i < ranked.length; i++) {
    const entry = ranked[i]!;
    let at = i;
    for (; at > 0 && ranked[at - 1]![0] < entry[0]; at--) ranked[at] = ranked[at - 1]!;
    ranked[at] = entry;
  }
}

/** An aggregate of your own. The accumulator `A` is stored, so it is plain data. */
export interface Fold<T, A, R> extends Versioned<A> {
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
  checkOptions('fold', spec, [...methods, 'retract', ...VERSION_OPTIONS]);
  const given = spec.retract === undefined ? methods : ([...methods, 'retract'] as const);
  const checked = given.map((method) => [method, checkReturning(`fold's ${method}`, spec[method])]);
  return aggregator({ ...spec, ...Object.fromEntries(checked), ...versionOf(spec), kind: 'fold' });
}
