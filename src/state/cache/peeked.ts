import { decodeValue } from '../../data/stored/value.js';
import { doubleAt, entryValue } from '../stored/runs.js';

/** A read-only view of an entry. Read its columns before the table changes. */
export class Peeked {
  constructor(
    /** The entry's columns start at `at` in this array. */
    readonly numbers: ArrayLike<number>,
    readonly at: number,
    readonly object: unknown,
    /** The object is the row's own, and not a copy. */
    readonly isLive: boolean = false,
  ) {}

  /** Decodes an entry that was read from the store. */
  static of(words: Int32Array, at: number, width: number): Peeked {
    const valueAt = entryValue(words, at);
    const columns = Array.from({ length: width }, (_, i) => doubleAt(words, valueAt + i * 2));
    const objectBytes = words[at + 1]! - width * 8;
    const offset = words.byteOffset + valueAt * 4 + width * 8;
    return new Peeked(
      columns,
      0,
      objectBytes > 0 ? decodeValue(new Uint8Array(words.buffer, offset, objectBytes)) : undefined,
    );
  }

  column(index: number): number {
    return this.numbers[this.at + index]!;
  }
}
