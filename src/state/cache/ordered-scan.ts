/**
 * Reads a table in pages while it keeps changing. A page is a range of the store's key order, and no change or eviction
 * moves a key out of it. So a scan's state is one number, and it visits each surviving row exactly once.
 */
import { Key } from '../../data/stored/key.js';
import { entryKey } from '../stored/runs.js';
import type { PartitionStore } from '../stores/partition-store.js';
import { END_OF_ORDER, storeOrderOf } from '../stores/store-order.js';
import { Peeked, type StateTable } from './state-table.js';

const PAGE_ROWS = 1024;
const PAGE_BYTES = 4 * 1024 * 1024;
/** Each page scans all the cached rows, so it covers at least this share of them to bound the total cost. */
const LEAST_SHARE = 1 / 128;

/** Visits the page that starts at `from`, and returns the next page's start, or `END_OF_ORDER` after the last. */
export function scanPage(
  table: StateTable,
  store: PartitionStore,
  from: number,
  visit: (key: Key, entry: Peeked) => void,
): number {
  const { rows } = table;
  const key = new Key();
  const cached = Math.max(rows.size, 1);
  const limit = Math.max(Math.min(PAGE_ROWS, (PAGE_BYTES * cached) / table.sizeBytes), cached * LEAST_SHARE, 1);
  let to = Math.min(from + Math.ceil((END_OF_ORDER * limit) / cached), END_OF_ORDER);

  let stored = 0;
  for (const entry of table.spilled ? store.scan(table.slot, table.namespace, from) : []) {
    const order = storeOrderOf(entryKey(entry, 0, key).hash);
    if (order >= to) break;
    if (++stored >= limit) to = order + 1;
    if (rows.find(key) < 0) visit(key, Peeked.of(entry, rows.width));
  }
  for (let row = 0; row < rows.end; row++) {
    if (!table.holdsValue(row)) continue;
    const order = storeOrderOf(rows.keyOf(row, key).hash);
    if (order >= from && order < to) visit(key, table.peekAt(row));
  }
  return to;
}
