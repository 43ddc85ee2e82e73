import * as F from '../../stored/shaped-value.js';
import { BEYOND_LATIN1, MAX_NUMBER_BYTES, type TextBuffer } from '../batch-format.js';
import { isDense, kindOf, symbolKeyOf } from '../kind.js';
import { MAX_DEPTH } from '../refusal.js';
import { compileWriter, type FieldOutput, type ValueWriter } from '../shape-code.js';
import { type Shape, ShapeTable } from '../shape-table.js';
import type { ShapeHeader } from './shape-header.js';

/** A larger value is left to msgpackr. */
const CAPACITY_BYTES = 256 * 1024;
const MAX_SHAPES_PER_THREAD = 512;
/** Objects in use as dictionaries fill the table of shapes, so a full one is emptied after this many values. */
const VALUES_PER_TABLE = 1_000_000;
/** Up to this length, a loop over the characters beats a call into Node. */
const LOOPED_CHARACTERS = 32;
/** Searching for symbol keys costs more than encoding, so only this many objects of each shape are searched. */
const SEARCHED_OBJECTS = 1024;

/** Holds the last value that was encoded on this thread. */
export const SHAPED_OUTPUT: Int32Array = new Int32Array(CAPACITY_BYTES / 4);

interface ShapeIntro {
  readonly bytes: Uint8Array;
  /** The number of the last value that used the shape, and the shape's tag within that value. */
  value: number;
  tag: number;
  searched: number;
}

/** Throwing costs more than msgpackr does, so an unsupported value only sets `isUnfit`, which skips the rest. */
class ShapedEncoder implements FieldOutput, ValueWriter {
  at = 0;
  private readonly bytes = Buffer.from(SHAPED_OUTPUT.buffer) as TextBuffer;
  private limitBytes = 0;
  private readonly view = new DataView(this.bytes.buffer);
  private readonly shapes = new ShapeTable(compileWriter, MAX_SHAPES_PER_THREAD);
  /** These are indexed by the tag that a shape has in the table. */
  private readonly intros: ShapeIntro[] = [];
  private values = 0;
  private shapesInValue = 0;
  private isUnfit = false;
  /** This guards against re-entry, since a getter may store a value of its own. */
  private isBusy = false;

  encode(value: unknown, limitBytes: number, header: ShapeHeader | undefined): number {
    if (this.isBusy) return -1;
    if (++this.values % VALUES_PER_TABLE === 0 && this.shapes.size === MAX_SHAPES_PER_THREAD) {
      this.shapes.truncate(0);
      this.intros.length = 0;
    }
    this.limitBytes = limitBytes;
    this.shapesInValue = header === undefined ? 0 : 1;
    this.isUnfit = false;
    this.bytes[0] = F.SHAPED;
    this.at = header === undefined ? 1 : 0;
    this.isBusy = true;
    try {
      if (header === undefined) this.write(value, 0);
      else if (!header.write(value as object, F.SHAPE, this, this, 1)) return -1;
    } finally {
      this.isBusy = false;
    }
    if (this.isUnfit) return -1;
    // The last word is padded with zeros, so that a copy of whole words has no bytes of an earlier value.
    for (let at = this.at; at % 4 !== 0; at++) this.bytes[at] = 0;
    return this.at;
  }

  reserve(sizeBytes: number): DataView {
    if (this.at + sizeBytes > this.limitBytes) {
      this.isUnfit = true;
      this.at = 0;
    }
    return this.view;
  }

  write(value: unknown, depth: number): void {
    if (this.isUnfit) return;
    if (typeof value === 'number') this.writeNumber(value);
    else if (typeof value === 'string') this.writeString(value);
    else if (typeof value === 'boolean') this.writeTag(value ? F.TRUE : F.FALSE);
    else if (value === undefined) this.writeTag(F.UNDEFINED);
    else if (value === null) this.writeTag(F.NULL);
    else if (typeof value !== 'object' || !this.writeObject(value, depth + 1)) this.isUnfit = true;
  }

  writeString(text: string): void {
    const { length } = text;
    const { bytes } = this;
    const view = this.reserve(5 + length * 2);
    if (this.isUnfit) return;
    const { at } = this;
    let seen = 0;
    if (length <= LOOPED_CHARACTERS) {
      for (let i = 0; i < length; i++) {
        const code = text.charCodeAt(i);
        bytes[at + 1 + i] = code;
        seen |= code;
      }
    }
    const isWide = length <= LOOPED_CHARACTERS ? seen > 0xff : BEYOND_LATIN1.test(text);
    if (!isWide && length <= F.MAX_SHORT_TEXT) {
      bytes[at] = F.SHORT_TEXT + length;
      if (length > LOOPED_CHARACTERS) bytes.latin1Write(text, at + 1, length);
      this.at = at + 1 + length;
    } else {
      bytes[at] = isWide ? F.UTF16 : F.LATIN1;
      view.setUint32(at + 1, length, true);
      this.at = at + 5 + (isWide ? bytes.ucs2Write(text, at + 5, length * 2) : bytes.latin1Write(text, at + 5, length));
    }
  }

  private writeTag(tag: number): void {
    this.reserve(1).setUint8(this.at++, tag);
  }

  private writeNumber(value: number): void {
    const view = this.reserve(MAX_NUMBER_BYTES);
    const isInteger = Object.is(value | 0, value);
    view.setUint8(this.at, isInteger ? F.INTEGER : F.DOUBLE);
    if (isInteger) view.setInt32(this.at + 1, value, true);
    else view.setFloat64(this.at + 1, value, true);
    this.at += isInteger ? 5 : 9;
  }

  private writeObject(value: object, depth: number): boolean {
    // Looking for a typed array's shape would list all of its indexes.
    if (depth > MAX_DEPTH || ArrayBuffer.isView(value)) return false;
    if (Array.isArray(value)) return kindOf(value) === 'array' && this.writeElements(value, depth);
    const shape = this.shapes.find(value) ?? this.shapes.learn(value);
    if (shape === undefined) return false;
    this.intros[shape.tag] ??= introOf(shape);
    const intro = this.intros[shape.tag]!;
    if (intro.searched < SEARCHED_OBJECTS) {
      if (symbolKeyOf(value) !== undefined) return false;
      intro.searched++;
    }
    return (intro.value === this.values || this.announce(intro)) && shape.write(value, intro.tag, this, this, depth);
  }

  private writeElements(array: readonly unknown[], depth: number): boolean {
    const count = array.length;
    if (count > this.limitBytes || !isDense(array)) return false;
    const view = this.reserve(5);
    view.setUint8(this.at, F.ARRAY);
    view.setUint32(this.at + 1, count, true);
    this.at += 5;
    for (let i = 0; i < count && !this.isUnfit; i++) this.write(array[i], depth);
    return true;
  }

  private announce(intro: ShapeIntro): boolean {
    const { bytes } = intro;
    if (this.shapesInValue === F.MAX_SHAPES_IN_VALUE || bytes.length > 0xffff) return false;
    intro.value = this.values;
    intro.tag = F.SHAPE + this.shapesInValue++;
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.at);
    this.at += bytes.length;
    return true;
  }
}

/** Spaces make the names fill whole words, as a `ShapeHeader` needs. */
function introOf({ names }: Shape): ShapeIntro {
  const json = JSON.stringify(names);
  const text = Buffer.from(json + ' '.repeat(-Buffer.byteLength(json) & 3));
  const bytes = Buffer.concat([Uint8Array.of(F.NEW_SHAPE, text.length, text.length >> 8), text]);
  return { bytes, value: 0, tag: 0, searched: 0 };
}

const encoder = new ShapedEncoder();

/** Returns the size in bytes, or -1 for a value that needs another encoding, or may be over the limit. */
export function encodeShaped(value: unknown, limitBytes: number = CAPACITY_BYTES): number {
  return encoder.encode(value, limitBytes, undefined);
}

/** Like `encodeShaped`, for an object that fits `header`. The header itself is left out of the output. */
export function encodeBody(value: object, header: ShapeHeader, limitBytes: number): number {
  return encoder.encode(value, limitBytes, header);
}
