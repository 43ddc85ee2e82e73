import { MillraceError, show } from '../../base/errors.js';
import { PARTIAL } from '../../formats/cells/row-fields.js';
import type { AggregateSpecs } from '../../operators/shared/aggregates.js';
import { AGGREGATOR_KINDS } from '../aggregates/aggregators.js';
import { checkKind, checkNamed } from '../check.js';

export function checkColumns(columns: object): AggregateSpecs {
  checkNamed('The aggregates are', columns, '{ orders: count() }');
  for (const [name, column] of Object.entries(columns)) {
    if (name === PARTIAL)
      throw new MillraceError(
        `An aggregate cannot be named ${PARTIAL}, which is a field of Millrace's own. Rename it.`,
      );
    checkKind(`The aggregate ${show(name)}`, column, AGGREGATOR_KINDS, "one such as count() or sum('cents')");
  }
  return { ...columns };
}

/** Returns the first name that appears twice. */
export function clashIn(names: readonly string[]): string | undefined {
  return names.find((name, i) => names.indexOf(name) < i);
}
