/** Checks the record batches that a broker sent, and finds the messages in those that are sound. */
import { Chunk } from '../../../formats/chunk.js';
import { VarintReader } from '../../../formats/varint.js';
import * as layout from '../batch-layout.js';
import { type Client, checksumOf } from '../client.js';
import { faultOf } from '../fault.js';
import type { Fetched } from './fetch-response.js';

/**
 * Where a message lies in its chunk. A key or a value that is null has the length -1. It is a class, since V8 may come
 * to allocate all objects of a literal in its old generation, where they keep young ones alive.
 */
export class Message {
  constructor(
    readonly chunk: Chunk,
    readonly offset: number,
    readonly time: number,
    readonly keyAt: number,
    readonly keyLength: number,
    readonly valueAt: number,
    readonly valueLength: number,
    /** Where the number of its headers stands, or -1 if it has none. */
    readonly headersAt: number,
  ) {}
}

export interface Batch {
  readonly firstOffset: number;
  /** The offset after its last, which compaction does not change. */
  readonly nextOffset: number;
  readonly leaderEpoch: number;
  readonly attributes: number;
  readonly producerId: bigint;
  readonly firstTime: number;
  /** The time of all its messages, if the broker has set it. */
  readonly appendTime: number | undefined;
  /** Unpacked. */
  readonly bytes: Buffer;
  /** Where each message starts in `bytes`, and where the last one ends. */
  readonly starts: readonly number[];
}

export interface Unpacked {
  readonly batches: readonly Batch[];
  /** What is wrong with the batch after them, if anything. It follows the words "its batch". */
  readonly damage: string | undefined;
}

/** Stops at the first batch that is damaged or cut short, and after the one that reaches `end`. */
export function unpack(client: Client, { bytes, isFirst }: Fetched, end: number): Unpacked {
  const batches: Batch[] = [];
  for (let at = 0, next = 0; at < bytes.length && next < end; ) {
    const lengthEnd = at + layout.AFTER_LENGTH;
    const after = lengthEnd > bytes.length ? Infinity : lengthEnd + bytes.readUInt32BE(at + layout.LENGTH_AT);
    if (after > bytes.length) return { batches, damage: at === 0 && isFirst ? 'is cut short' : undefined };
    const stored = bytes.subarray(at, after);
    const damage = damageIn(client, stored);
    if (damage !== undefined) return { batches, damage };
    let batch: Batch;
    try {
      batch = batchOf(client, stored);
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
  const isSound = checksumOf(client, batch) === batch.readUInt32BE(layout.CHECKSUM_AT);
  return isSound ? undefined : 'is damaged: its CRC-32C checksum does not match';
}

function batchOf(client: Client, stored: Buffer): Batch {
  const attributes = stored.readInt16BE(layout.ATTRIBUTES_AT);
  const firstOffset = int64At(stored, 0);
  const [codec, packed] = [attributes & layout.COMPRESSION, stored.subarray(layout.BATCH_BYTES)];
  const bytes = codec === 0 ? packed : decompressed(client, codec, packed);
  return {
    firstOffset,
    nextOffset: firstOffset + stored.readInt32BE(layout.LAST_OFFSET_DELTA_AT) + 1,
    leaderEpoch: stored.readInt32BE(layout.LEADER_EPOCH_AT),
    attributes,
    producerId: stored.readBigInt64BE(layout.PRODUCER_ID_AT),
    firstTime: int64At(stored, layout.FIRST_TIME_AT),
    appendTime: attributes & layout.HAS_APPEND_TIME ? int64At(stored, layout.MAX_TIME_AT) : undefined,
    bytes,
    starts: startsIn(bytes, stored.readInt32BE(layout.COUNT_AT)),
  };
}

/** It passes over all that `messagesIn` reads, which therefore cannot fail. */
function startsIn(bytes: Buffer, count: number): number[] {
  const reader = new VarintReader(bytes, 0, bytes.length);
  const starts = [0];
  for (let left = count; left > 0; left--) {
    reader.int(); // the length
    reader.skip(1); // the attributes
    reader.int(); // the time
    reader.int(); // the offset
    skipParts(reader, 2);
    skipParts(reader, 2 * reader.int());
    starts.push(reader.at | 0);
  }
  return starts;
}

function skipParts(reader: VarintReader, count: number): void {
  for (let left = count; left > 0; left--) reader.skip(Math.max(reader.int(), 0));
}

export function countOf({ starts }: Batch): number {
  return starts.length - 1;
}

/**
 * Those from the index `first` up to `end`. They are made only when the job is about to take them, since the garbage
 * collector would have to move and mark those of all fetched batches.
 */
export function messagesIn(
  { bytes, starts, firstOffset, firstTime, appendTime }: Batch,
  first: number,
  end: number,
): Message[] {
  const chunk = new Chunk(bytes.subarray(starts[first], starts[end]));
  const reader = new VarintReader(chunk.bytes, 0, chunk.bytes.length);
  const messages: Message[] = [];
  for (let index = first; index < end; index++) {
    reader.at = starts[index]! - starts[first]!;
    reader.int();
    reader.skip(1);
    const ownTime = firstTime + reader.int();
    const offset = firstOffset + reader.int();
    const keyLength = Math.max(reader.int(), -1) | 0;
    const keyAt = reader.skip(Math.max(keyLength, 0)) | 0;
    const valueLength = Math.max(reader.int(), -1) | 0;
    const valueAt = reader.skip(Math.max(valueLength, 0)) | 0;
    const countAt = reader.at | 0;
    const headersAt = reader.int() > 0 ? countAt : -1;
    messages.push(new Message(chunk, offset, appendTime ?? ownTime, keyAt, keyLength, valueAt, valueLength, headersAt));
  }
  return messages;
}

/** Undefined if compaction has removed it. */
export function messageAt(batch: Batch, offset: number): Message | undefined {
  // It is at the highest of these indexes unless compaction has removed others.
  let [low, high] = [0, Math.min(offset - batch.firstOffset, countOf(batch) - 1)];
  for (let index = high; low <= high; index = (low + high) >> 1) {
    const [message] = messagesIn(batch, index, index + 1) as [Message];
    if (message.offset === offset) return message;
    if (message.offset < offset) low = index + 1;
    else high = index - 1;
  }
  return undefined;
}

function decompressed(client: Client, codec: number, bytes: Buffer): Buffer {
  const algorithm = client.compressionsAlgorithmsByBitmask[codec];
  if (algorithm === undefined) throw new Error(`its compression has the unknown number ${codec}`);
  return algorithm.decompressSync(bytes);
}

function int64At(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
}
