/** The folds that keep the values of the lowest or highest rank. A value is a record, or one of its fields. */

import { compareNumerics } from '../../../data/decimal.js';
import { compareValues } from '../../../data/order.js';
import type { Accessor } from '../../../plan/logical.js';
import type { FoldSpec, Ranked, SortedSpec } from '../aggregates.js';
import { builtInFold } from './built-in.js';

/** Up to here an insertion sort beats the built-in one, which allocates. */
const FEW_RANKED = 16;

/** `sign` is 1 for the lowest rank first, and -1 for the highest. */
function inGroup(sign: 1 | -1, reach: number, result: (values: unknown[]) => unknown): SortedSpec {
  return {
    rankOf: (entry) => sign * Number((entry as Ranked)[0]),
    compare: (a, b) =>
      sign * compareRanks(a as Ranked, b as Ranked) || compareValues((a as Ranked)[1], (b as Ranked)[1]),
    reach,
    result: (slice) => result((slice(0, reach) as Ranked[]).map((entry) => entry[1])),
  };
}

function compareRanks(a: Ranked, b: Ranked): number {
  const x = a[0];
  const y = b[0];
  return typeof x === 'number' && typeof y === 'number' ? (x < y ? -1 : x > y ? 1 : 0) : compareNumerics(x, y);
}

export function topFold(size: number, by: Accessor): FoldSpec {
  // Once there are `size`, those are in order. Later ones wait behind them, and are sorted in a few at a time.
  const most = size + (size >> 2);
  const sorted = (ranked: Ranked[]): Ranked[] => {
    if (ranked.length > FEW_RANKED) ranked.sort((a, b) => compareRanks(b, a));
    else sortFew(ranked);
    while (ranked.length > size) ranked.pop();
    return ranked;
  };
  const add = (ranked: Ranked[], entry: Ranked): Ranked[] => {
    if (ranked.length >= size && compareRanks(entry, ranked[size - 1]!) <= 0) return ranked;
    return ranked.push(entry) === size || ranked.length > most ? sorted(ranked) : ranked;
  };
  return builtInFold({
    ranking: { size, by },
    retains: { count: size, sign: -1, prefersLater: false },
    sorted: inGroup(-1, size, (records) => records),
    init: () => [],
    add,
    merge: (a: Ranked[], b: Ranked[]) => b.reduce(add, a),
    result: (ranked: Ranked[]) => sorted(ranked.slice()).map((entry) => entry[1]),
  });
}

function sortFew(ranked: Ranked[]): void {
  for (let i = 1; i < ranked.length; i++) {
    const entry = ranked[i]!;
    let at = i;
    for (; at > 0 && compareRanks(ranked[at - 1]!, entry) < 0; at--) ranked[at] = ranked[at - 1]!;
    ranked[at] = entry;
  }
}

export type PickKind = 'first' | 'last' | 'minBy' | 'maxBy';

/** Of two values of equal rank, `last` keeps the later to come, and the others keep the earlier. */
export function pickFold(label: PickKind, of: Accessor | undefined, by: Accessor | undefined): FoldSpec {
  const sign = label === 'first' || label === 'minBy' ? 1 : -1;
  const keepsBelow = label === 'last' ? 0 : 1;
  const pick = (held: Ranked | null, entry: Ranked | null): Ranked | null =>
    entry === null || (held !== null && sign * compareRanks(held, entry) < keepsBelow) ? held : entry;
  return builtInFold({
    member: { label, of, rank: { by }, isExact: false, accepts: () => true, wanted: 'a value' },
    retains: { count: 1, sign, prefersLater: label === 'last' },
    sorted: inGroup(sign, 1, (values) => values[0] ?? null),
    init: () => null,
    add: pick,
    merge: pick,
    result: (held: Ranked | null) => held?.[1] ?? null,
  });
}
