import { columnsOf, type WindowStep } from '../../core/plan.js';
import { upgradeOf } from '../../core/versions.js';
import type { Accumulator } from '../aggregation.js';
import type { OperatorContext } from '../operator.js';

/**
 * Has the restart migrate the accumulators of the step's folds. `accumulatorsIn` finds the arrays that end with those
 * in the object of a row of one of the `slots`.
 */
export function migrateFolds(
  step: WindowStep,
  { state, storedVersions }: OperatorContext,
  slots: readonly number[],
  accumulatorsIn: (object: unknown) => (Accumulator | undefined)[] = (object) => [object as Accumulator],
): void {
  const upgrades = Object.entries(columnsOf(step)).flatMap(([name, { kind }]) =>
    kind === 'fold' ? [upgradeOf(step, name, storedVersions)] : [],
  );
  if (!upgrades.some(Boolean)) return;
  const migrate = (accumulator: Accumulator): void => {
    for (const [i, upgrade] of upgrades.entries()) {
      const at = accumulator.length - upgrades.length + i;
      if (upgrade !== undefined) accumulator[at] = upgrade(accumulator[at]);
    }
  };
  for (const slot of slots) {
    state.convert(slot, {
      adjust(table, row) {
        if (!table.hasObject(row)) return;
        for (const accumulator of accumulatorsIn(table.objectOf(row))) if (accumulator) migrate(accumulator);
        table.setObject(row, table.objectOf(row));
      },
    });
  }
}
