import { checkValue } from '../codec/check.js';
import { isDense, kindOf, symbolKeyOf } from '../codec/kind.js';
import { MAX_DEPTH } from '../codec/refusal.js';
import { codecOf } from '../codec/registry.js';
import type { TextBuffer } from '../codec/text.js';
import * as F from '../stored/row.js';
import { encodeNestedValue } from '../stored/value.js';
import { type FieldWriter, MAX_NUMBER_BYTES } from './shape-code.js';
import { Shapes } from './shapes.js';

const FRESH_BYTES = 2048;
const ALWAYS_KEPT_BYTES = 2 ** 18;
/** Large and small rows often alternate, so a large buffer goes only after this many uses that did not need it. */
const IDLE_USES = 32;
/** Up to here, a loop over the characters beats a call into Node. */
const LOOPED_CHARACTERS = 64;
const BEYOND_LATIN1 = /[\u0100-\uffff]/;
const NO_LIMIT = 2 ** 31 - 1;

/** Encodes values in the row format, end to end, into a buffer that grows. */
export class RowWriter implements FieldWriter {
  at = 0;
  /** The mask of the shapes that have been written since `begin`. */
  used = 0;
  /** The limit has been passed. Throwing would cost too much, so the rest of the value is skipped. */
  isOverLimit = false;
  words: Int32Array = new Int32Array(FRESH_BYTES / 4);
  bytes: TextBuffer = Buffer.from(this.words.buffer) as TextBuffer;
  private view = new DataView(this.words.buffer);
  private limitBytes = NO_LIMIT;
  /** The lower of the limit and the buffer's size. */
  private endBytes = FRESH_BYTES;
  private capacityBytes = FRESH_BYTES;
  private idleUses = 0;

  constructor(public shapes: Shapes = new Shapes()) {}

  /** Starts again. With a limit, an instance of a class counts as over it, since its codec may be slow. */
  begin(limitBytes: number = NO_LIMIT): void {
    if (this.capacityBytes > ALWAYS_KEPT_BYTES) this.shrinkIfIdle();
    this.at = this.used = 0;
    this.isOverLimit = false;
    this.limitBytes = limitBytes;
    this.endBytes = Math.min(limitBytes, this.capacityBytes);
  }

  /**
   * Throws a MillraceError, having written nothing, for a value that would not come back equal. `isOwnArray` says that
   * the value is an array of the engine's, which need not be checked for holes and named properties.
   */
  write(value: unknown, isOwnArray: boolean = false): void {
    const { at } = this;
    try {
      if (isOwnArray) this.writeElements(value as unknown[], 0);
      else this.writeNested(value, 0);
    } catch (error) {
      this.at = at;
      // The path in the error starts at the part that was refused, so the whole is walked for a better one.
      for (const part of isOwnArray ? (value as unknown[]) : [value]) checkValue(part, 0);
      throw error;
    }
  }

  /** Fills the last word with zeros, and returns the number of words. */
  pad(): number {
    for (; (this.at & 3) !== 0; this.at++) this.bytes[this.at] = 0;
    return this.at >> 2;
  }

  reserve(sizeBytes: number): DataView {
    if (this.at + sizeBytes > this.endBytes) this.grow(sizeBytes);
    return this.view;
  }

  /** Writes a value that lies inside `depth` objects. */
  writeNested(value: unknown, depth: number): void {
    if (typeof value === 'object') {
      if (value === null) this.writeTag(F.NULL);
      else if (!this.isOverLimit && !this.writeObject(value, depth + 1)) this.writeOther(value, depth);
    } else if (typeof value === 'number') this.writeNumber(value);
    else if (typeof value === 'string') this.writeString(value);
    else if (typeof value === 'boolean') this.writeTag(value ? F.TRUE : F.FALSE);
    else if (value === undefined) this.writeTag(F.UNDEFINED);
    else if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) {
      this.writeTag(F.BIGINT);
      this.reserve(8).setBigInt64(this.skip(8), value, true);
    } else this.writeOther(value, depth);
  }

  writeString(text: string): void {
    const { length } = text;
    if (length > LOOPED_CHARACTERS) {
      this.writeLongString(text);
      return;
    }
    const view = this.reserve(1 + length);
    const at = this.at + 1;
    let seen = 0;
    for (let i = 0; i < length; i++) {
      const code = text.charCodeAt(i);
      view.setUint8(at + i, code);
      seen |= code;
    }
    if (seen > 0xff) {
      this.writeWideString(text);
      return;
    }
    view.setUint8(at - 1, F.SHORT_TEXT + length);
    this.at = at + length;
  }

  private writeWideString(text: string): void {
    this.writeSized(F.UTF16, text.length);
    const view = this.reserve(text.length * 2);
    for (let i = 0, at = this.skip(text.length * 2); i < text.length; i++)
      view.setUint16(at + i * 2, text.charCodeAt(i), true);
  }

  private writeLongString(text: string): void {
    const { length } = text;
    if (!this.fits(length)) return;
    const isWide = BEYOND_LATIN1.test(text);
    const sizeBytes = isWide ? length * 2 : length;
    this.writeSized(isWide ? F.UTF16 : F.LATIN1, length);
    this.reserve(sizeBytes);
    if (this.isOverLimit) return;
    if (isWide) this.bytes.ucs2Write(text, this.skip(sizeBytes), sizeBytes);
    else this.bytes.latin1Write(text, this.skip(sizeBytes), sizeBytes);
  }

  private writeTag(tag: number): void {
    this.reserve(1).setUint8(this.at++, tag);
  }

  private writeSized(tag: number, size: number): void {
    const view = this.reserve(5);
    view.setUint8(this.at, tag);
    view.setUint32(this.at + 1, size, true);
    this.at += 5;
  }

  private writeNumber(value: number): void {
    const view = this.reserve(MAX_NUMBER_BYTES);
    if ((value | 0) === value && (value !== 0 || 1 / value > 0)) {
      view.setUint8(this.at, F.INTEGER);
      view.setInt32(this.at + 1, value, true);
      this.at += 5;
    } else {
      view.setUint8(this.at, F.DOUBLE);
      view.setFloat64(this.at + 1, value, true);
      this.at += 9;
    }
  }

  /** Returns false, having written nothing, for an object that is left to `encodeValue` to encode or refuse. */
  private writeObject(value: object, depth: number): boolean {
    // Looking for a typed array's shape would list all of its indexes.
    if (depth > MAX_DEPTH || ArrayBuffer.isView(value)) return false;
    if (Array.isArray(value)) {
      if (!this.fits(value.length)) return true;
      if (kindOf(value) !== 'array' || !isDense(value)) return false;
      this.writeElements(value, depth);
      return true;
    }
    const shape = this.shapes.of(value);
    if (shape === undefined || !shape.write(value, shape.tag, this, depth)) return this.writeBuiltIn(value, depth);
    this.used |= shape.bit;
    return true;
  }

  private writeElements(array: readonly unknown[], depth: number): void {
    const count = array.length;
    this.writeSized(F.ARRAY, count);
    for (let i = 0; i < count && !this.isOverLimit; i++) this.writeNested(array[i], depth);
  }

  private writeBuiltIn(value: object, depth: number): boolean {
    const kind = kindOf(value);
    if (kind === 'object') {
      if (symbolKeyOf(value) !== undefined) return false;
      const entries = Object.entries(value);
      return this.writeCollection(F.FIELDS, entries, entries.length, depth);
    }
    for (const _extraProperty in value) return false;
    if (kind === 'map') return this.writeCollection(F.MAP, value as Map<0, 0>, (value as Map<0, 0>).size, depth);
    if (kind === 'set') return this.writeCollection(F.SET, value as Set<0>, (value as Set<0>).size, depth);
    if (kind !== 'date') return false;
    this.writeTag(F.DATE);
    this.reserve(8).setFloat64(this.skip(8), (value as Date).getTime(), true);
    return true;
  }

  private writeCollection(kind: number, entries: Iterable<unknown>, count: number, depth: number): true {
    if (!this.fits(count)) return true;
    this.writeTag(F.COLLECTION);
    this.writeSized(kind, count);
    for (const entry of entries) {
      if (kind !== F.SET) this.writeNested((entry as unknown[])[0], depth);
      this.writeNested(kind === F.SET ? entry : (entry as unknown[])[1], depth);
    }
    return true;
  }

  private writeOther(value: unknown, depth: number): void {
    if (this.limitBytes < NO_LIMIT && typeof value === 'object' && codecOf(value!) !== undefined)
      this.isOverLimit = true;
    if (this.isOverLimit || (ArrayBuffer.isView(value) && !this.fits(value.byteLength))) return;
    const encoded = encodeNestedValue(value, depth);
    this.writeSized(F.VALUE, encoded.length);
    this.reserve(encoded.length);
    if (!this.isOverLimit) this.bytes.set(encoded, this.skip(encoded.length));
  }

  /** Moves past some bytes, and returns where they start. */
  private skip(sizeBytes: number): number {
    this.at += sizeBytes;
    return this.at - sizeBytes;
  }

  /** Notes at once that something of at least this size is over the limit, which saves walking it. */
  private fits(leastBytes: number): boolean {
    if (leastBytes > this.limitBytes) this.isOverLimit = true;
    return !this.isOverLimit;
  }

  /** Past the limit it goes back to the start, where generated code finds room for any object's numbers. */
  private grow(sizeBytes: number): void {
    if (this.at + sizeBytes > this.limitBytes) {
      this.isOverLimit = true;
      this.at = 0;
    } else {
      this.resize(Math.max((this.at + sizeBytes + 3) & ~3, Math.min(this.capacityBytes * 2, 2 ** 30)));
    }
  }

  private shrinkIfIdle(): void {
    this.idleUses = this.at * 4 < this.capacityBytes ? this.idleUses + 1 : 0;
    if (this.idleUses < IDLE_USES) return;
    this.at = this.idleUses = 0;
    this.resize(FRESH_BYTES);
  }

  private resize(capacityBytes: number): void {
    const { bytes } = this;
    this.words = new Int32Array(capacityBytes / 4);
    this.bytes = Buffer.from(this.words.buffer) as TextBuffer;
    this.view = new DataView(this.words.buffer);
    bytes.copy(this.bytes, 0, 0, this.at);
    this.capacityBytes = capacityBytes;
    this.endBytes = Math.min(this.limitBytes, capacityBytes);
  }
}
