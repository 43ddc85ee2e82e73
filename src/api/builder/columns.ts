import { MillraceError, show } from '../../core/errors.js';
import type { Columns } from '../../core/plan.js';
import { AGGREGATOR_KINDS } from '../aggregators.js';
import { checkKind } from '../check.js';

export function checkColumns(columns: object): Columns {
  if (typeof columns !== 'object' || columns === null || typeof (columns as { kind?: unknown }).kind === 'string') {
    throw new MillraceError(`The aggregates are ${show(columns)}. Name each one: { orders: count() }.`);
  }
  for (const [name, column] of Object.entries(columns)) {
    checkKind(`The aggregate ${show(name)}`, column, AGGREGATOR_KINDS, "one such as count() or sum('cents')");
  }
  return { ...columns };
}

/** The first name that a record would have twice. */
export function clashIn(names: readonly string[]): string | undefined {
  return names.find((name, i) => names.indexOf(name) < i);
}
