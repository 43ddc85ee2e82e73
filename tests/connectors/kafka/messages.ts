/** Messages as plain objects, and the ways between them and the bytes that the connector keeps. It needs no client. */
import { BATCH_BYTES } from '../../../src/connectors/kafka/batch-layout.js';
import type { Client } from '../../../src/connectors/kafka/client.js';
import { Records, recordBatchOf } from '../../../src/connectors/kafka/sink/record-batch.js';
import { type Batch, type Message as Fetched, unpack } from '../../../src/connectors/kafka/source/batches.js';
import { decodeBytes, keyIn, valueIn } from '../../../src/connectors/kafka/source/decoders.js';
import {
  type AddRecords,
  headersIn,
  PartitionDecoder,
  takesOf,
} from '../../../src/connectors/kafka/source/messages.js';
import { Deletions } from '../../../src/connectors/kafka/stored/deletions.js';
import { LogCursor, LogWriter } from '../../../src/connectors/kafka/stored/log.js';
import type { ByteBuffer } from '../../../src/formats/write/byte-buffer.js';

export interface Message {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly (readonly [name: Buffer, value: Buffer | null])[];
  readonly time: number;
}

const CLIENT = {
  compressionsAlgorithms: { none: { bitmask: 0 } },
  crc32c: () => 0,
  Writer: { create: () => ({ append: () => ({}) }) },
} as unknown as Client;

export function logOf(messages: readonly Partial<Message>[], log = new LogWriter()): Uint8Array {
  const add = (out: ByteBuffer, bytes: Buffer): void => out.addBytes(bytes);
  for (const { key = null, value = null, headers = [], time = 0 } of messages) {
    log.addTime(time);
    for (const part of [key, value]) log.addPart(part, add);
    log.addCount(headers.length);
    for (const part of headers.flat()) log.addPart(part, add);
  }
  return log.take();
}

export function recordsOf(log: Uint8Array): Records {
  const records = new Records();
  for (const cursor = new LogCursor(log); cursor.next(); ) records.add(cursor);
  return records;
}

/** Its checksum is 0. */
export function batchBytesOf(records: Records): Buffer {
  const producer = { transactionalId: null, producerId: 1n, producerEpoch: 0 };
  return Buffer.from(recordBatchOf(CLIENT, { partition: 0, sequence: 0, records }, producer, 'none'));
}

/** As a source has it. */
export function batchOf(messages: readonly Partial<Message>[], firstOffset = 0): Batch {
  const bytes = batchBytesOf(recordsOf(logOf(messages)));
  bytes.writeBigInt64BE(BigInt(firstOffset));
  return unpack(CLIENT, { bytes, isFirst: true } as never, Infinity).batches[0]!;
}

export function plainOf(message: Fetched): Message {
  const buffer = (bytes: Uint8Array | null) => bytes && Buffer.from(bytes);
  const headers = headersIn(message).map(([name, value]) => [Buffer.from(name), buffer(value)] as const);
  return {
    key: buffer(keyIn(message, decodeBytes)),
    value: buffer(valueIn(message, decodeBytes)),
    headers,
    time: message.time,
  };
}

export function decoded<T>(add: AddRecords<T>, messages: readonly Partial<Message>[], firstOffset = 0) {
  const all = [...takesOf([batchOf(messages, firstOffset)], 0, Infinity)].flatMap((take) => take.messages);
  return new PartitionDecoder({ topic: 't', partition: 0 }, add, new Deletions()).decode(
    all,
    new AbortController().signal,
  );
}

/** Reads a batch of format 2 apart from the source's code, and in bigints, which no difference of times overflows. */
export function messagesInBatch(batch: Buffer): Message[] {
  let at = BATCH_BYTES;
  const integer = (): number => {
    let zigzag = 0n;
    for (let shift = 0n; shift === 0n || batch[at - 1]! >= 128; shift += 7n)
      zigzag |= BigInt(batch[at++]! & 127) << shift;
    return Number((zigzag >> 1n) ^ -(zigzag & 1n));
  };
  const sized = (): Buffer | null => {
    const length = integer();
    at += Math.max(length, 0);
    return length < 0 ? null : batch.subarray(at - length, at);
  };
  return Array.from({ length: batch.readInt32BE(57) }, (_, index) => {
    const end = integer() + at++;
    const time = Number(batch.readBigInt64BE(27)) + integer();
    if (integer() !== index) throw new Error(`Message ${index} has another offset.`);
    const [key, value] = [sized(), sized()];
    const headers = Array.from({ length: integer() }, () => [sized()!, sized()] as const);
    if (at !== end) throw new Error(`Message ${index} has another length.`);
    return { key, value, headers, time };
  });
}
