/**
 * Lays messages out as a record batch of Kafka's format 2. The client's own encoder garbles times that are 2^31 ms
 * (25 days) or more apart, and is slow for the one thread that sends all that an exactly-once sink writes.
 */
import { AFTER_CHECKSUM, AFTER_LENGTH, BATCH_BYTES, IS_TRANSACTIONAL, LENGTH_AT, MAGIC } from '../batch-layout.js';
import type { Client } from '../client.js';
import type { KafkaSinkOptions } from '../types.js';
import { type Message, sizeOf } from './message.js';
import type { Batch, Producer } from './outlet.js';

export type Compression = NonNullable<KafkaSinkOptions<unknown>['compression']>;

export function recordBatchOf(
  client: Client,
  { messages, sequence }: Batch,
  producer: Producer,
  compression: Compression,
): Buffer {
  const codec = client.compressionsAlgorithms[compression];
  const batch = Buffer.concat([Buffer.alloc(BATCH_BYTES), codec.compressSync(recordsOf(messages))]);
  // The first offset is the broker's to set.
  let at = batch.writeInt32BE(batch.length - AFTER_LENGTH, LENGTH_AT);
  at = batch.writeInt32BE(-1, at); // no leader epoch
  const checksumAt = batch.writeInt8(MAGIC, at);
  at = batch.writeInt16BE(codec.bitmask | (producer.transactionalId === null ? 0 : IS_TRANSACTIONAL), AFTER_CHECKSUM);
  at = batch.writeInt32BE(messages.length - 1, at);
  at = batch.writeBigInt64BE(BigInt(messages[0]!.time), at);
  at = batch.writeBigInt64BE(BigInt(messages.reduce((latest, { time }) => Math.max(latest, time), 0)), at);
  at = batch.writeBigInt64BE(producer.producerId, at);
  at = batch.writeInt16BE(producer.producerEpoch, at);
  at = batch.writeInt32BE(sequence, at);
  batch.writeInt32BE(messages.length, at);
  batch.writeUInt32BE(client.crc32c(batch.subarray(AFTER_CHECKSUM)), checksumAt);
  return batch;
}

function recordsOf(messages: readonly Message[]): Buffer {
  const buffer = Buffer.allocUnsafe(messages.reduce((bytes, message) => bytes + sizeOf(message), 0));
  const firstTime = messages[0]!.time;
  let at = 0;
  for (let index = 0; index < messages.length; index++) {
    const { key, value, headers, time } = messages[index]!;
    let length =
      1 + intSize(time - firstTime) + intSize(index) + bytesSize(key) + bytesSize(value) + intSize(headers.length);
    for (const [name, content] of headers) length += bytesSize(name) + bytesSize(content);
    at = putInt(buffer, at, length);
    buffer[at++] = 0; // no attributes
    at = putInt(buffer, putInt(buffer, at, time - firstTime), index);
    at = putBytes(buffer, putBytes(buffer, at, key), value);
    at = putInt(buffer, at, headers.length);
    for (const [name, content] of headers) at = putBytes(buffer, putBytes(buffer, at, name), content);
  }
  return buffer.subarray(0, at);
}

/** A zigzag varint. The sign is split off first, since twice a difference of times may be beyond 2^53. */
function putInt(buffer: Buffer, at: number, value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let byte = 2 * (magnitude % 64) + (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    buffer[at++] = byte | 128;
    byte = rest % 128;
  }
  buffer[at] = byte;
  return at + 1;
}

function intSize(value: number): number {
  let size = 1;
  for (let limit = 64; value >= limit || value < -limit; limit *= 128) size++;
  return size;
}

function putBytes(buffer: Buffer, at: number, bytes: Buffer | null): number {
  if (bytes === null) return putInt(buffer, at, -1);
  const start = putInt(buffer, at, bytes.length);
  buffer.set(bytes, start);
  return start + bytes.length;
}

function bytesSize(bytes: Buffer | null): number {
  return bytes === null ? 1 : intSize(bytes.length) + bytes.length;
}
