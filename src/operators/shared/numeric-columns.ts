/**
 * The aggregates that are numeric columns of a row, as fragments of code. The columns are a stored format.
 *
 * A sum of no values is -0, which changes nothing that it is added to, and which no sum of lifted values can be. The
 * lowest or highest of no values is NaN. So neither needs a column that counts its values.
 */

import type { NumericSpec } from './aggregates.js';

export interface NumericColumns {
  /** The columns of no records. */
  readonly empty: readonly string[];
  /** The columns of one value. */
  lift(value: string): readonly string[];
  /** The columns of `a` and `b` together. */
  merge(a: readonly string[], b: readonly string[]): readonly string[];
  result(columns: readonly string[], spec: NumericSpec): string;
  /** True if bigints and decimals are kept exact (`extras.ts`). Otherwise they are rounded to numbers. */
  readonly keepsExact?: boolean;
}

const added: NumericColumns['merge'] = (a, b) => a.map((own, i) => `${own} + ${b[i]}`);

function extreme(keeps: '<=' | '>='): NumericColumns {
  return {
    empty: ['NaN'],
    lift: (value) => [value],
    merge: ([a], [b]) => [`${a} ${keeps} ${b} || ${b} !== ${b} ? ${a} : ${b}`],
    result: ([own]) => `${own} !== ${own} ? null : ${own}`,
    keepsExact: true,
  };
}

/** The count, the mean, and the sum of squared distances from it, which merge without cancellation (Chan et al., 1979). */
function moments(finish: string): NumericColumns {
  return {
    empty: ['0', '0', '0'],
    lift: (value) => ['1', value, `${value} - ${value}`],
    merge([n, mean, squares], [m, other, otherSquares]) {
      const share = `(${m} / (${n} + ${m} || 1))`;
      return [
        `${n} + ${m}`,
        `${mean} + (${other} - ${mean}) * ${share}`,
        `${squares} + ${otherSquares} + ${n} * ${share} * (${other} - ${mean}) * (${other} - ${mean})`,
      ];
    },
    result([n, , squares], spec) {
      const lost = Number(!('isOfPopulation' in spec && spec.isOfPopulation));
      return `${n} > ${lost} ? ${finish}(${squares} / (${n} - ${lost})) : null`;
    },
  };
}

export const NUMERIC_COLUMNS: Readonly<Record<NumericSpec['kind'], NumericColumns>> = {
  count: { empty: ['0'], lift: () => ['1'], merge: added, result: ([count]) => count! },
  tally: { empty: ['0'], lift: (value) => [value], merge: added, result: ([count]) => count! },
  sum: {
    empty: ['-0'],
    lift: (value) => [`${value} + 0`],
    merge: added,
    result: ([sum]) => `Object.is(${sum}, -0) ? null : ${sum}`,
    keepsExact: true,
  },
  min: extreme('<='),
  max: extreme('>='),
  mean: {
    empty: ['0', '0'],
    lift: (value) => [value, '1'],
    merge: added,
    result: ([sum, count]) => `${count} === 0 ? null : ${sum} / ${count}`,
  },
  variance: moments(''),
  stddev: moments('Math.sqrt'),
};

/** Returns the columns of an aggregate whose kind is as a schema has it, or undefined if it is a fold. */
export function numericColumnsOf(kind: string, keepsMembers: boolean): NumericColumns | undefined {
  if (kind === 'distinct') return keepsMembers ? NUMERIC_COLUMNS.count : undefined;
  return Object.hasOwn(NUMERIC_COLUMNS, kind) ? NUMERIC_COLUMNS[kind as NumericSpec['kind']] : undefined;
}
