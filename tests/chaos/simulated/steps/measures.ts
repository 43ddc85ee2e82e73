/** Aggregates over nulls, filters and exact values, whose results are the same in any order of the records. */
import { approxPercentile, count, first, last, max, mean, min, percentile, sum } from 'millrace';

interface Valued {
  readonly value: number;
}

const where = ({ value }: Valued): boolean => value % 3 === 0;
const sparse = ({ value }: Valued): number | null => (value % 2 === 0 ? null : value % 41);
const money = ({ value }: Valued): string | undefined => (value % 5 < 2 ? undefined : `${value % 900}.${value % 7}5`);
const huge = ({ value }: Valued): bigint => BigInt(value) << 40n;

/** These are numeric columns, so they leave a window its combiner. */
export const EXACT_MEASURES = {
  some: count<Valued>({ where }),
  sparse: sum<Valued, typeof sparse>(sparse),
  money: sum<Valued, typeof money>(money),
  huge: sum<Valued, typeof huge>(huge, { where }),
  cheapest: min<Valued, typeof money>(money),
  hugest: max<Valued, typeof huge>(huge),
  usual: mean<Valued>(sparse),
};

/** Records of equal rank give equal values. */
export const RANKED_MEASURES = {
  quartiles: percentile<Valued, number[]>(sparse, [0.25, 0.5, 0.75]),
  nearMedian: approxPercentile<Valued, number>('value', 0.5, { where }),
  opening: first<Valued, typeof money>(money, { by: 'value' }),
  closing: last<Valued, typeof sparse>(sparse, { by: huge, where }),
};
