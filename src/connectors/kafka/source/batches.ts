/** Checks the record batches that a broker sent, and unpacks those that are sound. */
import type { RecordsBatch } from '@platformatic/kafka';
import { AFTER_CHECKSUM, AFTER_LENGTH, BATCH_BYTES, CHECKSUM_AT, LENGTH_AT, MAGIC, MAGIC_AT } from '../batch-layout.js';
import type { Client } from '../client.js';
import { faultOf } from '../fault.js';
import type { Fetched } from './fetch-response.js';

export interface Unpacked {
  readonly batches: readonly RecordsBatch[];
  /** What is wrong with the batch after them, if anything. It follows the words "its batch". */
  readonly damage: string | undefined;
}

/** Stops at the first batch that is damaged or cut short, and after the one that reaches `end`. */
export function unpack(client: Client, { bytes, isFirst }: Fetched, end: number): Unpacked {
  const batches: RecordsBatch[] = [];
  const reader = client.Reader.from(bytes);
  for (let at = 0, next = 0; at < bytes.length && next < end; ) {
    const after = at + AFTER_LENGTH > bytes.length ? Infinity : at + AFTER_LENGTH + bytes.readUInt32BE(at + LENGTH_AT);
    if (after > bytes.length) return { batches, damage: at === 0 && isFirst ? 'is cut short' : undefined };
    const damage = damageIn(client, bytes.subarray(at, after));
    if (damage !== undefined) return { batches, damage };
    let batch: RecordsBatch;
    try {
      reader.position = at;
      batch = client.readRecordsBatch(reader);
    } catch (error) {
      return { batches, damage: `cannot be unpacked (${faultOf(error).message})` };
    }
    at = after;
    next = offsetAfter(batch);
    // The checksum leaves out a batch's first offset, so either of two batches that overlap may be the damaged one.
    const overlaps = at + LENGTH_AT <= bytes.length && bytes.readBigInt64BE(at) < next;
    if (overlaps) return { batches, damage: 'has offsets that overlap those of the next' };
    batches.push(batch);
  }
  return { batches, damage: undefined };
}

export function offsetAfter({ firstOffset, lastOffsetDelta }: RecordsBatch): number {
  return Number(firstOffset) + lastOffsetDelta + 1;
}

function damageIn(client: Client, batch: Buffer): string | undefined {
  if (batch[MAGIC_AT]! < MAGIC) return 'is in a format from before Kafka 0.11, or is damaged';
  if (batch.length < BATCH_BYTES || batch[MAGIC_AT] !== MAGIC) return 'has a damaged header';
  const isSound = client.crc32c(batch.subarray(AFTER_CHECKSUM)) === batch.readUInt32BE(CHECKSUM_AT);
  return isSound ? undefined : 'is damaged: its CRC-32C checksum does not match';
}
