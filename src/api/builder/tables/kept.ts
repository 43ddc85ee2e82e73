/** The option `keptIn` of a table. `plan/kept.ts` has what follows from it. */

import { MillraceError, show } from '../../../base/errors.js';
import { tableLinkOf } from '../../../contracts/internal/external-table.js';
import { isTable } from '../../../operators/table/descriptor.js';
import { columnsOf, keptTableOf, type TableStep } from '../../../operators/table/step.js';
import type { LogicalStep } from '../../../plan/logical.js';

const KEPT_AGGREGATES = ['count', 'sum', 'min', 'max'];

/** Returns the table with its link, or as it is if the option is not given. */
export function withKeptIn(table: TableStep, { keptIn: handle }: { keptIn?: unknown }): TableStep {
  if (handle === undefined) return table;
  const link = tableLinkOf(handle);
  if (link === undefined) throw new MillraceError(`\`keptIn\` is ${show(handle)}. Give it what paimon() returns.`);
  const [name] = Object.entries(columnsOf(table)).find(([, { kind }]) => !KEPT_AGGREGATES.includes(kind)) ?? [];
  if (name !== undefined) {
    throw new MillraceError(
      `The aggregate ${show(name)} could not go on from its result alone, and that is all that \`keptIn\` keeps. ` +
        'Use count, sum, min or max: a mean is a sum over a count.',
    );
  }
  const step = { ...table, keptIn: link };
  link.checkKeeps(keptTableOf(step)!);
  return step;
}

/** A kept table's rows leave the job, as a sink's records do. */
export function isKeptTable(step: LogicalStep): boolean {
  return isTable(step) && keptTableOf(step) !== undefined;
}
