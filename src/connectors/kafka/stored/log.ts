/**
 * Messages as a checkpoint stores them, one after another: the time as a double, the key, the value, the number of
 * headers, and each one's name and value. Bytes follow their length, which is -1 for null. All is little-endian.
 */
import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import { checkVersion } from '../../stored-version.js';

/** What one worker wrote before one checkpoint. */
export interface PreparedLog {
  readonly version: 1 | 2;
  readonly checkpoint: number;
  readonly log: Uint8Array;
  /** The option as the run that wrote this had it. Version 1 lacks it. */
  readonly whenMarkerMissing?: string;
}

/** Adds the bytes of a value. After a throw, the caller takes back what it has added. */
export type AddBytes<Value = unknown> = (out: ByteBuffer, value: Value) => void;

const TIME_BYTES = 8;
const COUNT_BYTES = 4;
/** The most that the lengths, time and offset of a message take in a record batch, and the lengths of a header. */
const MESSAGE_BYTES = 36;
const HEADER_BYTES = 10;

export function checkPrepared({ version }: PreparedLog): void {
  if (version !== 1) checkVersion('Kafka messages', version, 2);
}

/** An upper bound on the bytes that a message takes in an uncompressed batch, from those that it takes in a log. */
export function sizeInBatch(logBytes: number, headerCount: number): number {
  return logBytes + (MESSAGE_BYTES - TIME_BYTES - 3 * COUNT_BYTES) + headerCount * (HEADER_BYTES - 2 * COUNT_BYTES);
}

/** The parts of a message are added in their stored order. */
export class LogWriter {
  private readonly out = new ByteBuffer();

  get sizeBytes(): number {
    return this.out.length;
  }

  addTime(time: number): void {
    const { out } = this;
    const at = out.reserve(TIME_BYTES);
    out.view.setFloat64(at, time, true);
    out.length = at + TIME_BYTES;
  }

  addCount(count: number): void {
    const { out } = this;
    const at = out.reserve(COUNT_BYTES);
    out.view.setInt32(at, count, true);
    out.length = at + COUNT_BYTES;
  }

  addPart<Value>(value: Value | null, add: AddBytes<Value>): void {
    const { out } = this;
    this.addCount(-1);
    if (value === null) return;
    const start = out.length;
    add(out, value);
    out.view.setInt32(start - COUNT_BYTES, out.length - start, true);
  }

  truncate(sizeBytes: number): void {
    this.out.length = sizeBytes;
  }

  take(): Uint8Array {
    const log = new Uint8Array(this.out.written);
    this.out.length = 0;
    return log;
  }
}

/** Stands on one message of a log at a time. The positions are those of bytes in `bytes`, after their lengths. */
export class LogCursor {
  readonly bytes: Buffer;
  readonly view: DataView;
  time = 0;
  keyAt = 0;
  keyLength = 0;
  valueAt = 0;
  valueLength = 0;
  headerCount = 0;
  private headersAt = 0;
  private start = 0;
  private end = 0;

  constructor(log: Uint8Array) {
    this.bytes = Buffer.from(log.buffer, log.byteOffset, log.length);
    this.view = new DataView(log.buffer, log.byteOffset, log.length);
  }

  get sizeInBatch(): number {
    return sizeInBatch(this.end - this.start, this.headerCount);
  }

  /** Moves to the next message, and returns false if there is none. */
  next(): boolean {
    const { view, end: start } = this;
    if (start >= this.bytes.length) return false;
    this.start = start;
    this.time = view.getFloat64(start, true);
    this.keyLength = view.getInt32(start + TIME_BYTES, true);
    this.keyAt = start + TIME_BYTES + COUNT_BYTES;
    this.valueAt = this.keyAt + Math.max(this.keyLength, 0) + COUNT_BYTES;
    this.valueLength = view.getInt32(this.valueAt - COUNT_BYTES, true);
    this.headersAt = this.valueAt + Math.max(this.valueLength, 0) + COUNT_BYTES;
    this.headerCount = view.getInt32(this.headersAt - COUNT_BYTES, true);
    this.end = this.headerCount === 0 ? this.headersAt : this.eachHeaderPart(() => {});
    return true;
  }

  /** Visits the name and then the value of each header, and returns where they end. */
  eachHeaderPart(visit: (at: number, length: number) => void): number {
    let at = this.headersAt;
    for (let left = 2 * this.headerCount; left > 0; left--) {
      const length = this.view.getInt32(at, true);
      visit(at + COUNT_BYTES, length);
      at += COUNT_BYTES + Math.max(length, 0);
    }
    return at;
  }
}
