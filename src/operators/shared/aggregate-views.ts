/** Reads stored aggregates without the job's code. */

import { arrayIn, Opaque, type View } from '../../plan/state-view.js';
import type { NamedAggregate } from '../../plan/stored/schema.js';
import type { AggregatorSpec } from './aggregates.js';
import { compileAggregation } from './aggregation.js';
import { numericColumnsOf } from './numeric-columns.js';

export interface AggregateReader {
  readonly width: number;
  readonly folds: number;
  /** Returns the aggregates by name. A `fold` shows its accumulator, since its `result` is the job's code. */
  read(numbers: readonly unknown[], folded: unknown): Record<string, unknown>;
}

const COUNTER = /^(?:distinct|bitmap|HyperLogLog)/;
const FINAL = { start: 0, end: 0, final: true };

/** The reader is compiled in the same way as the step's own aggregates, so the two agree on the columns. */
export function aggregateReader(aggregates: readonly NamedAggregate[], distinct: 'column' | 'fold'): AggregateReader {
  const specs = aggregates.map(([name, stored]) => {
    const kind = stored === 'distinct' && distinct === 'column' ? 'count' : stored;
    if (numericColumnsOf(kind, false)) return [name, { kind, of: name } as AggregatorSpec];
    return [name, { kind: 'fold', result: COUNTER.test(kind) ? sizeOf : (accumulator: unknown) => accumulator }];
  });
  const { width, folds, result } = compileAggregation([], Object.fromEntries(specs), { isWindowless: true });
  return {
    width,
    folds: folds.length,
    read(numbers, folded) {
      const accumulators = folded instanceof Opaque ? folds.map(() => folded) : arrayIn(folded ?? []);
      if (accumulators.length < folds.length) throw new TypeError('Other folds were expected.');
      return result([], FINAL, numbers, 0, accumulators) as Record<string, unknown>;
    },
  };
}

/** Reads an `Accumulator`, which has the columns and then the folds in one array. */
export function readAccumulator({ width, read }: AggregateReader, accumulator: unknown): Record<string, unknown> {
  return read(arrayIn(accumulator), arrayIn(accumulator).slice(width));
}

function sizeOf(counter: unknown): unknown {
  if (counter instanceof Set) return counter.size;
  return (counter instanceof Opaque ? counter.shown.size : undefined) ?? counter;
}

/** Builds the view of a `MemberSets` if `width` is 0, or of a `MemberCounts` if it is 1. */
export function membersView(name: string, state: string, width: 0 | 1): View {
  return {
    slot: `#members of ${name}`,
    state,
    width,
    read: ({ extra, columns: [rows] }) => [
      { part: rows === undefined || rows === 1 ? 'member' : `member, in ${rows} rows`, value: extra[0] },
    ],
  };
}
