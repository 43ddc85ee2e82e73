/** What only some rows of aggregates have. It follows the folds' accumulators in a row's object, and is a stored format. */

import { compareNumerics, type Exact, exactSum, type Numeric } from '../../data/decimal.js';
import type { AggregatorSpec } from './aggregates.js';

/** By the aggregate's number: the sum, lowest or highest of the values that were bigints or decimals. */
export type Exacts = (Exact | null)[];

export interface Extras {
  exacts: Exacts | null;
  /** The aggregates that were added to the job after the row had begun. */
  partial: readonly string[] | null;
}

type Named = readonly (readonly [name: string, spec: AggregatorSpec])[];

/** Returns the extras at `at`, which it makes if need be. */
export function extrasAt(target: unknown[], at: number): Extras {
  target[at] ??= { exacts: null, partial: null } satisfies Extras;
  return target[at] as Extras;
}

export function exactsOf(extras: Extras, named: Named): Exacts {
  extras.exacts ??= named.map(() => null);
  return extras.exacts;
}

export function mergeExacts(named: Named, extras: Extras, other: Exacts): void {
  const exacts = exactsOf(extras, named);
  for (let i = 0; i < other.length; i++) {
    if (other[i] !== null) exacts[i] = merged(named[i]![1].kind, exacts[i]!, other[i]!) as Exact;
  }
}

export function mergeExtras(named: Named, extras: Extras, { exacts, partial }: Extras): void {
  if (exacts !== null) mergeExacts(named, extras, exacts);
  if (partial !== null) extras.partial = [...new Set([...(extras.partial ?? []), ...partial])];
}

/** Completes a result row that has been made of the numeric columns and the folds. */
export function withExtras(named: Named, row: Record<string, unknown>, { exacts, partial }: Extras): unknown {
  for (const [i, [name, { kind }]] of named.entries()) {
    if (exacts !== null && exacts[i] !== null) row[name] = merged(kind, row[name] as number | null, exacts[i]!);
  }
  if (partial !== null) row._partial = named.flatMap(([name]) => (partial.includes(name) ? [name] : []));
  return row;
}

function merged(kind: string, a: Numeric | null, b: Exact): Numeric {
  // A sum of one decimal is spelt as any other sum would be.
  if (kind === 'sum') return typeof a === 'number' && !Number.isFinite(a) ? a : exactSum(a ?? 0n, b);
  return a !== null && compareNumerics(a, b) * (kind === 'min' ? 1 : -1) <= 0 ? a : b;
}
