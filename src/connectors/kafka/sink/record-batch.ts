/**
 * Lays messages out as a record batch of Kafka's format 2. The client's own encoder garbles times that are 2^31 ms
 * (25 days) or more apart, and is slow for the one thread that sends all that an exactly-once sink writes.
 */
import { putVarint, varintSize } from '../../../formats/varint.js';
import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import * as layout from '../batch-layout.js';
import { type Client, checksumOf } from '../client.js';
import type { LogCursor } from '../stored/log.js';
import type { KafkaSinkOptions } from '../types.js';
import type { Batch, Producer } from './outlet.js';

export type Compression = NonNullable<KafkaSinkOptions<unknown>['compression']>;

/** Up to this length a loop is quicker than a call into Node. */
const SHORT_BYTES = 48;

/** The messages of one batch, after room for its header. */
export class Records {
  readonly out: ByteBuffer = new ByteBuffer();
  count = 0;
  firstTime = 0;
  maxTime = 0;
  /** The sum of the messages' upper bounds. */
  boundBytes = 0;

  constructor() {
    this.clear();
  }

  clear(): void {
    this.out.length = 0;
    this.out.reserve(layout.BATCH_BYTES);
    this.out.length = layout.BATCH_BYTES;
    this.count = this.maxTime = this.boundBytes = 0;
  }

  /** Adds the message that the cursor stands on. */
  add(log: LogCursor): void {
    const { out, count } = this;
    const { time, keyLength, valueLength, headerCount, sizeInBatch } = log;
    if (count === 0) this.firstTime = time;
    if (time > this.maxTime) this.maxTime = time;
    const timeDelta = time - this.firstTime;
    const headersBytes = varintSize(headerCount) + (headerCount === 0 ? 0 : sizeOfHeaders(log));
    const length =
      1 + varintSize(timeDelta) + varintSize(count) + sizeOf(keyLength) + sizeOf(valueLength) + headersBytes;
    const start = out.reserve(sizeInBatch);
    const { bytes } = out;
    let at = putVarint(bytes, start, length);
    bytes[at++] = 0; // no attributes
    out.length = putVarint(bytes, putVarint(bytes, at, timeDelta), count);
    this.addPart(log, log.keyAt, keyLength);
    this.addPart(log, log.valueAt, valueLength);
    out.length = putVarint(bytes, out.length, headerCount);
    if (headerCount > 0) this.addHeaders(log);
    this.count = count + 1;
    this.boundBytes += sizeInBatch;
  }

  private addHeaders(log: LogCursor): void {
    log.eachHeaderPart((at, length) => this.addPart(log, at, length));
  }

  private addPart(log: LogCursor, from: number, length: number): void {
    const { out } = this;
    const { bytes, view } = out;
    const to = putVarint(bytes, out.length, length);
    if (length > SHORT_BYTES) {
      log.bytes.copy(bytes, to, from, from + length);
    } else {
      let i = 0;
      for (const source = log.view; i + 4 <= length; i += 4)
        view.setInt32(to + i, source.getInt32(from + i, true), true);
      for (; i < length; i++) bytes[to + i] = log.bytes[from + i]!;
    }
    out.length = to + Math.max(length, 0);
  }
}

function sizeOfHeaders(log: LogCursor): number {
  let sizeBytes = 0;
  log.eachHeaderPart((_, length) => {
    sizeBytes += sizeOf(length);
  });
  return sizeBytes;
}

function sizeOf(length: number): number {
  return varintSize(length) + Math.max(length, 0);
}

export function recordBatchOf(
  client: Client,
  { records, sequence }: Batch,
  producer: Producer,
  compression: Compression,
): Buffer {
  const codec = client.compressionsAlgorithms[compression];
  const plain = records.out.written;
  const packed = () => [plain.subarray(0, layout.BATCH_BYTES), codec.compressSync(plain.subarray(layout.BATCH_BYTES))];
  const batch = compression === 'none' ? plain : Buffer.concat(packed());
  // The first offset is the broker's to set.
  batch.writeBigInt64BE(0n);
  const attributes = codec.bitmask | (producer.transactionalId === null ? 0 : layout.IS_TRANSACTIONAL);
  batch.writeInt32BE(batch.length - layout.AFTER_LENGTH, layout.LENGTH_AT);
  batch.writeInt32BE(-1, layout.LEADER_EPOCH_AT);
  batch.writeInt8(layout.MAGIC, layout.MAGIC_AT);
  batch.writeInt16BE(attributes, layout.ATTRIBUTES_AT);
  batch.writeInt32BE(records.count - 1, layout.LAST_OFFSET_DELTA_AT);
  batch.writeBigInt64BE(BigInt(records.firstTime), layout.FIRST_TIME_AT);
  batch.writeBigInt64BE(BigInt(records.maxTime), layout.MAX_TIME_AT);
  batch.writeBigInt64BE(producer.producerId, layout.PRODUCER_ID_AT);
  batch.writeInt16BE(producer.producerEpoch, layout.PRODUCER_EPOCH_AT);
  batch.writeInt32BE(sequence, layout.SEQUENCE_AT);
  batch.writeInt32BE(records.count, layout.COUNT_AT);
  batch.writeUInt32BE(checksumOf(client, batch), layout.CHECKSUM_AT);
  return batch;
}
