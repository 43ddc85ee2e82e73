import type { OperatorContext } from '../../plan/operator.js';
import { type Columns, foldVersions } from './aggregates.js';
import type { Accumulator } from './aggregation.js';

/** What migrates an array that ends with the accumulators of the named folds, in place, if any of them needs it. */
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
 * Has the restart migrate the accumulators of the step's folds. `accumulatorsIn` finds the arrays that end with those
 * in the object of a row of one of the `slots`.
 */
export function migrateFolds(
  columns: Columns,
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
        for (const accumulator of accumulatorsIn(table.objectOf(row))) if (accumulator) migrate(accumulator);
        table.setObject(row, table.objectOf(row));
      },
    });
  }
}
