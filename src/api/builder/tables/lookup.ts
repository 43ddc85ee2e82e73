import { checkFunction, checkOptions } from '../../../base/check.js';
import { MillraceError, show } from '../../../base/errors.js';
import type { TableLink } from '../../../contracts/internal/external-table.js';
import { EXTERNAL_LOOKUP, type ExternalLookupStep } from '../../../operators/external-lookup/descriptor.js';
import { LOOKUP, type LookupStep } from '../../../operators/lookup/descriptor.js';
import type { TableStep } from '../../../operators/table/step.js';
import { hasTime, RIGHT, timeOriginsOf } from '../../../plan/logical.js';
import { checkAccessor, checkOrder, checkTimed } from '../../check.js';
import type { Inputs } from '../keyed.js';

export function lookupStep(
  base: Inputs & { readonly id: string },
  table: TableStep,
  fn: unknown,
  options: { order?: unknown },
): LookupStep {
  checkOptions('lookup', options, ['order']);
  const problem = misfitOf(base.key, table);
  if (problem !== undefined) {
    throw new MillraceError(
      `The key ${show(base.key)} does not fit the table ${show(table.id)}, whose key is ${show(table.key)}. ${problem}`,
    );
  }
  const step: LookupStep = {
    kind: 'keyed',
    type: LOOKUP,
    ...base,
    table: table.id,
    spreadBy: table.spreadBy,
    order: checkOrder(options.order),
    fn: checkFunction('The function', fn),
  };
  if (step.order === 'arrival') return step;
  checkTimed("`order: 'event'`", step);
  if (!timeOriginsOf(table).every(hasTime)) return step;
  return {
    ...step,
    inputs: [...step.inputs, { from: table, through: [], side: RIGHT, isTimeOnly: true, looksBack: true }],
  };
}

export function externalLookupStep(
  base: Inputs & { readonly id: string },
  table: TableLink,
  fn: unknown,
  options: { after?: unknown },
): ExternalLookupStep {
  checkOptions('A lookup in a Paimon table', options, ['after']);
  return {
    kind: 'keyed',
    type: EXTERNAL_LOOKUP,
    ...base,
    table: table.lookupBy(base.key),
    after: options.after === undefined ? undefined : checkAccessor('`after`', options.after),
    fn: checkFunction('The function', fn),
  };
}

function misfitOf(key: readonly string[], { key: tableKey, spreadBy }: TableStep): string | undefined {
  if (key.length > tableKey.length) return "Give keyBy the table's fields, or the leading ones.";
  const misplaced = key.find((field, i) => tableKey.includes(field) && tableKey[i] !== field);
  if (misplaced !== undefined) {
    return (
      `Fields are matched in order, and ${show(misplaced)} is in another place. Key the table with the fields of ` +
      "the lookup first or, if this is meant, rename the stream's field with map."
    );
  }
  if (key.length >= spreadBy) return undefined;
  return `Its rows are spread by the first ${spreadBy} fields, so a lookup needs those. Add them, or lower \`spreadBy\`.`;
}
