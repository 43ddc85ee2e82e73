import type { OperatorContext } from '../../plan/operator.js';
import { type AggregateSpecs, foldVersions } from './aggregates.js';
import type { Accumulator } from './aggregation.js';

/** Returns a function that migrates in place the named folds at the end of an array, if any of them needs it. */
export function foldMigration(
  { upgradeOf }: OperatorContext,
  names: readonly string[],
): ((accumulator: Accumulator) => Accumulator) | undefined {
  const upgrades = names.map(upgradeOf);
  if (!upgrades.some(Boolean)) return undefined;
  return (accumulator) => {
    for (const [i, upgrade] of upgrades.entries()) {
      const at = accumulator.length - upgrades.length + i;
      if (upgrade !== undefined) accumulator[at] = upgrade(accumulator[at]);
    }
    return accumulator;
  };
}

/**
 * Makes the restore migrate the accumulators of the step's folds. Given the object of a row in one of the `slots`,
 * `accumulatorsIn` returns the arrays that end with those accumulators.
 */
export function migrateFolds(
  columns: AggregateSpecs,
  context: OperatorContext,
  slots: readonly number[],
  accumulatorsIn: (object: unknown) => (Accumulator | undefined)[] = (object) => [object as Accumulator],
): void {
  const migrate = foldMigration(context, [...foldVersions(columns).keys()]);
  if (migrate === undefined) return;
  for (const slot of slots) {
    context.state.convert(slot, {
      adjust(table, row) {
        if (!table.hasObject(row)) return;
        const object = table.objectOf(row);
        for (const accumulator of accumulatorsIn(object)) if (accumulator) migrate(accumulator);
        table.setObject(row, object);
      },
    });
  }
}
