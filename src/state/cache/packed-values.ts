import type { TextBuffer } from '../../data/codec/batch-format.js';
import { ShapedDecoder } from '../../data/codec/shaped/decode.js';
import { encodeBody, encodeShaped, SHAPED_OUTPUT } from '../../data/codec/shaped/encode.js';
import { ShapeHeader } from '../../data/codec/shaped/shape-header.js';
import { SHAPED } from '../../data/stored/shaped-value.js';
import { bytesOf, copyWords } from '../stored/runs.js';

const MAX_PACKED_BYTES = 256;
/** The encoder reserves room for the widest form of each field, so its limit must be higher. */
const ENCODING_BYTES = MAX_PACKED_BYTES * 4;

// These words come before each value.
/** Holds the value's capacity in words in the high 16 bits, and its size in bytes in the low 16. */
const SIZES = 0;
/** Holds the row that owns the value, or -1 once the value is removed. */
const OWNER = 1;
const META_WORDS = 2;
/** Capacity is rounded up to a multiple of this, so that a value that grows a little seldom has to move. */
const ROOM_WORDS = 4;
/** This is more than 4 to account for the array's average slack. */
const BYTES_PER_WORD = 5;
const SPARE_WORDS = 1024;
const NO_WORDS = new Int32Array(0);
const NO_DECODER = new ShapedDecoder(bytesOf(NO_WORDS) as TextBuffer);

/**
 * Small values in their shaped encoding, end to end in one array. As objects, a great many would each be copied by the
 * garbage collector, miss the CPU cache field by field, and be encoded for every checkpoint.
 *
 * A value that shares the first value's `ShapeHeader` is kept without it. Only a whole value starts with `SHAPED`.
 */
export class PackedValues {
  words: Int32Array = NO_WORDS;
  private decoder: ShapedDecoder = NO_DECODER;
  private header: ShapeHeader | undefined = undefined;
  private end = 0;
  private liveWords = 0;

  /** `moved` is called with the new offset of each value that a compaction moves. */
  constructor(private readonly moved: (owner: number, place: number) => void) {}

  get sizeBytes(): number {
    return this.liveWords * BYTES_PER_WORD;
  }

  heldBytesOf(place: number): number {
    return (META_WORDS + (this.words[place + SIZES]! >>> 16)) * BYTES_PER_WORD;
  }

  /** Returns the size in bytes of the encoded value, including its shape header. */
  sizeOf(place: number): number {
    return (this.words[place + SIZES]! & 0xffff) + (this.isWhole(place) ? 0 : this.header!.words.length * 4);
  }

  /** Copies the encoded value, including its shape header. */
  copy(place: number, to: Int32Array, at: number): void {
    const header = this.isWhole(place) ? NO_WORDS : this.header!.words;
    copyWords(header, 0, header.length, to, at);
    copyWords(this.words, place + META_WORDS, ((this.words[place + SIZES]! & 0xffff) + 3) >> 2, to, at + header.length);
  }

  get(place: number): unknown {
    const at = (place + META_WORDS) * 4;
    return this.isWhole(place) ? this.decoder.decode(at) : this.decoder.decodeBody(at, this.header!);
  }

  /**
   * Replaces the value at `old`, or adds one if that is -1, and returns the new value's offset. If the value is not
   * small, plain data, it changes nothing and returns -1.
   */
  put(owner: number, old: number, value: unknown): number {
    const { header } = this;
    if (header === undefined || !header.fits(value)) {
      const sizeBytes = encodeShaped(value, ENCODING_BYTES);
      return sizeBytes < 0 ? -1 : this.putEncoded(owner, old, SHAPED_OUTPUT, 0, sizeBytes);
    }
    const sizeBytes = encodeBody(value, header, ENCODING_BYTES);
    const fits = sizeBytes >= 0 && sizeBytes + header.words.length * 4 <= MAX_PACKED_BYTES;
    return fits ? this.store(owner, old, SHAPED_OUTPUT, 0, sizeBytes) : -1;
  }

  /** Like `put`, but takes a value that is already in one of the stored encodings. */
  putEncoded(owner: number, old: number, from: Int32Array, at: number, sizeBytes: number): number {
    if (sizeBytes > MAX_PACKED_BYTES || (from[at]! & 0xff) !== SHAPED) return -1;
    this.header ??= ShapeHeader.of(from, at);
    const headerWords = this.header?.begins(from, at) ? this.header.words.length : 0;
    return this.store(owner, old, from, at + headerWords, sizeBytes - headerWords * 4);
  }

  remove(place: number): void {
    this.words[place + OWNER] = -1;
    this.liveWords -= META_WORDS + (this.words[place + SIZES]! >>> 16);
    if ((this.liveWords + SPARE_WORDS) * 4 < this.words.length) this.repack(0);
  }

  private isWhole(place: number): boolean {
    return (this.words[place + META_WORDS]! & 0xff) === SHAPED;
  }

  private store(owner: number, old: number, from: Int32Array, at: number, sizeBytes: number): number {
    const count = (sizeBytes + 3) >> 2;
    let place = old;
    let room = old < 0 ? 0 : this.words[old + SIZES]! >>> 16;
    if (room < count) {
      if (old >= 0) this.remove(old);
      room = Math.ceil(count / ROOM_WORDS) * ROOM_WORDS;
      place = this.allocate(META_WORDS + room);
    }
    const { words } = this;
    words[place + SIZES] = (room << 16) | sizeBytes;
    words[place + OWNER] = owner;
    copyWords(from, at, count, words, place + META_WORDS);
    return place;
  }

  private allocate(count: number): number {
    if (this.end + count > this.words.length) this.repack(count);
    this.liveWords += count;
    this.end += count;
    return this.end - count;
  }

  /** Compacts the values. It reuses the array if that leaves between an eighth and a half of it free. */
  private repack(wantedWords: number): void {
    const { words: from } = this;
    const neededWords = this.liveWords + wantedWords;
    const fits = neededWords < from.length * 0.875 && neededWords + SPARE_WORDS > from.length / 2;
    const to = fits ? from : new Int32Array(Math.ceil(neededWords * 1.5) + SPARE_WORDS);
    let end = 0;
    for (let at = 0, count = 0; at < this.end; at += count) {
      count = META_WORDS + (from[at + SIZES]! >>> 16);
      const owner = from[at + OWNER]!;
      if (owner < 0) continue;
      if (end !== at || !fits) copyWords(from, at, count, to, end);
      if (end !== at) this.moved(owner, end);
      end += count;
    }
    if (!fits) this.decoder = new ShapedDecoder(bytesOf(to) as TextBuffer);
    this.words = to;
    this.end = end;
  }
}
