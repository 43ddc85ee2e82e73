/** V8 copies a substring shorter than this. A longer one is a view that would keep the whole block alive. */
const SHORTEST_VIEW = 13;
const [TRUE, FALS] = ['true', 'fals'].map((word) => Buffer.from(word).readInt32LE()) as [number, number];

/** A place in a block of text. Readers move it past a value as they read that, so each byte is visited once. */
export class TextCursor {
  at = 0;
  readonly view: DataView;

  /** `latin1` has a character for each byte. */
  constructor(
    readonly bytes: Buffer,
    readonly latin1: string,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Moves past any digits, and returns the number that they make after those of `before`. */
  digits(before: number): number {
    const { bytes } = this;
    const { length } = bytes;
    let { at } = this;
    let value = before;
    for (; at < length; at++) {
      const digit = bytes[at]! ^ 0x30;
      if (digit > 9) break;
      value = value * 10 + digit;
    }
    this.at = at;
    return value;
  }

  /** Moves past `true` or `false`, whatever follows. For any other text it returns undefined, and stays. */
  truth(): boolean | undefined {
    const { at } = this;
    if (at + 'false'.length > this.bytes.length) return undefined;
    const word = this.view.getInt32(at, true);
    if (word !== TRUE && (word !== FALS || this.bytes[at + 4] !== 0x65)) return undefined;
    this.at = at + (word === TRUE ? 4 : 5);
    return word === TRUE;
  }

  /** Those bytes, which are ASCII, as a string that does not keep the block alive. */
  ascii(start: number, end: number): string {
    return end - start < SHORTEST_VIEW ? this.latin1.substring(start, end) : this.bytes.toString('latin1', start, end);
  }
}
