import { isUtf8 } from 'node:buffer';

/** V8 copies a shorter substring. A longer one would keep the whole chunk alive. */
const SLICED_FROM = 13;

/** Bytes that hold many values, which are read in place by their start and end. */
export class Chunk {
  private readonly view: DataView;
  private latin1: string | undefined = undefined;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** It has a character for each byte. */
  get text(): string {
    this.latin1 ??= this.bytes.toString('latin1');
    return this.latin1;
  }

  isUtf8(start: number, end: number): boolean {
    return this.isAscii(start, end) || isUtf8(this.bytes.subarray(start, end));
  }

  /** Undefined if the bytes are not UTF-8. */
  string(start: number, end: number): string | undefined {
    if (end - start < SLICED_FROM && this.isAscii(start, end)) return this.text.substring(start, end);
    return this.isUtf8(start, end) ? this.bytes.toString('utf8', start, end) : undefined;
  }

  /** A view would keep the whole chunk in memory. */
  copy(start: number, end: number): Uint8Array {
    return new Uint8Array(this.bytes.subarray(start, end));
  }

  /** For a short range, this loop is quicker than a call into Node. */
  private isAscii(start: number, end: number): boolean {
    let seen = 0;
    let at = start;
    for (; at + 4 <= end; at += 4) seen |= this.view.getInt32(at, true);
    for (; at < end; at++) seen |= this.bytes[at]!;
    return (seen & 0x80808080) === 0;
  }
}
