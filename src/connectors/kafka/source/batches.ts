/** Checks the record batches that a broker sent, and finds the messages in those that are sound. */
import { Chunk } from '../../../formats/chunk.js';
import { VarintReader } from '../../../formats/varint.js';
import * as layout from '../batch-layout.js';
import type { Client } from '../client.js';
import { faultOf } from '../fault.js';
import type { Fetched } from './fetch-response.js';

/** Where a message lies in its chunk. A key or a value that is null has the length -1. */
export interface Message {
  readonly chunk: Chunk;
  readonly offset: number;
  readonly time: number;
  readonly keyAt: number;
  readonly keyLength: number;
  readonly valueAt: number;
  readonly valueLength: number;
  /** Where the number of its headers stands, or -1 if it has none. */
  readonly headersAt: number;
}

export interface Batch {
  readonly firstOffset: number;
  /** The offset after its last, which compaction does not change. */
  readonly nextOffset: number;
  readonly leaderEpoch: number;
  readonly attributes: number;
  readonly producerId: bigint;
  readonly messages: readonly Message[];
}

export interface Unpacked {
  readonly batches: readonly Batch[];
  /** What is wrong with the batch after them, if anything. It follows the words "its batch". */
  readonly damage: string | undefined;
}

/** Stops at the first batch that is damaged or cut short, and after the one that reaches `end`. */
export function unpack(client: Client, { bytes, isFirst }: Fetched, end: number): Unpacked {
  const batches: Batch[] = [];
  const chunk = new Chunk(bytes);
  for (let at = 0, next = 0; at < bytes.length && next < end; ) {
    const lengthEnd = at + layout.AFTER_LENGTH;
    const after = lengthEnd > bytes.length ? Infinity : lengthEnd + bytes.readUInt32BE(at + layout.LENGTH_AT);
    if (after > bytes.length) return { batches, damage: at === 0 && isFirst ? 'is cut short' : undefined };
    const damage = damageIn(client, bytes.subarray(at, after));
    if (damage !== undefined) return { batches, damage };
    let batch: Batch;
    try {
      batch = batchIn(client, chunk, at, after);
    } catch (error) {
      return { batches, damage: `cannot be unpacked (${faultOf(error).message})` };
    }
    at = after;
    next = batch.nextOffset;
    // The checksum leaves out a batch's first offset, so either of two batches that overlap may be the damaged one.
    const overlaps = at + layout.LENGTH_AT <= bytes.length && int64At(bytes, at) < next;
    if (overlaps) return { batches, damage: 'has offsets that overlap those of the next' };
    batches.push(batch);
  }
  return { batches, damage: undefined };
}

function damageIn(client: Client, batch: Buffer): string | undefined {
  const magic = batch[layout.MAGIC_AT]!;
  if (magic < layout.MAGIC) return 'is in a format from before Kafka 0.11, or is damaged';
  if (batch.length < layout.BATCH_BYTES || magic !== layout.MAGIC) return 'has a damaged header';
  const isSound = client.crc32c(batch.subarray(layout.AFTER_CHECKSUM)) === batch.readUInt32BE(layout.CHECKSUM_AT);
  return isSound ? undefined : 'is damaged: its CRC-32C checksum does not match';
}

function batchIn(client: Client, fetched: Chunk, at: number, end: number): Batch {
  const { bytes } = fetched;
  const attributes = bytes.readInt16BE(at + layout.ATTRIBUTES_AT);
  const firstOffset = int64At(bytes, at);
  const appendTime = attributes & layout.HAS_APPEND_TIME ? int64At(bytes, at + layout.MAX_TIME_AT) : undefined;
  const firstTime = int64At(bytes, at + layout.FIRST_TIME_AT);
  const codec = attributes & layout.COMPRESSION;
  const start = at + layout.BATCH_BYTES;
  const chunk = codec === 0 ? fetched : new Chunk(decompressed(client, codec, bytes.subarray(start, end)));
  const reader = new VarintReader(chunk.bytes, codec === 0 ? start : 0, codec === 0 ? end : chunk.bytes.length);
  const messages: Message[] = [];
  for (let left = bytes.readInt32BE(at + layout.COUNT_AT); left > 0; left--) {
    reader.int(); // the length
    reader.skip(1); // the attributes
    const ownTime = firstTime + reader.int();
    const offset = firstOffset + reader.int();
    const keyLength = reader.int() | 0;
    const keyAt = reader.skip(Math.max(keyLength, 0)) | 0;
    const valueLength = reader.int() | 0;
    const valueAt = reader.skip(Math.max(valueLength, 0)) | 0;
    const headersAt = skipHeaders(reader) | 0;
    messages.push({ chunk, offset, time: appendTime ?? ownTime, keyAt, keyLength, valueAt, valueLength, headersAt });
  }
  return {
    firstOffset,
    nextOffset: firstOffset + bytes.readInt32BE(at + layout.LAST_OFFSET_DELTA_AT) + 1,
    leaderEpoch: bytes.readInt32BE(at + layout.LEADER_EPOCH_AT),
    attributes,
    producerId: bytes.readBigInt64BE(at + layout.PRODUCER_ID_AT),
    messages,
  };
}

function skipHeaders(reader: VarintReader): number {
  const { at } = reader;
  const count = reader.int();
  for (let left = 2 * count; left > 0; left--) reader.skip(Math.max(reader.int(), 0));
  return count > 0 ? at : -1;
}

function decompressed(client: Client, codec: number, bytes: Buffer): Buffer {
  const algorithm = client.compressionsAlgorithmsByBitmask[codec];
  if (algorithm === undefined) throw new Error(`its compression has the unknown number ${codec}`);
  return algorithm.decompressSync(bytes);
}

function int64At(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
}
