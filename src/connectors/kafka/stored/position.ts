/** Where a split stands, and what tells the log that it was read from apart from any other. */
import { crc32 } from 'node:zlib';
import { checkVersion } from '../../stored-version.js';
import { knownEpoch } from '../cluster.js';
import { type Batch, type Message, messageAt } from '../source/batches.js';

/** Version 1 has only `offset` and `topicId`. A field is also undefined where the cluster does not tell. */
export interface Position {
  readonly version: 1 | 2;
  /** The next offset to read. */
  readonly offset: number;
  readonly topicId?: string | undefined;
  readonly clusterId?: string | undefined;
  /** The leader epoch in which the offset before was written. */
  readonly epoch?: number | undefined;
  /** The CRC-32 of the message at the offset before: of its time in decimal digits, its key and its value. */
  readonly lastCrc?: number | undefined;
}

export function checkPosition(position: Position | undefined): void {
  if (position !== undefined && position?.version !== 1) checkVersion('a Kafka position', position?.version, 2);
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
