import {
  approxDistinct,
  bitmapDistinct,
  count,
  distinct,
  fold,
  last,
  max,
  maxBy,
  mean,
  min,
  type Stream,
  sum,
  variance,
  type Windowed,
} from 'millrace';
import { mix } from '../dice.js';
import { deepHash, type Event, keyOf, unorderedHash } from '../event.js';
import { EXACT_MEASURES, RANKED_MEASURES } from './measures.js';

export interface WindowFunction {
  readonly name:
    | 'built-in aggregates'
    | 'exact values'
    | 'ranks'
    | 'fold'
    | 'distinct'
    | 'distinct among others'
    | 'reduce'
    | 'process';
  /** Its result depends on the order of the window's records. */
  readonly isOrdered: boolean;
  /** Only an aggregate can tell which of its rows are final. */
  readonly isFinalOnly: boolean;
  /** Its aggregates can rank records by their event time. */
  readonly seesTime: boolean;
}

interface Bounds {
  readonly key?: string;
  readonly start: number;
  readonly end: number;
}

export function applyFunction(
  id: string,
  windowed: Windowed<Event, readonly ['key']> | Windowed<Event, []>,
  { name, isOrdered, isFinalOnly, seesTime }: WindowFunction,
): Stream<Event> {
  const window = windowed as Windowed<Event, []>;
  const combine = (hash: number, value: number): number => (isOrdered ? mix(hash, value) : (hash + value) % 2 ** 31);
  const resultOf = ({ key = keyOf(0), start, end }: Bounds, ...parts: number[]): Event[] => [
    { key, at: end - 1, value: mix(start, ...parts) },
  ];
  const rowOf = (row: Bounds & { final: boolean }, ...parts: number[]): Event[] =>
    isFinalOnly && !row.final ? [] : resultOf(row, Number(row.final), ...parts);

  if (name === 'built-in aggregates') {
    return window.aggregate(
      id,
      { count: count(), sum: sum('value'), min: min('value'), max: max('value'), mean: mean('at') },
      (row) => rowOf(row, row.count, row.sum, row.min, row.max, Math.round(row.mean * row.count)),
    );
  }
  if (name === 'exact values') {
    const spread = variance<Event>(({ value }) => value % 10, { population: true });
    // The product is a whole number, so rounding it removes what the order of the records has left.
    return window.aggregate(id, { ...EXACT_MEASURES, spread, count: count() }, (row) =>
      rowOf(row, deepHash({ ...row, spread: Math.round(row.spread! * row.count ** 2) })),
    );
  }
  if (name === 'ranks') {
    const latest = last<Event, 'value'>('value', isOrdered && seesTime ? {} : { by: 'value' });
    const columns = { ...EXACT_MEASURES, ...RANKED_MEASURES, latest, highest: maxBy<Event>('value') };
    return window.aggregate(id, columns, (row) => rowOf(row, deepHash({ ...row, highest: row.highest.value })));
  }
  const few = distinct<Event>(({ value }) => value % 7);
  if (name === 'distinct') return window.aggregate(id, { few }, (row) => rowOf(row, row.few));
  if (name === 'distinct among others') {
    const columns = {
      ...{ few, count: count(), high: max<Event>('value') },
      ...{ ...EXACT_MEASURES, ...RANKED_MEASURES },
      many: distinct<Event>(({ value }) => (value % 9 === 0 ? null : `member ${value % 200}`)),
      ids: bitmapDistinct<Event>(({ value }) => mix(value) % 200),
      wideIds: bitmapDistinct<Event>(({ value }) => (mix(value) % 200) * 2 ** 30, { bits: 64 }),
      about: approxDistinct<Event>('value', { error: 0.1 }),
    };
    return window.aggregate(id, columns, (row) => rowOf(row, deepHash(row)));
  }
  if (name === 'fold') {
    const hash = fold({
      init: () => ({ hash: 0 }),
      add: (folded, event: Event) => Object.assign(folded, { hash: combine(folded.hash, event.value) }),
      merge: (a, b) => ({ hash: combine(a.hash, b.hash) }),
      result: (folded) => folded.hash,
    });
    return window.aggregate(id, { hash, count: count() }, (row) => rowOf(row, row.hash, row.count));
  }
  if (name === 'reduce') {
    return window.reduce(
      id,
      (a, b) => ({ ...a, value: combine(a.value, b.value) }),
      (reduced, bounds) => resultOf(bounds, reduced.value),
    );
  }
  return window.process(id, (events, bounds) =>
    resultOf(bounds, isOrdered ? [...events].reduce((hash, { value }) => mix(hash, value), 0) : unorderedHash(events)),
  );
}
