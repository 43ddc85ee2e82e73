/**
 * A batch as bytes: a header, then times, watermarks, hashes, any kinds, and the encoded records. Every part starts at a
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
const FLAGS = 4;
const WATERMARK = 3;
const EPOCH = 4;

const ENDS_TURN = 1;
const IS_IDLE = 2;
const IS_MIXED = 4;

const SHARED_FRAME_BYTES = 256 * 1024;

const aligned = (sizeBytes: number): number => Math.ceil(sizeBytes / 8) * 8;
const kindsOffset = (count: number): number => HEADER_BYTES + count * 20;
const recordsOffset = (count: number, isMixed: boolean): number => aligned(kindsOffset(count) + (isMixed ? count : 0));

/** Unshared memory that holds one encoded batch. */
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

  /** Returns a frame that is valid until this thread next calls `borrow`. */
  static borrow(sizeBytes: number): Frame {
    return sizeBytes <= SHARED_FRAME_BYTES ? Frame.shared : new Frame(sizeBytes);
  }

  /** The returned bytes are valid until this thread next calls `borrow`. */
  static encode(batch: Batch, encoder: RecordEncoder): Uint8Array {
    const { count, isMixed } = batch;
    const records = encoder.encode(batch.records, count);
    const sizeBytes = recordsOffset(count, isMixed) + aligned(records.length);
    const { bytes, words, doubles } = Frame.borrow(sizeBytes);
    words[SIZE] = sizeBytes;
    words[COUNT] = count;
    words[RECORD_BYTES] = records.length;
    words[BARRIER] = batch.barrier;
    words[FLAGS] = (batch.endsTurn ? ENDS_TURN : 0) | (batch.isIdle ? IS_IDLE : 0) | (isMixed ? IS_MIXED : 0);
    doubles[WATERMARK] = batch.watermark;
    doubles[EPOCH] = batch.epoch;
    doubles.set(batch.times.subarray(0, count), HEADER_BYTES / 8);
    doubles.set(batch.watermarks.subarray(0, count), HEADER_BYTES / 8 + count);
    words.set(batch.hashes.subarray(0, count), HEADER_BYTES / 4 + count * 4);
    if (isMixed) bytes.set(batch.kinds.subarray(0, count), kindsOffset(count));
    bytes.set(records, recordsOffset(count, isMixed));
    return bytes.subarray(0, sizeBytes);
  }

  get sizeBytes(): number {
    return this.words[SIZE]! >>> 0;
  }

  decode(decoder: RecordDecoder): Batch {
    const { bytes, words, doubles } = this;
    const count = words[COUNT]!;
    const flags = words[FLAGS]!;
    const isMixed = (flags & IS_MIXED) !== 0;
    const recordsAt = recordsOffset(count, isMixed);
    const records = decoder.decode(bytes.subarray(recordsAt, recordsAt + words[RECORD_BYTES]!), count);
    const batch = Batch.acquire(records, count);
    batch.barrier = words[BARRIER]!;
    batch.endsTurn = (flags & ENDS_TURN) !== 0;
    batch.isIdle = (flags & IS_IDLE) !== 0;
    batch.isMixed = isMixed;
    if (isMixed) batch.kinds.set(bytes.subarray(kindsOffset(count), kindsOffset(count) + count));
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
