/** Reads tables that keep changing meanwhile. No change or eviction moves a key in store order, so a place is one number. */
import { Key } from '../../data/stored/key.js';
import { KeyTable } from '../rows/key-table.js';
import { END_OF_ORDER, HashList, orderOf } from '../spill/store-order.js';
import { doubleAt, entryKey, entryValue, FIRST_IN_RUN, nextEntry, RunWriter } from '../stored/runs.js';
import { Peeked } from './peeked.js';
import { StateTable, type TableHome } from './state-table.js';

const PAGE_ROWS = 1024;
const PAGE_BYTES = 4 * 1024 * 1024;
/** Each page scans all the cached rows, so it covers at least this share of them to bound the total cost. */
const LEAST_SHARE = 1 / 128;
const STORED_PAGE_BYTES = 128 * 1024;
const CACHED_PAGE_ROWS = 8192;

/** Stands between the rows of two pages. A caller that works in slices should end one here. */
export const PAGE_END = -1;

/**
 * Visits the page that starts at `from`, and returns the next page's start, or `END_OF_ORDER` after the last. A scan
 * visits each surviving row exactly once.
 */
export function scanPage(table: StateTable, from: number, visit: (key: Key, entry: Peeked) => void): number {
  const { rows } = table;
  const [key, listed, stored] = [new Key(), new HashList(), new RunWriter()];
  const cached = Math.max(rows.size, 1);
  const limit = Math.max(Math.min(PAGE_ROWS, (PAGE_BYTES * cached) / table.sizeBytes), cached * LEAST_SHARE, 1);
  const limitBytes = Math.max(table.sizeBytes * LEAST_SHARE, STORED_PAGE_BYTES);
  let to = rows.listFrom(from, limit, listed);
  if (table.spilled) {
    let next = from;
    while (next < to && stored.sizeBytes < limitBytes) next = table.stored!.read(next, to, limitBytes, stored);
    to = next;
  }
  for (let at = FIRST_IN_RUN, words = stored.borrow(); at < words.length; at = nextEntry(words, at)) {
    if (rows.find(entryKey(words, at, key)) < 0) visit(key, Peeked.of(words, at, rows.width));
  }
  for (let i = 0; i < listed.count && orderOf(listed.hashes[i]!) < to; i++) {
    const row = listed.values[i]!;
    if (table.holdsValue(row)) visit(rows.keyOf(row, key), table.peekAt(row));
  }
  return to;
}

/** Yields the stored entries that the cache lacks, in small tables of their own. The table must be pinned. */
export function* storedPages(table: StateTable, home: TableHome): Generator<StateTable> {
  const { slot, namespace, format } = table;
  const key = new Key();
  let rows = new KeyTable(table.rows.width);
  for (const words of storedEntries(table)) {
    const page = new StateTable(slot, namespace, rows, home, format);
    for (let at = FIRST_IN_RUN; at < words.length; at = nextEntry(words, at)) {
      if (table.rows.find(entryKey(words, at, key)) < 0) page.load(words, at);
    }
    yield page;
    page.release();
    if (!rows.recycle()) rows = new KeyTable(rows.width);
  }
}

/**
 * Brings the stored rows into the cache one at a time, and yields each, ready to be changed. With `isWanted` it yields
 * only those whose `column` passes that test, and leaves the others in the store.
 */
export function* storedRows(
  table: StateTable,
  column?: number,
  isWanted?: (value: number) => boolean,
): Generator<number> {
  const key = new Key();
  for (const words of storedEntries(table)) {
    const { writes } = table.stored!;
    for (let at = FIRST_IN_RUN; at < words.length; at = nextEntry(words, at)) {
      const isCurrent = table.rows.find(entryKey(words, at, key)) < 0 && table.stored!.writes === writes;
      if (isCurrent) {
        if (isWanted?.(doubleAt(words, entryValue(words, at) + column! * 2)) !== false)
          yield table.fetched(words, at, key);
        continue;
      }
      const row = table.find(key);
      if (row >= 0 && isWanted?.(table.column(row, column!)) !== false) yield row;
    }
    yield PAGE_END;
  }
}

/** Yields, at least once, each row whose `column` passes the test, ready to be changed. */
export function* rowsWhere(table: StateTable, column: number, isWanted: (value: number) => boolean): Generator<number> {
  for (let row = 0, { rows } = table; row < rows.end || rows !== table.rows; row++) {
    // A table that shrinks gives its rows new numbers.
    if (rows !== table.rows) [row, rows] = [0, table.rows];
    if (row < rows.end && table.holdsValue(row) && isWanted(table.column(row, column))) yield table.edit(row);
    if (row % CACHED_PAGE_ROWS === CACHED_PAGE_ROWS - 1) yield PAGE_END;
  }
  yield* storedRows(table, column, isWanted);
}

/** Yields copies of the stored entries, each as one run that is valid until the next. */
function* storedEntries(table: StateTable): Generator<Int32Array> {
  const page = new RunWriter();
  for (let from = 0; from < END_OF_ORDER && table.spilled; ) {
    from = table.stored!.read(from, END_OF_ORDER, STORED_PAGE_BYTES, page);
    yield page.borrow();
  }
}
