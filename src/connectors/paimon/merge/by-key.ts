/** Walks sorted files together, one key at a time. */
import { deserializeRow } from '../format/binary-row.js';
import { type Comparison, sequenceOf, type Tuple } from '../format/cells.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';

const BATCH_TUPLES = 1024;

/** A file's place in the walk. Until it is opened, `head` has its first key alone. */
interface FileCursor {
  readonly entry: FileEntry;
  head: Tuple;
  batch: readonly Tuple[];
  at: number;
  batches: AsyncIterator<Tuple[]> | undefined;
}

/** Takes one key's records, oldest first, and the file of each, and adds its results to `out`. It keeps neither array. */
export type Visit = (records: Tuple[], from: readonly FileEntry[], out: Tuple[]) => void;

/**
 * Yields what `visit` gives, in the order of the keys. A file is opened when the walk gets to its first key, and let go
 * after its last, so memory follows the number of files that overlap and not the number of files.
 */
export async function* walkByKey(table: Table, entries: readonly FileEntry[], visit: Visit): AsyncGenerator<Tuple[]> {
  const { key, compareKeys } = table.schema;
  const unopened = entries
    .map((entry): FileCursor => {
      return { entry, head: deserializeRow(key, entry._FILE._MIN_KEY), batch: [], at: 0, batches: undefined };
    })
    .sort((a, b) => compareKeys(b.head, a.head));
  /** Sorted, with the next record last. Few files overlap, so moving them is cheap. */
  const open: FileCursor[] = [];
  const insert = (cursor: FileCursor): void => {
    let at = 0;
    for (let end = open.length; at < end; ) {
      const middle = (at + end) >>> 1;
      const { head } = open[middle]!;
      if ((compareKeys(head, cursor.head) || sequenceOf(head) - sequenceOf(cursor.head)) >= 0) at = middle + 1;
      else end = middle;
    }
    for (let i = open.length; i > at; i--) open[i] = open[i - 1]!;
    open[at] = cursor;
  };
  const refill = async (cursor: FileCursor): Promise<void> => {
    cursor.batches ??= table.tuplesOf(cursor.entry);
    const { value, done } = await cursor.batches.next();
    if (!done) insert(Object.assign(cursor, { batch: value, at: 0, head: value[0] }));
  };

  let out: Tuple[] = [];
  let visits = 0;
  while (open.length > 0 || unopened.length > 0) {
    const least = open[open.length - 1]?.head;
    if (unopened.length > 0 && (least === undefined || compareKeys(unopened[unopened.length - 1]!.head, least) <= 0)) {
      await refill(unopened.pop()!);
      continue;
    }
    if (open.length === 1) visits += visitAlone(open[0]!, unopened.at(-1)?.head, compareKeys, visit, out);
    let cursor = open.pop()!;
    const first = cursor.head;
    // Most keys have one record, and an empty array would take room for seventeen at its first push.
    const records = [first];
    const from = [cursor.entry];
    for (;;) {
      if (++cursor.at === cursor.batch.length) {
        await refill(cursor);
      } else {
        cursor.head = cursor.batch[cursor.at]!;
        insert(cursor);
      }
      if (open.length === 0 || compareKeys(open[open.length - 1]!.head, first) !== 0) break;
      cursor = open.pop()!;
      records.push(cursor.head);
      from.push(cursor.entry);
    }
    visit(records, from, out);
    if (++visits < BATCH_TUPLES) continue;
    yield out;
    visits = 0;
    out = [];
  }
  yield out;
}

/**
 * Visits the records of the only open file without ordering any files, while each is alone with its key and before the
 * key `until`. It leaves the batch's last record to the general way. Returns how many it has visited.
 */
function visitAlone(
  cursor: FileCursor,
  until: Tuple | undefined,
  compareKeys: Comparison<Tuple>,
  visit: Visit,
  out: Tuple[],
): number {
  const { batch, at: start } = cursor;
  const [records, from] = [[cursor.head], [cursor.entry]];
  let at = start;
  for (; at + 1 < batch.length; at++) {
    const following = batch[at + 1]!;
    if (compareKeys(batch[at]!, following) === 0 || (until !== undefined && compareKeys(following, until) >= 0)) break;
    records[0] = batch[at]!;
    visit(records, from, out);
  }
  cursor.at = at;
  cursor.head = batch[at]!;
  return at - start;
}
