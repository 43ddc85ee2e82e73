/** The basic aggregates, one value at a time. OVER and patterns use them all, and groups those that the engine lacks. */
import { MillraceError } from '../../base/errors.js';
import { exactSum, type Numeric } from '../../data/decimal.js';
import { comparatorOf } from '../expressions/order.js';
import { identityOf } from '../expressions/tools.js';
import type { AggregateCall } from '../plan/relations.js';
import { isFloating, type SqlType } from '../types.js';
import { narrowed } from '../values.js';

/** Its state is plain data, which `add`, `merge` and `retract` may change. It is never given a NULL. */
export interface Accumulator<State = unknown, Value = unknown> {
  init(): State;
  add(state: State, value: Value): State;
  merge(a: State, b: State): State;
  retract?(state: State, value: Value): State;
  result(state: State): unknown;
}

/** Whether values are taken back: never, in the order in which they came, or in any. */
export type Retraction = 'none' | 'oldest' | 'any';

export function accumulatorOf(call: AggregateCall, retraction: Retraction): Accumulator {
  if (call.name === 'APPROX_COUNT_DISTINCT') return overDistinct(COUNT as Accumulator);
  return call.isDistinct ? overDistinct(basic(call, retraction === 'none' ? 'none' : 'any')) : basic(call, retraction);
}

function basic({ name, column: { type }, parameter }: AggregateCall, retraction: Retraction): Accumulator {
  switch (name) {
    case 'COUNT':
      return COUNT;
    case 'SUM':
      return sumOf(type);
    case 'MIN':
    case 'MAX': {
      const compare = comparatorOf(type);
      const beats = (a: unknown, b: unknown): boolean => (name === 'MIN' ? compare(a, b) < 0 : compare(a, b) > 0);
      const best = (a: unknown, b: unknown): unknown => (beats(b, a) ? b : a);
      return retraction === 'none'
        ? reducing(best)
        : retraction === 'oldest'
          ? slidingBest(beats)
          : listing((values) => values.reduce(best));
    }
    case 'VAR_POP':
    case 'VAR_SAMP':
      return variance(name === 'VAR_POP' ? 0 : 1);
    case 'FIRST_VALUE':
      return retraction === 'none' ? reducing((first) => first) : listing((values) => values[0]);
    case 'LAST_VALUE':
      return retraction === 'none' ? reducing((_, last) => last) : listing((values) => values.at(-1));
    case 'LISTAGG':
      return listing((values) => values.join(parameter as string));
    case 'COLLECT':
      return { ...COUNTS, result: (counts: Counts) => new Map(counts) };
    case 'PERCENTILE':
      return listing((values) => percentileOf(values as number[], parameter as number));
    case 'SINGLE_VALUE':
      return listing(singleOf);
    case 'LAG':
      return lag(parameter as number);
    case 'RANK':
    case 'DENSE_RANK':
      return rankByTime(name === 'DENSE_RANK');
    default:
      return listing((values) => [...values]);
  }
}

const COUNT: Accumulator<number> = {
  init: () => 0,
  add: (count) => count + 1,
  merge: (a, b) => a + b,
  retract: (count) => count - 1,
  result: (count) => count,
};

const WRAPPED_BITS: Readonly<Record<string, number>> = { TINYINT: 8, SMALLINT: 16, INT: 32, BIGINT: 64 };

/** Gives an exact sum the form of its type. Whole numbers wrap around, as Java's do. */
export function sumFormOf(type: SqlType): (sum: Numeric | null) => unknown {
  const bits = WRAPPED_BITS[type.kind];
  if (bits === undefined) return type.kind === 'FLOAT' ? (sum) => sum && Math.fround(sum as number) : (sum) => sum;
  const limit = 2 ** Math.min(bits - 1, 53);
  return (sum) =>
    sum === null || (typeof sum === 'number' && sum < limit && sum > -limit)
      ? sum
      : narrowed(BigInt.asIntN(bits, BigInt(sum)));
}

function sumOf(type: SqlType): Accumulator<[count: number, sum: Numeric], Numeric> {
  const [isExact, form] = [!isFloating(type), sumFormOf(type)];
  const plus = (a: Numeric, b: Numeric, sign: 1 | -1): Numeric => {
    const sum = typeof a === 'number' && typeof b === 'number' ? a + sign * b : undefined;
    return sum !== undefined && (!isExact || Number.isSafeInteger(sum)) ? sum : exactSum(a, b, sign);
  };
  return {
    init: () => [0, 0],
    add: ([count, sum], value) => [count + 1, plus(sum, value, 1)],
    merge: (a, b) => [a[0] + b[0], plus(a[1], b[1], 1)],
    retract: ([count, sum], value) => [count - 1, count === 1 ? 0 : plus(sum, value, -1)],
    result: ([count, sum]) => (count === 0 ? null : form(sum)),
  };
}

function reducing(reduce: (a: unknown, b: unknown) => unknown): Accumulator {
  const merge = (a: unknown, b: unknown): unknown => (a === null ? b : b === null ? a : reduce(a, b));
  return { init: () => null, add: merge, merge, result: (value) => value };
}

/** Keeps every value, in order. `result` is given at least one. */
function listing(result: (values: readonly unknown[]) => unknown): Accumulator<unknown[]> {
  return {
    init: () => [],
    add(values, value) {
      values.push(value);
      return values;
    },
    merge: (a, b) => a.concat(b),
    retract(values, value) {
      const text = typeof value === 'object' ? identityOf(value) : undefined;
      const at = values.findIndex((own) => (text === undefined ? Object.is(own, value) : identityOf(own) === text));
      if (at >= 0) values.splice(at, 1);
      return values;
    },
    result: (values) => (values.length === 0 ? null : result(values)),
  };
}

/** Keeps only the values that no later one beats, so the first of them is the best. */
function slidingBest(beats: (a: unknown, b: unknown) => boolean): Accumulator<unknown[]> {
  return {
    ...listing((values) => values[0]),
    add(values, value) {
      while (values.length > 0 && beats(value, values.at(-1))) values.pop();
      values.push(value);
      return values;
    },
    retract(values, value) {
      if (!beats(values[0], value)) values.shift();
      return values;
    },
  };
}

function lag(offset: number): Accumulator<unknown[]> {
  return {
    ...listing((values) => (values.length > offset ? values[0] : null)),
    add(values, value) {
      if (values.push(value) > offset + 1) values.shift();
      return values;
    },
  };
}

/** Its values are the rows' times, in order. */
function rankByTime(isDense: boolean): Accumulator<[time: number | null, rank: number, rows: number], number> {
  return {
    init: () => [null, 0, 0],
    add: ([last, rank, rows], time) => [time, time === last ? rank : (isDense ? rank : rows) + 1, rows + 1],
    merge: (_, later) => later,
    result: ([, rank]) => rank,
  };
}

type Moments = [count: number, mean: number, squares: number];

/** A value is taken back by merging it with a count of -1. */
function variance(lost: number): Accumulator<Moments, number> {
  const merge = ([n, mean, squares]: Moments, [m, other, more]: Moments): Moments => {
    if (n + m === 0) return [0, 0, 0];
    const share = m / (n + m);
    return [n + m, mean + (other - mean) * share, n + m === 1 ? 0 : squares + more + n * share * (other - mean) ** 2];
  };
  return {
    init: () => [0, 0, 0],
    add: (moments, value) => merge(moments, [1, value, 0]),
    merge,
    retract: (moments, value) => merge(moments, [-1, value, 0]),
    result: ([count, , squares]) => (count > lost ? Math.max(squares, 0) / (count - lost) : null),
  };
}

function percentileOf(values: readonly number[], fraction: number): number {
  const sorted = Float64Array.from(values).sort();
  const place = fraction * (sorted.length - 1);
  const [low, high] = [sorted[Math.floor(place)]!, sorted[Math.ceil(place)]!];
  return low + (high - low) * (place % 1);
}

function singleOf(values: readonly unknown[]): unknown {
  if (values.length === 1) return values[0];
  throw new MillraceError('A subquery that stands for one value gave more than one row. Aggregate it, or add LIMIT 1.');
}

type Counts = Map<unknown, number>;

function counted(counts: Counts, value: unknown, by: number): Counts {
  const count = (counts.get(value) ?? 0) + by;
  if (count > 0) counts.set(value, count);
  else counts.delete(value);
  return counts;
}

const COUNTS = {
  init: (): Counts => new Map(),
  add: (counts: Counts, value: unknown) => counted(counts, value, 1),
  merge: (a: Counts, b: Counts) => [...b].reduce((counts, [value, count]) => counted(counts, value, count), a),
  retract: (counts: Counts, value: unknown) => counted(counts, value, -1),
};

/** Gives `inner` each value once. An entry has how often its value has come, and the value. */
function overDistinct(inner: Accumulator): Accumulator<[Map<unknown, [number, unknown]>, unknown]> {
  const change = (state: [Map<unknown, [number, unknown]>, unknown], value: unknown, by: number): typeof state => {
    const name = typeof value === 'object' ? identityOf(value) : value;
    const before = state[0].get(name)?.[0] ?? 0;
    if (before + by > 0) state[0].set(name, [before + by, value]);
    else state[0].delete(name);
    if (before === 0 && by > 0) state[1] = inner.add(state[1], value);
    if (before === 1 && by < 0) state[1] = inner.retract!(state[1], value);
    return state;
  };
  return {
    init: () => [new Map(), inner.init()],
    add: (state, value) => change(state, value, 1),
    merge: (a, b) => [...b[0].values()].reduce((state, [count, value]) => change(state, value, count), a),
    retract: (state, value) => change(state, value, -1),
    result: (state) => inner.result(state[1]),
  };
}
