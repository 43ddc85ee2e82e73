/** Reads one partition. */

import type { Read } from '../../../core/connector.js';
import { MillraceError } from '../../../core/errors.js';
import { outlasting, type Service } from '../../outage.js';
import { checkVersion } from '../../stored-version.js';
import type { Cluster } from '../cluster.js';
import { isFault } from '../fault.js';
import type { KafkaRecord } from '../types.js';
import type { Fetched, Fetcher } from './fetcher.js';
import { committedIn, type Decoders, decodeAll } from './messages.js';
import { earliestOf, type Split, START_AFRESH } from './splits.js';

export interface Position {
  readonly version: 1;
  /** The next to read. */
  readonly offset: number;
  readonly topicId: string | undefined;
}

export interface Reading {
  readonly cluster: Cluster;
  readonly fetcher: Fetcher;
  readonly service: Service;
}

const RECORDS_PER_READ = 500;

export function checkPosition(position: Position | undefined): void {
  if (position !== undefined) checkVersion('a Kafka position', position?.version, 1);
}

export async function* readSplit<Value, Key>(
  { cluster, fetcher, service }: Reading,
  split: Split,
  from: Position | undefined,
  decoders: Decoders<Value, Key>,
): AsyncGenerator<Read<KafkaRecord<Value, Key>, Position>> {
  const { topic, partition, end = Infinity } = split;
  /** Undefined until a split that starts at its oldest message has been fetched once. */
  let offset = from?.offset ?? split.start;
  let topicId = from?.topicId;
  let isBehind = true;
  let toldPending: number | undefined;

  const fetchNext = async (): Promise<[at: number, Fetched]> => {
    const { id } = await cluster.topic(topic);
    if (id !== undefined && id !== (topicId ?? id)) {
      throw new MillraceError(
        `${topic} is not the topic that was read before: it was made again, or this is another cluster. To read it, ${START_AFRESH}.`,
      );
    }
    topicId ??= id;
    const at = offset ?? (await earliestOf(cluster, split));
    try {
      return [at, await fetcher.fetch(split, at, isBehind)];
    } catch (error) {
      if (offset === undefined || !isFault(error, 'OFFSET_OUT_OF_RANGE')) throw error;
      throw outOfRange(split, at, await earliestOf(cluster, split));
    }
  };

  while (offset === undefined || offset < end) {
    const [at, fetched] = await outlasting(
      service,
      `read partition ${partition} of ${topic}`,
      cluster.signal,
      fetchNext,
    );
    const { messages, next } = committedIn(fetched, at, end);
    // What lies beyond an open transaction cannot be read yet, and must not hold other splits back.
    const readableEnd = Math.min(Number(fetched.lastStableOffset), end);
    const pending = Math.max(0, readableEnd - next);
    const isNews = next !== offset || pending !== toldPending;
    for (let first = 0; first === 0 ? isNews : first < messages.length; first += RECORDS_PER_READ) {
      const reached = messages[first + RECORDS_PER_READ]?.offset ?? next;
      yield {
        ...decodeAll(messages.slice(first, first + RECORDS_PER_READ), split, decoders),
        position: { version: 1, offset: reached, topicId },
        pending: Math.max(0, readableEnd - reached),
      };
    }
    isBehind = pending > 0 && next > at;
    offset = next;
    toldPending = pending;
  }
}

function outOfRange({ topic, partition }: Split, offset: number, earliest: number): MillraceError {
  const problem =
    offset < earliest
      ? `Offsets ${offset} to ${earliest - 1} of partition ${partition} of ${topic} were deleted before they were read. Raise the topic's retention.`
      : `Partition ${partition} of ${topic} ends before offset ${offset}, where the job stands. The cluster has lost messages, or is another one.`;
  return new MillraceError(
    `${problem} To go on without them, ${START_AFRESH}, and let that be 'earliest', 'latest' or { time }.`,
  );
}
