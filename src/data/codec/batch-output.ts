import { encodeValue } from '../stored/value.js';
import {
  BEYOND_LATIN1,
  DOUBLE,
  HEADER_BYTES,
  INTEGER,
  MAX_NUMBER_BYTES,
  MAX_SHORT_TEXT,
  SHORT_TEXT,
  TEXT,
  type TextBuffer,
  VALUE,
} from './batch-format.js';

const FRESH_BYTES = 2 ** 16;
const ALWAYS_KEPT_BYTES = 2 ** 20;
/** Large and small batches often alternate, so a large buffer is freed only after this many that did not need it. */
const IDLE_BATCHES = 32;
/** Keeps the text far below V8's limit on a string, and bounds what one wide character can double. */
const MAX_TEXT_LENGTH = 2 ** 20;

/** The growing bytes of one batch at a time. Generated code writes straight to `view`, and moves `at`. */
export class BatchOutput {
  private bytes = Buffer.allocUnsafeSlow(FRESH_BYTES) as TextBuffer;
  private capacity: number = FRESH_BYTES;
  /** Joining strings and copying them once beats a loop over characters, by five times at the length of a UUID. */
  private text = '';
  private idleBatches = 0;
  view: DataView = new DataView(this.bytes.buffer);
  at: number = HEADER_BYTES;

  begin(): void {
    this.at = HEADER_BYTES;
    this.text = '';
    if (this.idleBatches < IDLE_BATCHES) return;
    this.idleBatches = 0;
    this.resize(FRESH_BYTES);
  }

  /** The result is valid until the next `begin`. */
  finish(): Uint8Array {
    const { text, at } = this;
    this.text = '';
    const characterBytes = BEYOND_LATIN1.test(text) ? 2 : 1;
    const textBytes = text.length * characterBytes;
    const view = this.reserve(textBytes);
    view.setUint32(0, at, true);
    view.setUint8(4, characterBytes);
    if (characterBytes === 1) this.bytes.latin1Write(text, at, textBytes);
    else this.bytes.ucs2Write(text, at, textBytes);
    const sizeBytes = at + textBytes;
    const oversized = this.capacity > Math.max(ALWAYS_KEPT_BYTES, sizeBytes * 4);
    this.idleBatches = oversized ? this.idleBatches + 1 : 0;
    return this.bytes.subarray(0, sizeBytes);
  }

  /** Makes room after `at`. Any earlier view may be stale from here on. */
  reserve(sizeBytes: number): DataView {
    if (this.at + sizeBytes > this.capacity) this.resize(Math.max(this.at + sizeBytes, this.capacity * 2));
    return this.view;
  }

  writeTag(tag: number): void {
    this.reserve(1).setUint8(this.at++, tag);
  }

  writeSized(tag: number, size: number): void {
    const view = this.reserve(5);
    view.setUint8(this.at, tag);
    view.setUint32(this.at + 1, size, true);
    this.at += 5;
  }

  writeNumber(value: number): void {
    const view = this.reserve(MAX_NUMBER_BYTES);
    if (Object.is(value | 0, value)) {
      view.setUint8(this.at, INTEGER);
      view.setInt32(this.at + 1, value, true);
      this.at += 5;
    } else {
      view.setUint8(this.at, DOUBLE);
      view.setFloat64(this.at + 1, value, true);
      this.at += 9;
    }
  }

  writeString(value: string): void {
    if (value.length <= MAX_SHORT_TEXT) this.writeTag(SHORT_TEXT + value.length);
    else if (this.text.length + value.length <= MAX_TEXT_LENGTH) this.writeSized(TEXT, value.length);
    else {
      this.writeEncoded(encodeValue(value));
      return;
    }
    this.text += value;
  }

  /** Takes the output of `encodeValue`. */
  writeEncoded(encoded: Uint8Array): void {
    this.writeSized(VALUE, encoded.length);
    this.reserve(encoded.length);
    this.bytes.set(encoded, this.at);
    this.at += encoded.length;
  }

  private resize(capacity: number): void {
    const bytes = Buffer.allocUnsafeSlow(capacity) as TextBuffer;
    this.bytes.copy(bytes, 0, 0, this.at);
    this.bytes = bytes;
    this.capacity = capacity;
    this.view = new DataView(bytes.buffer);
  }
}
