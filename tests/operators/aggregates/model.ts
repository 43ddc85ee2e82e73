/** Records with nulls, bigints and decimals, every kind of aggregate over them, and a naive model of those. */
import {
  approxPercentile,
  count,
  distinct,
  first,
  last,
  max,
  maxBy,
  mean,
  min,
  minBy,
  percentile,
  stddev,
  sum,
  top,
  variance,
} from '../../../src/index.js';
import { ascending, type Dice, type Event, events } from '../../harness/simulated.js';

export interface Sale extends Event {
  bid?: number | null;
  wei: bigint | null;
  price: string | null;
  user: number | null;
  /** No two are equal. */
  rank: number;
}

const WEI = 10n ** 30n;

export function sales(dice: Dice, options?: Parameters<typeof events>[1]): Sale[] {
  const orNull = <T>(value: T): T | null => (dice.below(3) === 0 ? null : value);
  return events(dice, options).map((event) => ({
    ...event,
    at: event.at + (event.id % 1024) / 2048,
    ...(dice.below(5) > 0 && { bid: orNull(dice.below(50) - 25) }),
    wei: orNull(WEI + BigInt(dice.below(100))),
    price: orNull(((dice.below(4000) - 1000) / 100).toFixed(2)),
    user: orNull(dice.below(12)),
    rank: dice.below(20) + event.id / 2 ** 20,
  }));
}

const isEven = (sale: Sale): boolean => sale.id % 2 === 0;

export const NUMERIC = {
  n: count(),
  even: count<Sale>({ where: isEven }),
  bids: sum<Sale, 'bid'>('bid'),
  evenValue: sum<Sale, 'value'>('value', { where: isEven }),
  low: min<Sale, 'bid'>('bid'),
  average: mean<Sale>('bid'),
  wei: sum<Sale, 'wei'>('wei'),
  mostWei: max<Sale, 'wei'>('wei'),
  money: sum((sale: Sale) => sale.price),
  cheapest: min((sale: Sale) => sale.price),
  sample: variance<Sale>('bid'),
  whole: stddev<Sale>('value', { population: true }),
};

/** These do not depend on the order of records, so a window with them and a `distinct` is split. */
export function orderless(by?: 'at') {
  return {
    ...NUMERIC,
    users: distinct<Sale>('user'),
    evenUsers: distinct<Sale>('user', { where: isEven }),
    median: percentile<Sale, 0.5>('bid', 0.5),
    ends: percentile<Sale, [0, 0.95, 1]>('value', [0, 0.95, 1], { where: isEven }),
    rough: approxPercentile((sale: Sale) => sale.value + 101, 0.9),
    open: first<Sale, 'bid'>('bid', { by }),
    close: last<Sale, 'price'>('price', { by }),
    lowest: minBy<Sale>('rank'),
    highest: maxBy<Sale>('rank', { where: isEven }),
  };
}

export const all = (by?: 'at') => ({ ...orderless(by), best: top<Sale>(3, 'rank') });

function percentileOf(values: number[], fraction: number): number {
  const [sorted, place] = [ascending(values), fraction * (values.length - 1)];
  return sorted[Math.floor(place)]! * (1 - (place % 1)) + sorted[Math.ceil(place)]! * (place % 1);
}

const total = (values: number[]): number => values.reduce((a, b) => a + b, 0);
const squares = (values: number[]): number =>
  total(values.map((value) => (value - total(values) / values.length) ** 2));

export function expected(records: readonly Sale[], names: readonly string[]): Record<string, unknown> {
  const of = <F extends keyof Sale>(field: F, some = records) =>
    some.flatMap((sale) => sale[field] ?? []) as NonNullable<Sale[F]>[];
  const over = <V>(values: V[], result: (values: V[]) => unknown): unknown =>
    values.length === 0 ? null : result(values);
  const evens = records.filter(isEven);
  const [inTime, byRank] = [records.toSorted((a, b) => a.at - b.at), records.toSorted((a, b) => b.rank - a.rank)];
  const cents = of('price').map((price) => Math.round(Number(price) * 100));
  const row = {
    n: records.length,
    even: evens.length,
    bids: over(of('bid'), total),
    evenValue: over(of('value', evens), total),
    low: over(of('bid'), (values) => Math.min(...values)),
    average: over(of('bid'), (values) => total(values) / values.length),
    wei: over(of('wei'), (values) => values.reduce((a, b) => a + b)),
    mostWei: over(of('wei'), (values) => values.toSorted((a, b) => Number(b - a))[0]),
    money: over(cents, (values) => (total(values) / 100).toFixed(2)),
    cheapest: over(cents, (values) => (Math.min(...values) / 100).toFixed(2)),
    sample: of('bid').length < 2 ? null : squares(of('bid')) / (of('bid').length - 1),
    whole: Math.sqrt(squares(of('value')) / records.length),
    users: new Set(of('user')).size,
    evenUsers: new Set(of('user', evens)).size,
    median: over(of('bid'), (values) => percentileOf(values, 0.5)),
    ends: over(of('value', evens), (values) => [0, 0.95, 1].map((fraction) => percentileOf(values, fraction))),
    rough: percentileOf(of('value'), 0.9) + 101,
    open: of('bid', inTime)[0] ?? null,
    close: of('price', inTime).at(-1) ?? null,
    lowest: byRank.at(-1),
    highest: byRank.find(isEven) ?? null,
    best: byRank.slice(0, 3),
  };
  return Object.fromEntries(names.map((name) => [name, row[name as keyof typeof row]]));
}

type Row = Record<string, unknown>;

/** Sorts both lists by `key`, and gives each found number the expected one's value if it is close enough. */
export function aligned(found: readonly object[], wanted: readonly object[], key: readonly string[]): [Row[], Row[]] {
  const sorted = (rows: readonly object[]): Row[] =>
    (rows as Row[])
      .map((row) => [key.map((field) => row[field]).join(), row] as const)
      .sort((a, b) => (a[0] < b[0] ? -1 : 1))
      .map(([, row]) => row);
  const snapped = (value: unknown, to: unknown, error: number): unknown => {
    if (Array.isArray(value) && Array.isArray(to)) return value.map((each, i) => snapped(each, to[i], error));
    return typeof value === 'number' &&
      typeof to === 'number' &&
      Math.abs(value - to) <= error * Math.max(Math.abs(to), 1)
      ? to
      : value;
  };
  const rows = sorted(wanted);
  const snap = (row: Row, i: number): Row =>
    Object.fromEntries(
      Object.entries(row).map(([name, value]) => [
        name,
        snapped(value, rows[i]?.[name], name === 'rough' ? 0.010001 : 1e-9),
      ]),
    );
  return [sorted(found).map(snap), rows];
}
