import {
  DOUBLE,
  HEADER_BYTES,
  INTEGER,
  LATIN1,
  MAX_NUMBER_BYTES,
  MAX_SHORT_TEXT,
  SHORT_TEXT,
  type TextBuffer,
  UTF16,
  VALUE,
} from './batch-format.js';

const FRESH_BYTES = 2 ** 16;
const ALWAYS_KEPT_BYTES = 2 ** 20;
/** Large and small batches often alternate, so a large buffer goes only after this many that did not need it. */
const IDLE_BATCHES = 32;
/** Up to this length, a loop beats a call into Node. */
const MAX_LOOPED_TEXT = 40;
const BEYOND_LATIN1 = /[\u0100-\uffff]/;

/** The growing bytes of one batch at a time. Generated code writes straight to `view`, and moves `at`. */
export class BatchOutput {
  private bytes = Buffer.allocUnsafeSlow(FRESH_BYTES) as TextBuffer;
  private capacity: number = FRESH_BYTES;
  private text: Uint8Array = new Uint8Array(FRESH_BYTES);
  private textAt = 0;
  private idleBatches = 0;
  view: DataView = new DataView(this.bytes.buffer);
  at: number = HEADER_BYTES;

  begin(): void {
    this.at = HEADER_BYTES;
    this.textAt = 0;
    if (this.idleBatches < IDLE_BATCHES) return;
    this.idleBatches = 0;
    this.text = new Uint8Array(FRESH_BYTES);
    this.resize(FRESH_BYTES);
  }

  /** The result is valid until the next `begin`. */
  finish(): Uint8Array {
    this.reserve(this.textAt).setUint32(0, this.at, true);
    this.bytes.set(this.text.subarray(0, this.textAt), this.at);
    const sizeBytes = this.at + this.textAt;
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
    const length = value.length;
    if (length <= MAX_SHORT_TEXT) {
      if (this.textAt + length > this.text.length) this.growText();
      if (copyLatin1(value, this.text, this.textAt)) {
        this.textAt += length;
        this.writeTag(SHORT_TEXT + length);
        return;
      }
    }
    this.writeInlineString(value);
  }

  /** Takes the output of `encodeValue`. */
  writeEncoded(encoded: Uint8Array): void {
    this.writeSized(VALUE, encoded.length);
    this.reserve(encoded.length);
    this.bytes.set(encoded, this.at);
    this.at += encoded.length;
  }

  private writeInlineString(value: string): void {
    const length = value.length;
    const view = this.reserve(5 + length * 2);
    const start = this.at + 5;
    let latin1: boolean;
    if (length <= MAX_LOOPED_TEXT) {
      latin1 = copyLatin1(value, this.bytes, start);
      if (!latin1) copyUtf16(value, view, start);
    } else {
      latin1 = !BEYOND_LATIN1.test(value);
      if (latin1) this.bytes.latin1Write(value, start, length);
      else this.bytes.ucs2Write(value, start, length * 2);
    }
    const sizeBytes = latin1 ? length : length * 2;
    this.writeSized(latin1 ? LATIN1 : UTF16, sizeBytes);
    this.at += sizeBytes;
  }

  private resize(capacity: number): void {
    const bytes = Buffer.allocUnsafeSlow(capacity) as TextBuffer;
    this.bytes.copy(bytes, 0, 0, this.at);
    this.bytes = bytes;
    this.capacity = capacity;
    this.view = new DataView(bytes.buffer);
  }

  private growText(): void {
    const text = new Uint8Array(this.text.length * 2);
    text.set(this.text);
    this.text = text;
  }
}

/** Copies first and tells afterwards whether every character fitted, which keeps a branch out of the loop. */
function copyLatin1(value: string, target: Uint8Array, start: number): boolean {
  let bits = 0;
  for (let index = 0; index < value.length; index++) {
    const code = value.charCodeAt(index);
    bits |= code;
    target[start + index] = code;
  }
  return bits <= 0xff;
}

function copyUtf16(value: string, target: DataView, start: number): void {
  for (let index = 0; index < value.length; index++) target.setUint16(start + index * 2, value.charCodeAt(index), true);
}
