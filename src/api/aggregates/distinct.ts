/** The aggregators that count distinct members. */

import { checkChoice, checkNoMore, checkOptions } from '../../base/check.js';
import { isScalar, type Scalar } from '../../data/stored/key.js';
import type { MemberSpec } from '../../operators/shared/aggregates.js';
import { builtInFold } from '../../operators/shared/folds/built-in.js';
import { Bitmap } from '../../sketches/bitmap.js';
import { Bitmap64 } from '../../sketches/bitmap64.js';
import { HyperLogLog } from '../../sketches/hyperloglog.js';
import { checkAccessor } from '../check.js';
import type { Getter } from '../types.js';
import { type Aggregator, aggregator, isAccessor, type Missing, type Where } from './aggregators.js';

interface MemberCounter {
  readonly size: number;
  add(member: never): unknown;
}

/** A member is a part of a key, which may have 64 KiB. */
const MAX_MEMBER_CHARACTERS = 16_384;

function counting<T, C extends MemberCounter>(
  name: string,
  member: MemberSpec,
  options: Where<never>,
  init: () => C,
  merge: (a: C, b: C) => C,
): Aggregator<T, number> {
  const add = (counter: C, value: never): C => {
    counter.add(value);
    return counter;
  };
  const spec = builtInFold({ member, init, add, merge, result: (counter: C) => counter.size });
  return aggregator(name, spec, { where: options.where } as Where<never>);
}

/** The exact number of different values. As in keys, `7` and `'7'` differ. State grows with the number of them. */
export function distinct<T>(
  of: Getter<NoInfer<T>, Scalar | Missing>,
  options: Where<NoInfer<T>> = {},
): Aggregator<T, number> {
  checkNoMore(
    'distinct',
    isAccessor(options) ? [options] : [],
    'Give it one field, or a function that joins several into a string.',
  );
  checkOptions('distinct', options, ['where']);
  const member = {
    label: 'distinct',
    of: checkAccessor('The argument of distinct', of),
    isExact: true,
    accepts: (value: unknown) => (typeof value === 'string' ? value.length <= MAX_MEMBER_CHARACTERS : isScalar(value)),
    wanted: `a number, bigint, boolean or string of up to ${MAX_MEMBER_CHARACTERS} characters`,
  };
  return counting(
    'distinct',
    member,
    options,
    () => new Set<Scalar>(),
    (a, b) => {
      for (const value of b) a.add(value);
      return a;
    },
  );
}

/** The exact number of different ids, in a Roaring bitmap. Ids are unsigned, of 32 bits unless `bits` says 64. */
export function bitmapDistinct<T>(
  of: Getter<NoInfer<T>, number | Missing>,
  options?: { bits?: 32 } & Where<NoInfer<T>>,
): Aggregator<T, number>;
export function bitmapDistinct<T>(
  of: Getter<NoInfer<T>, number | bigint | Missing>,
  options: { bits: 64 } & Where<NoInfer<T>>,
): Aggregator<T, number>;
export function bitmapDistinct<T>(given: unknown, options: { bits?: 32 | 64 } & Where<T> = {}): Aggregator<T, number> {
  checkOptions('bitmapDistinct', options, ['bits', 'where']);
  const bits = checkChoice('`bits`', options.bits, [32, 64]);
  const common = {
    label: `bitmap of ${bits} bits`,
    of: checkAccessor('The argument of bitmapDistinct', given),
    isExact: false,
  };
  if (bits === 32) {
    const accepts = (id: unknown): boolean => typeof id === 'number' && id >>> 0 === id;
    const wanted = 'a whole number from 0 to 2^32 - 1 (larger ids need `bits: 64`)';
    return counting(
      'bitmapDistinct',
      { ...common, accepts, wanted },
      options,
      () => new Bitmap(),
      (a, b) => a.merge(b),
    );
  }
  const accepts = (id: unknown): boolean =>
    typeof id === 'bigint' ? BigInt.asUintN(64, id) === id : Number.isSafeInteger(id) && (id as number) >= 0;
  const wanted = 'a whole number from 0 to 2^53 - 1, or a bigint from 0 to 2^64 - 1';
  return counting(
    'bitmapDistinct',
    { ...common, accepts, wanted },
    options,
    () => new Bitmap64(),
    (a, b) => a.merge(b),
  );
}

/** About the number of different values, by HyperLogLog. `error` is the standard error: 0.01 by default, in 12 KB. */
export function approxDistinct<T>(
  of: Getter<NoInfer<T>, Scalar | Missing>,
  options: { error?: number } & Where<NoInfer<T>> = {},
): Aggregator<T, number> {
  checkOptions('approxDistinct', options, ['error', 'where']);
  const { where, ...sketch } = options;
  const init = (): HyperLogLog => new HyperLogLog(sketch);
  const member = {
    label: `HyperLogLog at ${init().error.toPrecision(3)}`,
    of: checkAccessor('The argument of approxDistinct', of),
    isExact: false,
    accepts: isScalar,
    wanted: 'a string, number, bigint or boolean',
  };
  return counting('approxDistinct', member, options, init, (a, b) => a.merge(b));
}
