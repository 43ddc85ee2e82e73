/** A variance in a group. Rounded sums would keep the errors of rows that have gone, so its sums are exact. */

import { decimalText, minus, type Numeric, plus, type Scaled, scaledOf, times } from '../../../data/decimal.js';
import type { Accessor } from '../../../plan/logical.js';
import type { FoldSpec, NumericSpec } from '../aggregates.js';
import { builtInFold, finiteMember } from './built-in.js';

type Sums = [count: number, sum: Scaled, squares: Scaled];

const ZERO: Scaled = { units: 0n, scale: 0 };

export function exactVarianceFold({
  kind,
  of,
  isOfPopulation,
  where,
}: Extract<NumericSpec, { isOfPopulation?: boolean }> & { readonly of: Accessor }): FoldSpec {
  const moved = ([count, sum, squares]: Sums, value: unknown, sign: 1 | -1): Sums => {
    const [term, move] = [scaledOf(value as Numeric), sign > 0 ? plus : minus];
    return [count + sign, move(sum, term), move(squares, times(term, term))];
  };
  return builtInFold({
    member: finiteMember(`exact ${kind}`, of),
    where,
    init: (): Sums => [0, ZERO, ZERO],
    add: (sums: Sums, value) => moved(sums, value, 1),
    retract: (sums: Sums, value) => moved(sums, value, -1),
    merge: (a: Sums, b: Sums): Sums => [a[0] + b[0], plus(a[1], b[1]), plus(a[2], b[2])],
    result([count, sum, squares]: Sums) {
      const freedom = count - Number(!isOfPopulation);
      if (freedom <= 0) return null;
      const variance = Number(decimalText(minus(times(scaledOf(count), squares), times(sum, sum)))) / count / freedom;
      return kind === 'stddev' ? Math.sqrt(variance) : variance;
    },
  });
}
