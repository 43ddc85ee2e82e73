/** Checks which tables may have the option `keptIn`. */

import { MillraceError, show } from '../../base/errors.js';
import { tableLinkOf } from '../../contracts/internal/external-table.js';
import { columnsOf, keptTableOf, type TableStep } from '../../operators/table/step.js';

const KEPT_AGGREGATES = ['count', 'sum', 'min', 'max'];

export function keptIn(table: TableStep, handle: unknown): TableStep {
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
