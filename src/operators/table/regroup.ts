import { generate, property, quote } from '../../base/generate.js';
import { isScalar } from '../../data/stored/key.js';
import type { Regrouping, TableChange } from './step.js';

type Row = Record<string, unknown> | undefined;

/**
 * Turns a table's change into records for its groups. A row that stays in its group gives one record, so that no reader
 * sees the group without it. An old row without a valid group key was in no group.
 */
export function regrouperOf(key: readonly string[]): (change: unknown) => Regrouping[] {
  const fields = key.map((field) => `${property(field)}: (after ?? before)[${quote(field)}]`);
  const regrouping = generate<(before: Row, after: Row, isStored: boolean) => Regrouping>(
    {},
    `return (before, after, isStored) => ({ ${fields.join(', ')}, '#before': before, '#after': after, '#isStored': isStored });`,
  );
  return (change) => {
    const {
      before: old,
      after,
      '#isStored': isStored = false,
    } = change as TableChange & Record<'before' | 'after', Row>;
    const before = old && key.every((field) => isScalar(old[field])) ? old : undefined;
    if (before === undefined && after === undefined) return [];
    const moves = before && after && key.some((field) => before[field] !== after[field]);
    return moves
      ? [regrouping(before, undefined, false), regrouping(undefined, after, false)]
      : [regrouping(before, after, isStored)];
  };
}
