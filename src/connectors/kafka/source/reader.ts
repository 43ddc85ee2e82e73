/** Reads one partition. */

import type { Read } from '../../../contracts/connector.js';
import type { Position } from '../stored/position.js';
import type { Split } from '../stored/splits.js';
import { Cursor } from './cursor.js';
import type { Fetcher } from './fetcher.js';
import { type AddRecords, committedIn, PartitionDecoder } from './messages.js';

const RECORDS_PER_READ = 500;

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
  const decoder = new PartitionDecoder(split, add, from?.lastCrc === undefined ? undefined : from.offset);
  let isBehind = true;
  let toldPending: number | undefined;

  while (offset === undefined || offset < end) {
    const page = await cursor.next(isBehind);
    const { messages, next } = committedIn(page.batches, page.fetched.aborted, page.from.offset, end);
    // What lies beyond an open transaction cannot be read yet, and must not hold other splits back.
    const readableEnd = Math.min(page.fetched.lastStableOffset, end);
    const pending = Math.max(0, readableEnd - next);
    const isNews = next !== offset || pending !== toldPending;
    for (let first = 0; first === 0 ? isNews : first < messages.length; first += RECORDS_PER_READ) {
      const taken = messages.slice(first, first + RECORDS_PER_READ);
      const reached = first + RECORDS_PER_READ < messages.length ? taken.at(-1)!.offset + 1 : next;
      yield {
        ...(await decoder.decode(taken, fetcher.cluster.signal)),
        position: cursor.moveTo(reached, page),
        pending: Math.max(0, readableEnd - reached),
      };
    }
    isBehind = pending > 0 && next > page.from.offset;
    offset = next;
    toldPending = pending;
  }
}
