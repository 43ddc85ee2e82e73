/** Percentiles, exact and approximate. Both interpolate between the two nearest values, as SQL's `PERCENTILE_CONT` does. */

import type { Accessor } from '../../../plan/logical.js';
import type { FoldSpec } from '../aggregates.js';
import { builtInFold, finiteMember } from './built-in.js';

export type Fractions = number | readonly number[];

const FEW_VALUES = 128;
const FEW_BUCKETS = 8;

/** Counts the values in a run of buckets. At the default error, it spans seventeen orders of magnitude. */
const tallies = new Int32Array(2048);

/** How many of an accumulator's first values are in order. Values are only ever added at its end. */
const sortedCounts = new WeakMap<number[], number>();

/** `valueAt` gives the value at a place in ascending order. */
function percentilesOf(fractions: Fractions, size: number, valueAt: (place: number) => number): unknown {
  const percentileAt = (fraction: number): number => {
    const place = fraction * (size - 1);
    const below = valueAt(Math.floor(place));
    return Number.isInteger(place) ? below : below + (place % 1) * (valueAt(Math.ceil(place)) - below);
  };
  if (size === 0) return null;
  return typeof fractions === 'number' ? percentileAt(fractions) : fractions.map(percentileAt);
}

/** Its accumulator is all the values, in no order. */
export function percentileFold(of: Accessor, fractions: Fractions): FoldSpec {
  return builtInFold({
    member: finiteMember('percentile', of),
    sorted: {
      rankOf: Number,
      compare: () => 0,
      reach: Infinity,
      fractions,
      result: (slice, size) => percentilesOf(fractions, size, (place) => Number(slice(place, place + 1)[0])),
    },
    init: () => [],
    add(values: number[], value) {
      values.push(Number(value));
      return values;
    },
    addNumbers(values: number[], more, count) {
      for (let i = 0; i < count; i++) values.push(more[i]!);
      return values;
    },
    merge(a: number[], b: number[]) {
      for (let i = 0; i < b.length; i++) a.push(b[i]!);
      return a;
    },
    result(values: number[]) {
      const sorted = inOrder(values);
      return percentilesOf(fractions, sorted.length, (place) => sorted[place]!);
    },
  });
}

/** A table asks for a result after every record, so many values are sorted in place, and later ones are inserted. */
function inOrder(values: number[]): ArrayLike<number> {
  if (values.length <= FEW_VALUES) return new Float64Array(values).sort();
  const known = sortedCounts.get(values) ?? 0;
  sortedCounts.set(values, values.length);
  if (values.length - known > FEW_VALUES) {
    const sorted = new Float64Array(values).sort();
    for (let i = 0; i < sorted.length; i++) values[i] = sorted[i]!;
  } else {
    for (const value of values.splice(known)) values.splice(countBelow(values, value, 1), 0, value);
  }
  return values;
}

/** Returns how many items are below the value. The items are in order, and each takes `stride` places. */
function countBelow(items: readonly number[], value: number, stride: number): number {
  let low = 0;
  for (let high = (items.length / stride) | 0; low < high; ) {
    const middle = (low + high) >> 1;
    if (items[middle * stride]! < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * DDSketch (Masson, Rim and Lee, 2019): it counts the values in buckets whose bounds rise by a constant factor. The
 * accumulator is a stored format: bucket, count, bucket, count, in ascending order. Zero is in bucket 0, and a negative
 * value is in the negated bucket of its magnitude.
 */
export function approxPercentileFold(of: Accessor, fractions: Fractions, error: number): FoldSpec {
  const logFactor = Math.log((1 + error) / (1 - error));
  const offset = 1 - Math.floor(Math.log(Number.MIN_VALUE) / logFactor);
  const bucketOf = (value: number): number =>
    value === 0 ? 0 : Math.sign(value) * (Math.ceil(Math.log(Math.abs(value)) / logFactor) + offset);
  const middleOf = (bucket: number): number =>
    bucket === 0 ? 0 : Math.sign(bucket) * Math.exp((Math.abs(bucket) - offset) * logFactor + Math.log1p(-error));
  return builtInFold({
    member: finiteMember(`percentile within ${error}`, of),
    init: () => [],
    add: (sketch: number[], value) => counted(sketch, bucketOf(Number(value)), 1),
    retract: (sketch: number[], value) => counted(sketch, bucketOf(Number(value)), -1),
    addNumbers(sketch: number[], values, count) {
      for (let i = 0; i < count; i++) values[i] = bucketOf(values[i]!);
      return withBuckets(sketch, values, count);
    },
    merge: merged,
    result(sketch: number[]) {
      const size = sketch.reduce((sum, count, i) => sum + (i % 2) * count, 0);
      return percentilesOf(fractions, size, (place) => {
        let at = 0;
        for (let passed = sketch[1]!; passed <= place; passed += sketch[at + 1]!) at += 2;
        return middleOf(sketch[at]!);
      });
    },
  });
}

function counted(sketch: number[], bucket: number, count: number): number[] {
  const at = countBelow(sketch, bucket, 2) * 2;
  if (at === sketch.length || sketch[at] !== bucket) sketch.splice(at, 0, bucket, count);
  else if (sketch[at + 1] === -count) sketch.splice(at, 2);
  else sketch[at + 1]! += count;
  return sketch;
}

/** Buckets near the first are tallied, and then join the sketch in one pass. */
function withBuckets(sketch: number[], buckets: Float64Array, count: number): number[] {
  const origin = (buckets[0]! - tallies.length / 2) | 0;
  let lowest = tallies.length;
  let highest = -1;
  for (let i = 0; i < count; i++) {
    const bucket = buckets[i]! | 0;
    const offset = bucket - origin;
    if (count <= FEW_BUCKETS || offset < 0 || offset >= tallies.length) counted(sketch, bucket, 1);
    else {
      tallies[offset]!++;
      lowest = Math.min(lowest, offset);
      highest = Math.max(highest, offset);
    }
  }
  const tallied: number[] = [];
  for (let at = lowest; at <= highest; at++) {
    if (tallies[at] !== 0) tallied.push(origin + at, tallies[at]!);
    tallies[at] = 0;
  }
  return merged(sketch, tallied);
}

/** `b` stays as it is. */
function merged(a: number[], b: readonly number[]): number[] {
  if (b.length <= FEW_BUCKETS * 2) {
    for (let i = 0; i < b.length; i += 2) counted(a, b[i]!, b[i + 1]!);
    return a;
  }
  const both: number[] = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    const inA = j === b.length || (i < a.length && a[i]! <= b[j]!);
    const inB = i === a.length || (j < b.length && b[j]! <= a[i]!);
    both.push(inA ? a[i]! : b[j]!, (inA ? a[i + 1]! : 0) + (inB ? b[j + 1]! : 0));
    if (inA) i += 2;
    if (inB) j += 2;
  }
  return both;
}
