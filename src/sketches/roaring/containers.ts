/**
 * The three ways to hold a chunk's lows: the last 16 bits of the ids that share all their other bits. `add` takes a low
 * that is absent and `delete` one that is present, and both return the container to use from then on.
 *
 * `writeLows` fills the start of its target in ascending order. `writeRuns` does so with the first and the last low of
 * each run, and returns the number of runs.
 */
import { ARRAY_BYTES, objectBytes, SLOT_BYTES, TYPED_ARRAY_BYTES } from '../heap.js';

export const CHUNK_IDS = 65_536;
export const BITSET_WORDS = CHUNK_IDS / 32;
/** Beyond this, a bitset is smaller. */
export const MAX_ARRAY_SIZE = 4096;
/** Up to this, a plain array is smaller than a typed one. */
const MAX_PLAIN_SIZE = 24;
/** Moving fewer lows than this by hand is quicker than a call of `copyWithin`. */
const MIN_COPIED = 32;

export type Container = ArrayContainer | BitsetContainer | RunContainer;

const scratch = new Uint16Array(MAX_ARRAY_SIZE);

export class ArrayContainer {
  size: number;
  /** Ascending, with room to spare. */
  private lows: number[] | Uint16Array;

  /** Copies the first `size` of `lows`. */
  constructor(lows: ArrayLike<number>, size: number) {
    this.size = size;
    this.lows = resized(lows, size, size);
  }

  get sizeBytes(): number {
    const { length } = this.lows;
    return (
      objectBytes(2) + (length <= MAX_PLAIN_SIZE ? ARRAY_BYTES + length * SLOT_BYTES : TYPED_ARRAY_BYTES + length * 2)
    );
  }

  has(low: number): boolean {
    const at = this.placeOf(low);
    return at < this.size && this.lows[at] === low;
  }

  add(low: number): Container {
    const { size } = this;
    if (size === MAX_ARRAY_SIZE) return this.toBitset().add(low);
    if (size === this.lows.length) this.lows = resized(this.lows, size, Math.min(size * 2, MAX_ARRAY_SIZE));
    const { lows } = this;
    const at = this.placeOf(low);
    if (size - at >= MIN_COPIED) lows.copyWithin(at + 1, at, size);
    else for (let i = size; i > at; i--) lows[i] = lows[i - 1]!;
    lows[at] = low;
    this.size++;
    return this;
  }

  delete(low: number): Container {
    const at = this.placeOf(low);
    this.lows.copyWithin(at, at + 1, this.size--);
    return this.size * 4 > this.lows.length ? this : this.copy();
  }

  copy(): Container {
    return new ArrayContainer(this.lows, this.size);
  }

  toBitset(): BitsetContainer {
    const words = new Int32Array(BITSET_WORDS);
    for (let i = 0; i < this.size; i++) words[this.lows[i]! >> 5]! |= 1 << this.lows[i]!;
    return new BitsetContainer(words);
  }

  writeLows(target: Uint16Array): void {
    for (let i = 0; i < this.size; i++) target[i] = this.lows[i]!;
  }

  writeRuns(target: Uint16Array): number {
    const { lows } = this;
    let end = 0;
    for (let i = 0; i < this.size; i++) {
      if (i === 0 || lows[i] !== lows[i - 1]! + 1) {
        target[end] = lows[i]!;
        end += 2;
      }
      target[end - 1] = lows[i]!;
    }
    return end / 2;
  }

  /** How many lows are smaller. Ids often ascend, so the end is tried first. */
  private placeOf(low: number): number {
    const { lows } = this;
    let to = this.size;
    if (low > lows[to - 1]!) return to;
    let from = 0;
    while (from < to) {
      const middle = (from + to) >> 1;
      if (lows[middle]! < low) from = middle + 1;
      else to = middle;
    }
    return from;
  }
}

export class BitsetContainer {
  size = 0;

  constructor(readonly words: Int32Array) {
    this.recount();
  }

  get sizeBytes(): number {
    return objectBytes(2) + TYPED_ARRAY_BYTES + BITSET_WORDS * 4;
  }

  has(low: number): boolean {
    return (this.words[low >> 5]! & (1 << low)) !== 0;
  }

  add(low: number): Container {
    this.words[low >> 5]! |= 1 << low;
    this.size++;
    return this;
  }

  /** Waits until an array is half the size, so that ids that come and go at the border do not convert it each time. */
  delete(low: number): Container {
    this.words[low >> 5]! &= ~(1 << low);
    return --this.size > MAX_ARRAY_SIZE / 2 ? this : toArray(this);
  }

  copy(): Container {
    return new BitsetContainer(this.words.slice());
  }

  /** Unlike the other containers, a bitset returns itself and no copy. */
  toBitset(): BitsetContainer {
    return this;
  }

  /** Call this after changing `words` directly. */
  recount(): void {
    let size = 0;
    for (let i = 0; i < BITSET_WORDS; i++) size += countBits(this.words[i]!);
    this.size = size;
  }

  writeLows(target: Uint16Array): void {
    for (let i = 0, end = 0; i < BITSET_WORDS; i++) {
      for (let word = this.words[i]!; word !== 0; word &= word - 1) target[end++] = (i << 5) + lowestBit(word);
    }
  }

  writeRuns(target: Uint16Array): number {
    let end = 0;
    let carry = 0;
    for (let i = 0; i < BITSET_WORDS; i++) {
      const word = this.words[i]!;
      // A bit that differs from the one before it is, by turns, the first of a run and the first after it.
      for (let edges = word ^ ((word << 1) | carry); edges !== 0; edges &= edges - 1, end++) {
        target[end] = (i << 5) + lowestBit(edges) - (end & 1);
      }
      carry = word >>> 31;
    }
    if (carry === 1) target[end++] = CHUNK_IDS - 1;
    return end / 2;
  }
}

/** Only read from bytes, where a few can stand for billions of ids. The first change turns it into another kind. */
export class RunContainer {
  constructor(
    /** The first and the last low of each run. No two runs touch. */
    private readonly runs: Uint16Array,
    readonly size: number,
  ) {}

  get sizeBytes(): number {
    return objectBytes(2) + TYPED_ARRAY_BYTES + this.runs.byteLength;
  }

  has(low: number): boolean {
    let from = 0;
    let to = this.runs.length / 2;
    while (from < to) {
      const middle = (from + to) >> 1;
      if (low < this.runs[middle * 2]!) to = middle;
      else if (low > this.runs[middle * 2 + 1]!) from = middle + 1;
      else return true;
    }
    return false;
  }

  add(low: number): Container {
    return this.expanded().add(low);
  }

  delete(low: number): Container {
    return this.expanded().delete(low);
  }

  copy(): Container {
    return new RunContainer(this.runs.slice(), this.size);
  }

  toBitset(): BitsetContainer {
    const words = new Int32Array(BITSET_WORDS);
    for (let i = 0; i < this.runs.length; i += 2) {
      const last = this.runs[i + 1]!;
      for (let low = this.runs[i]!; low <= last; low = (low | 31) + 1) {
        words[low >> 5]! |= (-1 << low) & (last < (low | 31) ? -1 >>> (31 - (last & 31)) : -1);
      }
    }
    return new BitsetContainer(words);
  }

  writeLows(target: Uint16Array): void {
    for (let i = 0, end = 0; i < this.runs.length; i += 2) {
      for (let low = this.runs[i]!; low <= this.runs[i + 1]!; low++) target[end++] = low;
    }
  }

  writeRuns(target: Uint16Array): number {
    target.set(this.runs);
    return this.runs.length / 2;
  }

  private expanded(): Container {
    return this.size > MAX_ARRAY_SIZE ? this.toBitset() : toArray(this);
  }
}

/** Takes a container of at most `MAX_ARRAY_SIZE` lows. */
export function toArray(container: Container): ArrayContainer {
  container.writeLows(scratch);
  return new ArrayContainer(scratch, container.size);
}

function resized(lows: ArrayLike<number>, size: number, capacity: number): number[] | Uint16Array {
  const copy = capacity <= MAX_PLAIN_SIZE ? new Array<number>(capacity) : new Uint16Array(capacity);
  for (let i = 0; i < size; i++) copy[i] = lows[i]!;
  return copy;
}

function lowestBit(word: number): number {
  return 31 - Math.clz32(word & -word);
}

function countBits(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
