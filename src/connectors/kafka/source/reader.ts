/** Reads one partition. */

import type { Read } from '../../../contracts/connector.js';
import { Deletions } from '../stored/deletions.js';
import { type Position, withDeleted } from '../stored/position.js';
import type { Split } from '../stored/splits.js';
import { Cursor } from './cursor.js';
import type { Fetcher } from './fetcher.js';
import { type AddRecords, committedOf, PartitionDecoder, takesOf } from './messages.js';

export async function* readSplit<T>(
  fetcher: Fetcher,
  split: Split,
  from: Position | undefined,
  add: AddRecords<T>,
): AsyncGenerator<Read<T, Position>> {
  const { end = Infinity } = split;
  /** Undefined until a split that starts at its oldest message has been fetched once. */
  let offset = from?.offset ?? split.start;
  const cursor = new Cursor(fetcher, split, from ?? (offset === undefined ? undefined : { version: 2, offset }));
  const deletions = new Deletions(from?.deleted);
  const decoder = new PartitionDecoder(split, add, deletions);
  let isBehind = true;
  let toldPending: number | undefined;

  while (offset === undefined || offset < end) {
    const page = await cursor.next(isBehind);
    const next = Math.min(Math.max(page.from.offset, page.batches.at(-1)?.nextOffset ?? 0), end);
    // What lies beyond an open transaction cannot be read yet, and must not hold other splits back.
    const readableEnd = Math.min(page.fetched.lastStableOffset, end);
    const pending = Math.max(0, readableEnd - next);
    const isNews = next !== offset || pending !== toldPending;
    const committed = committedOf(page.batches, page.fetched.aborted);
    for (const { messages, isLast } of isNews ? takesOf(committed, page.from.offset, end) : []) {
      const reached = isLast ? next : messages.at(-1)!.offset + 1;
      const decoded = await decoder.decode(messages, fetcher.cluster.signal);
      // This split may now wait for many others, and the garbage collector would move all that it holds.
      messages.length = 0;
      yield {
        ...decoded,
        position: withDeleted(cursor.moveTo(reached, page), deletions.keyCrcs),
        pending: Math.max(0, readableEnd - reached),
      };
    }
    isBehind = pending > 0 && next > page.from.offset;
    offset = next;
    toldPending = pending;
  }
}
