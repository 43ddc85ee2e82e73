import * as F from '../../stored/shaped-value.js';
import { compileReader, compileWriter, type ReadShape, type WriteShape } from '../shape-code.js';

/**
 * The start of an encoded object, up to the end of its names. It is often half of a small value, and the same in all
 * the values of a state, so a cache keeps it once. The rest of a value is its body.
 */
export class ShapeHeader {
  readonly names: readonly string[];
  readonly read: ReadShape;
  readonly write: WriteShape;

  private constructor(readonly words: Int32Array) {
    this.names = JSON.parse(Buffer.from(words.buffer, 4).toString()) as string[];
    this.read = compileReader(this.names);
    this.write = compileWriter(this.names);
  }

  /** Returns the header of the encoded value at `at`, if that is an object whose names fill whole words. */
  static of(words: Int32Array, at: number): ShapeHeader | undefined {
    const namesBytes = words[at]! >>> 16;
    const isWhole = (words[at]! & 0xffff) === (F.SHAPED | (F.NEW_SHAPE << 8)) && namesBytes % 4 === 0;
    return isWhole ? new ShapeHeader(words.slice(at, at + 1 + namesBytes / 4)) : undefined;
  }

  /** Whether the encoded value at `at` starts with this header. */
  begins(words: Int32Array, at: number): boolean {
    const own = this.words;
    for (let i = 0; i < own.length; i++) if (own[i] !== words[at + i]) return false;
    return true;
  }

  /** Whether the value has exactly these names, in this order. */
  fits(value: unknown): value is object {
    if (typeof value !== 'object' || value === null || Array.isArray(value) || ArrayBuffer.isView(value)) return false;
    const { names } = this;
    let count = 0;
    for (const name in value) if (name !== names[count++]) return false;
    return count === names.length;
  }
}
