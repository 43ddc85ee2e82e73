import { decodeShapedWords } from '../core/codec/shaped/decode.js';
import { copyWords } from './runs.js';

export const MAX_PACKED_BYTES = 256;

// A value's first words.
/** How many words it has room for, above its size in the low 16 bits. */
const SIZES = 0;
/** -1 once it is removed. */
const OWNER = 1;
const HEADER_WORDS = 2;
/** A value that grows a little seldom has to move. */
const ROOM_WORDS = 4;
/** With the average slack. */
const BYTES_PER_WORD = 5;
const SPARE_WORDS = 1024;
const NO_WORDS = new Int32Array(0);

/**
 * Small values in their shaped encoding, end to end in one array. As objects, a great many would each be copied by the
 * garbage collector, miss the processor's cache field by field, and be encoded for every checkpoint.
 */
export class PackedValues {
  words: Int32Array = NO_WORDS;
  private end = 0;
  private liveWords = 0;

  /** `moved` is told the new place of each value when they are packed together again. */
  constructor(private readonly moved: (owner: number, place: number) => void) {}

  get sizeBytes(): number {
    return this.liveWords * BYTES_PER_WORD;
  }

  heldBytesOf(place: number): number {
    return (HEADER_WORDS + (this.words[place + SIZES]! >>> 16)) * BYTES_PER_WORD;
  }

  /** Where the encoded value starts in `words`. */
  startOf(place: number): number {
    return place + HEADER_WORDS;
  }

  sizeOf(place: number): number {
    return this.words[place + SIZES]! & 0xffff;
  }

  get(place: number): unknown {
    return decodeShapedWords(this.words, place + HEADER_WORDS, (this.sizeOf(place) + 3) >> 2);
  }

  /** Replaces the value at `old`, unless that is -1, and returns the new one's place. */
  put(owner: number, old: number, from: Int32Array, at: number, sizeBytes: number): number {
    const count = (sizeBytes + 3) >> 2;
    let place = old;
    let room = old < 0 ? 0 : this.words[old + SIZES]! >>> 16;
    if (room < count) {
      if (old >= 0) this.remove(old);
      room = Math.ceil(count / ROOM_WORDS) * ROOM_WORDS;
      place = this.allocate(HEADER_WORDS + room);
    }
    const { words } = this;
    words[place + SIZES] = (room << 16) | sizeBytes;
    words[place + OWNER] = owner;
    copyWords(from, at, count, words, place + HEADER_WORDS);
    return place;
  }

  remove(place: number): void {
    this.words[place + OWNER] = -1;
    this.liveWords -= HEADER_WORDS + (this.words[place + SIZES]! >>> 16);
    if ((this.liveWords + SPARE_WORDS) * 4 < this.words.length) this.repack(0);
  }

  private allocate(count: number): number {
    if (this.end + count > this.words.length) this.repack(count);
    this.liveWords += count;
    this.end += count;
    return this.end - count;
  }

  /** In place if that leaves from an eighth to a half free. */
  private repack(wantedWords: number): void {
    const { words: from } = this;
    const neededWords = this.liveWords + wantedWords;
    const fits = neededWords < from.length * 0.875 && neededWords + SPARE_WORDS > from.length / 2;
    const to = fits ? from : new Int32Array(Math.ceil(neededWords * 1.5) + SPARE_WORDS);
    let end = 0;
    for (let at = 0, count = 0; at < this.end; at += count) {
      count = HEADER_WORDS + (from[at + SIZES]! >>> 16);
      const owner = from[at + OWNER]!;
      if (owner < 0) continue;
      copyWords(from, at, count, to, end);
      if (end !== at) this.moved(owner, end);
      end += count;
    }
    this.words = to;
    this.end = end;
  }
}
