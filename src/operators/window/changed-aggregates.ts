/** Resuming a window whose aggregates have been added to, removed, reordered or migrated. */

import type { Descriptor } from '../../plan/descriptor.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { NamedAggregate } from '../../plan/stored/schema.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { AggregateChange } from '../shared/aggregate-change.js';
import { namedAggregates } from '../shared/aggregates.js';
import { type Accumulator, type Aggregation, compileAggregation } from '../shared/aggregation.js';
import type { LiveWindow } from './contents.js';
import type { WindowSchema } from './schema.js';
import { columnsOf, type WindowStep } from './step.js';

/** Returns undefined if the stored aggregates need no change. */
export function aggregateChangeOf(aggregation: Aggregation, context: OperatorContext): AggregateChange | undefined {
  return AggregateChange.of(aggregation, context, context.stored?.part !== undefined);
}

/** Makes the restore convert the accumulators in a table's objects. `converted` gives an object's new form. */
export function convertAccumulators(
  step: WindowStep,
  context: OperatorContext,
  { slot }: StateTable,
  converted: (object: unknown, convert: (accumulator: Accumulator) => Accumulator) => unknown,
): void {
  const change = aggregateChangeOf(compileAggregation(step.key, columnsOf(step)), context);
  // A window with an evictor keeps its records.
  if (change === undefined || step.evictor !== undefined) return;
  context.state.convert(slot, {
    adjust(table, row) {
      if (table.hasObject(row))
        table.setObject(
          row,
          converted(table.objectOf(row), (each) => change.convertAccumulator(each)),
        );
    },
  });
}

/** The same for a table whose objects are lists of `LiveWindow`s. */
export function convertWindows(step: WindowStep, context: OperatorContext, table: StateTable): void {
  convertAccumulators(step, context, table, (windows, convert) =>
    (windows as LiveWindow[]).map((window) => ({ ...window, contents: window.contents && convert(window.contents) })),
  );
}

/** The members of a `distinct` are either in steps of their own or in the window's rows, and cannot move between the two. */
export function misfitWith(stored: WindowSchema, step: WindowStep): ReturnType<NonNullable<Descriptor['misfitWith']>> {
  const { window } = step.partOf ?? step;
  const distinctsOf = (all: readonly NamedAggregate[]): string[] =>
    all.flatMap(([name, kind]) => (kind === 'distinct' ? [name] : []));
  const [before, now] = [distinctsOf(stored.aggregates!), distinctsOf(namedAggregates(columnsOf(step.partOf ?? step)))];
  const [wasSplit, isSplit] = [stored.part !== undefined, step.partOf !== undefined];
  const remedy = 'Put the change in a step of its own';
  if (window.kind === 'sliding' && (wasSplit !== isSplit || (isSplit && before[0] !== now[0]))) {
    return { problem: "a sliding window's first `distinct` decides how it is stored, and that has changed", remedy };
  }
  if (wasSplit === isSplit || !now.some((name) => before.includes(name))) return undefined;
  return {
    problem: 'a `top` or `fold` beside a `distinct` decides how its members are stored, and that has changed',
    remedy,
  };
}
