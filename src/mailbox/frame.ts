/**
 * A batch as bytes: a header, then times, watermarks, hashes, any kinds, and the rows with their own header. Every part starts at a
 * multiple of 8 bytes, since V8 copies unaligned shared memory one byte at a time.
 */

import { type HeaderReader, RowReader } from '../data/rows/row-reader.js';
import type { RowWriter } from '../data/rows/row-writer.js';
import { decodeValue } from '../data/stored/value.js';
import { Batch, BLANK_RECORDS } from './batch.js';

/** The start of a frame, which holds its whole size. */
export const PREFIX_BYTES = 8;
const HEADER_BYTES = 40;

// The header, in 32-bit words, then the watermark and the epoch as the fourth and fifth doubles.
const SIZE = 0;
const COUNT = 1;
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
  private readonly reader: RowReader;

  constructor(capacityBytes: number) {
    const memory = new ArrayBuffer(capacityBytes);
    this.words = new Int32Array(memory);
    this.reader = new RowReader(this.words, decodeValue);
    this.bytes = this.reader.bytes;
    this.doubles = new Float64Array(memory);
  }

  /** Returns a frame that is valid until this thread next calls `borrow`. */
  static borrow(sizeBytes: number): Frame {
    return sizeBytes <= SHARED_FRAME_BYTES ? Frame.shared : new Frame(sizeBytes);
  }

  /** The returned bytes are valid until this thread next calls `borrow`. */
  static encode(batch: Batch, rows: RowWriter): Uint8Array {
    const { count, isMixed } = batch;
    const header = rows.shapes.headerOf(rows.used);
    const rowsAt = recordsOffset(count, isMixed) + header.byteLength;
    const sizeBytes = aligned(rowsAt + rows.at);
    const { bytes, words, doubles } = Frame.borrow(sizeBytes);
    words[SIZE] = sizeBytes;
    words[COUNT] = count;
    words[BARRIER] = batch.barrier;
    words[FLAGS] = (batch.endsTurn ? ENDS_TURN : 0) | (batch.isIdle ? IS_IDLE : 0) | (isMixed ? IS_MIXED : 0);
    doubles[WATERMARK] = batch.watermark;
    doubles[EPOCH] = batch.epoch;
    doubles.set(batch.times.subarray(0, count), HEADER_BYTES / 8);
    doubles.set(batch.watermarks.subarray(0, count), HEADER_BYTES / 8 + count);
    words.set(batch.hashes.subarray(0, count), HEADER_BYTES / 4 + count * 4);
    if (isMixed) bytes.set(batch.kinds.subarray(0, count), kindsOffset(count));
    words.set(header, recordsOffset(count, isMixed) / 4);
    rows.bytes.copy(bytes, rowsAt, 0, rows.at);
    return bytes.subarray(0, sizeBytes);
  }

  get sizeBytes(): number {
    return this.words[SIZE]! >>> 0;
  }

  decode(headers: HeaderReader): Batch {
    const { bytes, words, doubles } = this;
    const count = words[COUNT]!;
    const flags = words[FLAGS]!;
    const isMixed = (flags & IS_MIXED) !== 0;
    const reader = headers.open(this.reader, recordsOffset(count, isMixed) / 4);
    const records = BLANK_RECORDS.slice(0, count);
    for (let i = 0; i < count; i++) records[i] = reader.read();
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
