/** A table of aggregates whose readers do not need each change takes partial aggregates, as a window does. */

import type { Partitioning } from '../../plan/descriptor.js';
import { originsOf, type Route } from '../../plan/logical.js';
import { takeOnlyNumbers } from '../shared/aggregates.js';
import { Combiner } from '../window/aligned/combiner.js';
import { FINAL_OUTPUT } from './final-rows.js';
import type { TableStep } from './step.js';

/** One pane, which only the end of the input closes. A barrier or a full combiner sends it earlier. */
const ALL_TIME = {
  panes: { strideMs: Infinity, startOf: () => 0, endOf: () => Infinity },
  firstClosing: () => Number.NaN,
};

/** Stands for the records that the entry at `at` has combined. */
export class PartialAggregate {
  at = 0;

  constructor(readonly runs: Int32Array) {}
}

/** The host reads its own pushes in any table, so those are never held back. */
export function combinerOf(step: TableStep, readers: readonly { route: Route }[]): Partitioning['combiner'] {
  const { merge, order, ttl, keptIn, mergesChanges } = step;
  if (merge.kind !== 'aggregate' || order !== 'arrival' || ttl !== undefined || keptIn !== undefined) return undefined;
  const givesOnlyFinalRows = readers.length > 0 && readers.every(({ route }) => route.output === FINAL_OUTPUT);
  const isPushed = [...originsOf(step)].some((origin) => origin.kind === 'source' && origin.isInput);
  if (!(mergesChanges || givesOnlyFinalRows) || isPushed || !takeOnlyNumbers(merge.columns)) return undefined;
  return (options) => new Combiner(merge.columns, ALL_TIME, options);
}
