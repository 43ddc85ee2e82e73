/** Visits the rows of a window's table, and yields whenever the actor needs a turn. */

import type { Cursor } from '../../../plan/operator.js';
import { PAGE_END, storedRows } from '../../../state/cache/ordered-scan.js';
import type { PartitionState } from '../../../state/cache/partition-state.js';
import type { StateTable } from '../../../state/cache/state-table.js';

/** How many rows are merged before the actor gets a turn, to evict and to capture. */
const MERGE_ROWS = 4096;

type Visit = (row: number) => void;

/** `progress.to` is the first row that it has yet to visit. */
export function* eachCachedRow(
  progress: { table: StateTable; to: number },
  cursor: Cursor,
  visit: Visit,
): Generator<void> {
  const { table } = progress;
  table.pin();
  while (progress.to < table.rows.end) {
    if (cursor.blocked) yield;
    progress.to = visitRows(table, progress.to, cursor, visit);
  }
  table.unpin();
}

/** Visits at least one row, and goes on until the output blocks. Returns the next row. */
function visitRows(table: StateTable, from: number, cursor: Cursor, visit: Visit): number {
  let row = from;
  for (const { end } = table.rows; row < end && (row === from || !cursor.blocked); row++) {
    if (table.holdsValue(row)) visit(row);
  }
  return row;
}

export function* eachStoredRow(table: StateTable, cursor: Cursor, visit: Visit): Generator<void> {
  for (const row of storedRows(table)) {
    if (row !== PAGE_END) visit(row);
    if (row === PAGE_END || cursor.blocked) yield;
  }
}

/** Gives `visit` all the rows of a table that does not change meanwhile, a slice at a time. */
export function* eachSlice(
  state: PartitionState,
  table: StateTable,
  visit: (page: StateTable, from: number, to: number) => void,
): Generator<void> {
  for (const page of state.scan(table)) {
    for (let row = 0; row < page.rows.end; row += MERGE_ROWS) {
      if (page !== table || page.rows.end > MERGE_ROWS) yield;
      visit(page, row, Math.min(row + MERGE_ROWS, page.rows.end));
    }
  }
}
