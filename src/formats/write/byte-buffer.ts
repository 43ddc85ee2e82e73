const FIRST_BYTES = 256;
/** Up to this length a loop is quicker than a call into Node. */
export const SHORT_CHARACTERS = 48;

/** Bytes that writers add to. It grows by doubling, and is used again after `length` has been set back. */
export class ByteBuffer {
  bytes: Buffer = Buffer.allocUnsafeSlow(FIRST_BYTES);
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;

  /** What has been written. It is valid until more is. */
  get written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  /** False if it is mostly empty, as after one huge record and then small ones. */
  get isWorthKeeping(): boolean {
    return this.bytes.length <= 4 * Math.max(this.length, FIRST_BYTES);
  }

  /** Makes room for that many more bytes, and returns where they go. It may replace `bytes` and `view`. */
  reserve(sizeBytes: number): number {
    if (this.length + sizeBytes > this.bytes.length) this.grow(this.length + sizeBytes);
    return this.length;
  }

  addByte(byte: number): void {
    const at = this.reserve(1);
    this.bytes[at] = byte;
    this.length = at + 1;
  }

  addBytes(bytes: Uint8Array): void {
    const at = this.reserve(bytes.length);
    this.bytes.set(bytes, at);
    this.length = at + bytes.length;
  }

  /** Adds it in UTF-8. */
  addText(text: string): void {
    if (text.length <= SHORT_CHARACTERS && this.addIfAllowed(text, ASCII)) return;
    const at = this.reserve(Buffer.byteLength(text));
    this.length = at + this.bytes.write(text, at);
  }

  /** Adds the text only if `allowed`, from `asciiWhere`, has all its characters. */
  addIfAllowed(text: string, allowed: Uint8Array): boolean {
    const { length } = text;
    const at = this.reserve(length);
    const { bytes } = this;
    for (let i = 0; i < length; i++) {
      const code = text.charCodeAt(i);
      if (code > 0x7f || allowed[code] === 0) return false;
      bytes[at + i] = code;
    }
    this.length = at + length;
    return true;
  }

  private grow(neededBytes: number): void {
    const bytes = Buffer.allocUnsafeSlow(Math.max(neededBytes, 2 * this.bytes.length));
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }
}

/** Adds a record's line. */
export type AddRecord = (out: ByteBuffer, record: unknown) => void;

/** A table with 1 at the code of each ASCII character that passes. */
export function asciiWhere(passes: (character: string) => boolean): Uint8Array {
  return Uint8Array.from({ length: 128 }, (_, code) => Number(passes(String.fromCharCode(code))));
}

const ASCII = asciiWhere(() => true);
