/** Where a split stands, and what tells the log that it was read from apart from any other. */
import { crc32 } from 'node:zlib';
import type { RecordsBatch } from '@platformatic/kafka';
import { checkVersion } from '../../stored-version.js';
import { knownEpoch } from '../cluster.js';
import { offsetAfter } from '../source/batches.js';
import { timeOf } from '../source/messages.js';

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
export function movedTo({ topicId, clusterId }: Position, offset: number, batches: readonly RecordsBatch[]): Position {
  const batch = batches.find((each) => offsetAfter(each) >= offset);
  const delta = offset - 1 - Number(batch?.firstOffset);
  if (batch === undefined || delta < 0) return { version: 2, offset, topicId, clusterId };
  const epoch = knownEpoch(batch.partitionLeaderEpoch);
  return { version: 2, offset, topicId, clusterId, epoch, lastCrc: crcAt(batch, delta) };
}

/** Compaction rewrites a batch, but keeps the time, key and value of each message that it leaves. */
function crcAt(batch: RecordsBatch, delta: number): number | undefined {
  const { records } = batch;
  const wire = records[delta]?.offsetDelta === delta ? records[delta] : records.find((it) => it.offsetDelta === delta);
  if (wire === undefined) return undefined;
  // Some versions of Node forget the running checksum at an empty buffer.
  const parts = [wire.key, wire.value].filter((bytes): bytes is Buffer => bytes !== null && bytes.length > 0);
  return parts.reduce((crc, bytes) => crc32(bytes, crc), crc32(`${timeOf(batch, wire)}`));
}
