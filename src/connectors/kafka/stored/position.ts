/** Where a split stands, and what tells the log that it was read from apart from any other. */
import { crc32 } from 'node:zlib';
import { checkVersion } from '../../stored-version.js';
import { knownEpoch } from '../cluster.js';
import { type Batch, type Message, messageAt } from '../source/batches.js';

/**
 * Version 1 has only `offset` and `topicId`. Version 3 is version 2 with `deleted`, and is written only if that has a
 * key. A field is also undefined where the cluster does not tell.
 */
export interface Position {
  readonly version: 1 | 2 | 3;
  /** The next offset to read. */
  readonly offset: number;
  readonly topicId?: string | undefined;
  readonly clusterId?: string | undefined;
  /** The leader epoch in which the offset before was written. */
  readonly epoch?: number | undefined;
  /** The CRC-32 of the message at the offset before: of its time in decimal digits, its key and its value. */
  readonly lastCrc?: number | undefined;
  /** The CRC-32 of each key whose deletion by Debezium lies before the offset, and whose tombstone does not. */
  readonly deleted?: readonly number[];
}

export function checkPosition(position: Position | undefined): void {
  if (position === undefined || position?.version === 1 || position?.version === 2) return;
  checkVersion('a Kafka position', position?.version, 3);
}

export function withDeleted(position: Position, deleted: readonly number[]): Position {
  if (deleted.length > 0) return { ...position, version: 3, deleted };
  if (position.deleted === undefined) return position;
  const { deleted: _, ...rest } = position;
  return { ...rest, version: 2 };
}

/** Moves to `offset`, and notes what these batches hold just before it. Compaction may have left nothing there. */
export function movedTo({ topicId, clusterId }: Position, offset: number, batches: readonly Batch[]): Position {
  const batch = batches.find(({ nextOffset }) => nextOffset >= offset);
  if (batch === undefined || batch.firstOffset >= offset) return { version: 2, offset, topicId, clusterId };
  const last = messageAt(batch, offset - 1);
  return { version: 2, offset, topicId, clusterId, epoch: knownEpoch(batch.leaderEpoch), lastCrc: last && crcOf(last) };
}

/** Compaction rewrites a batch, but keeps the time, key and value of each message that it leaves. */
function crcOf({ chunk: { bytes }, time, keyAt, keyLength, valueAt, valueLength }: Message): number {
  // Some versions of Node forget the running checksum at an empty buffer.
  const add = (crc: number, at: number, length: number): number =>
    length > 0 ? crc32(bytes.subarray(at, at + length), crc) : crc;
  return add(add(crc32(`${time}`), keyAt, keyLength), valueAt, valueLength);
}
