import type { StateTable } from './state-table.js';

/** Compaction costs about half as much again as writing a change, so beyond this share, writing all is cheaper. */
const CHANGED_SHARE = 2 / 3;

/** Whether a checkpoint should write all rows, which makes the earlier segments obsolete and saves compacting them. */
export function isWorthWholeCapture(tables: readonly StateTable[]): boolean {
  if (tables.some((table) => table.reachedStore)) return false;
  const total = (of: (table: StateTable) => number): number => tables.reduce((sum, table) => sum + of(table), 0);
  return (
    total((table) => table.changedRows) > total((table) => table.rows.size) * CHANGED_SHARE &&
    total((table) => table.unchangedObjectBytes) < total((table) => table.sizeBytes) * (1 - CHANGED_SHARE)
  );
}
