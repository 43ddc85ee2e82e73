/**
 * A batch as bytes: a header, then times, watermarks, hashes and the encoded records. Every part starts at a
 * multiple of 8 bytes, since V8 copies unaligned shared memory one byte at a time.
 */
import type { RecordDecoder, RecordEncoder } from '../data/codec/records.js';
import { Batch } from './batch.js';

/** The start of a frame, which holds its whole size. */
export const PREFIX_BYTES = 8;
const HEADER_BYTES = 40;

// The header, in 32-bit words, then the watermark and the epoch as the fourth and fifth doubles.
const SIZE = 0;
const COUNT = 1;
const RECORD_BYTES = 2;
const BARRIER = 3;
const ENDS_TURN = 4;
const IS_IDLE = 5;
const WATERMARK = 3;
const EPOCH = 4;

const SHARED_FRAME_BYTES = 256 * 1024;

const aligned = (sizeBytes: number): number => Math.ceil(sizeBytes / 8) * 8;
const recordsOffset = (count: number): number => aligned(HEADER_BYTES + count * 20);

/** Private memory for one frame. */
export class Frame {
  private static readonly shared: Frame = new Frame(SHARED_FRAME_BYTES);

  readonly bytes: Buffer;
  private readonly words: Int32Array;
  private readonly doubles: Float64Array;

  constructor(capacityBytes: number) {
    const memory = new ArrayBuffer(capacityBytes);
    this.bytes = Buffer.from(memory);
    this.words = new Int32Array(memory);
    this.doubles = new Float64Array(memory);
  }

  /** Memory that is valid until this thread next asks for some. */
  static borrow(sizeBytes: number): Frame {
    return sizeBytes <= SHARED_FRAME_BYTES ? Frame.shared : new Frame(sizeBytes);
  }

  /** Returns borrowed bytes. */
  static encode(batch: Batch, encoder: RecordEncoder): Uint8Array {
    const { count } = batch;
    const records = encoder.encode(batch.records, count);
    const sizeBytes = recordsOffset(count) + aligned(records.length);
    const { bytes, words, doubles } = Frame.borrow(sizeBytes);
    words[SIZE] = sizeBytes;
    words[COUNT] = count;
    words[RECORD_BYTES] = records.length;
    words[BARRIER] = batch.barrier;
    words[ENDS_TURN] = batch.endsTurn ? 1 : 0;
    words[IS_IDLE] = batch.isIdle ? 1 : 0;
    doubles[WATERMARK] = batch.watermark;
    doubles[EPOCH] = batch.epoch;
    doubles.set(batch.times.subarray(0, count), HEADER_BYTES / 8);
    doubles.set(batch.watermarks.subarray(0, count), HEADER_BYTES / 8 + count);
    words.set(batch.hashes.subarray(0, count), HEADER_BYTES / 4 + count * 4);
    bytes.set(records, recordsOffset(count));
    return bytes.subarray(0, sizeBytes);
  }

  get sizeBytes(): number {
    return this.words[SIZE]! >>> 0;
  }

  decode(decoder: RecordDecoder): Batch {
    const { bytes, words, doubles } = this;
    const count = words[COUNT]!;
    const recordsAt = recordsOffset(count);
    const records = decoder.decode(bytes.subarray(recordsAt, recordsAt + words[RECORD_BYTES]!), count);
    const batch = Batch.acquire(records, count);
    batch.barrier = words[BARRIER]!;
    batch.endsTurn = words[ENDS_TURN] === 1;
    batch.isIdle = words[IS_IDLE] === 1;
    batch.watermark = doubles[WATERMARK]!;
    batch.epoch = doubles[EPOCH]!;
    const timesAt = HEADER_BYTES / 8;
    const hashesAt = HEADER_BYTES / 4 + count * 4;
    batch.times.set(doubles.subarray(timesAt, timesAt + count));
    batch.watermarks.set(doubles.subarray(timesAt + count, timesAt + count * 2));
    batch.hashes.set(words.subarray(hashesAt, hashesAt + count));
    return batch;
  }
}
