/** The aggregators that describe how values are spread. They take bigints and decimals as the nearest numbers. */

import { checkChoice } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { approxPercentileFold, type Fractions, percentileFold } from '../../operators/shared/folds/percentiles.js';
import { checkAccessor } from '../check.js';
import { type Aggregator, aggregator, type Measure, type Where } from './aggregators.js';

const DEFAULT_ERROR = 0.01;
const LEAST_ERROR = 0.0001;

export interface VarianceOptions<T> extends Where<T> {
  /** Divides by the number of values. The default is the estimate from a sample, which divides by one less. */
  population?: boolean;
}

export interface ApproxPercentileOptions<T> extends Where<T> {
  /** The most by which a value may be off, as a share of itself: 0.01 by default. */
  error?: number;
}

/** One number for one fraction, and a list for a list. */
type AtFractions<F> = F extends readonly number[] ? { -readonly [I in keyof F]: number } : number;

function moments<T>(
  kind: 'variance' | 'stddev',
  of: unknown,
  options: VarianceOptions<never> | undefined,
): Aggregator<T, number | null> {
  const isOfPopulation = checkChoice('`population`', options?.population, [false, true]);
  return aggregator(kind, { kind, of: checkAccessor(`The argument of ${kind}`, of), isOfPopulation }, options, [
    'population',
  ]);
}

/** The variance. That of a sample is null for fewer than two values. */
export function variance<T>(
  of: Measure<NoInfer<T>>,
  options?: VarianceOptions<NoInfer<T>>,
): Aggregator<T, number | null> {
  return moments('variance', of, options);
}

/** The standard deviation: the root of the `variance`. */
export function stddev<T>(
  of: Measure<NoInfer<T>>,
  options?: VarianceOptions<NoInfer<T>>,
): Aggregator<T, number | null> {
  return moments('stddev', of, options);
}

/** The exact percentile at a fraction such as 0.95, or at each of a list of them. It keeps every value. */
export function percentile<T, const F extends Fractions>(
  of: Measure<NoInfer<T>, never>,
  at: F,
): Aggregator<T, AtFractions<F>>;
export function percentile<T, const F extends Fractions>(
  of: Measure<NoInfer<T>>,
  at: F,
  options?: Where<NoInfer<T>>,
): Aggregator<T, AtFractions<F> | null>;
export function percentile(of: unknown, at: unknown, options?: Where<never>): Aggregator<unknown, unknown> {
  const spec = percentileFold(checkAccessor('The first argument of percentile', of), checkFractions(at));
  return aggregator('percentile', spec, options);
}

/** As `percentile`, within a relative `error`, from a sketch whose size follows the range of the values and not their number. */
export function approxPercentile<T, const F extends Fractions>(
  of: Measure<NoInfer<T>, never>,
  at: F,
  options?: { error?: number; where?: undefined },
): Aggregator<T, AtFractions<F>>;
export function approxPercentile<T, const F extends Fractions>(
  of: Measure<NoInfer<T>>,
  at: F,
  options?: ApproxPercentileOptions<NoInfer<T>>,
): Aggregator<T, AtFractions<F> | null>;
export function approxPercentile(
  of: unknown,
  at: unknown,
  options?: ApproxPercentileOptions<never>,
): Aggregator<unknown, unknown> {
  const error = options?.error ?? DEFAULT_ERROR;
  if (typeof error !== 'number' || !(error >= LEAST_ERROR && error <= 0.5)) {
    throw new MillraceError(`\`error\` is ${show(error)}. Give it a share from ${LEAST_ERROR} to 0.5, such as 0.01.`);
  }
  const spec = approxPercentileFold(
    checkAccessor('The first argument of approxPercentile', of),
    checkFractions(at),
    error,
  );
  return aggregator('approxPercentile', spec, options, ['error']);
}

function checkFractions(at: unknown): Fractions {
  const fractions: unknown[] = Array.isArray(at) ? [...at] : [at];
  if (fractions.length > 0 && fractions.every((each) => typeof each === 'number' && each >= 0 && each <= 1)) {
    return Array.isArray(at) ? (fractions as number[]) : (at as number);
  }
  throw new MillraceError(
    `A percentile is asked for at ${show(at)}. Give a fraction from 0 to 1, such as 0.95, or a list of them.`,
  );
}
