import { MillraceError, show } from '../base/errors.js';
import { objectBytes } from './heap.js';
import { checkIds, notAnother } from './refusals.js';
import { registerSketch } from './register.js';
import { IdSet } from './roaring/id-set.js';
import { read64 } from './roaring/read.js';
import { write64 } from './roaring/write.js';

const NAME = 'Bitmap64';

/** Takes a bigint apart without the new bigints that shifting it would make. */
const big = new BigUint64Array(1);
const bigWords = new Uint32Array(big.buffer);

/**
 * An exact, compressed set of whole numbers from 0 to 2^64 - 1. An id is a bigint or a safe integer, and 7 and 7n are
 * the same id. Every method refuses any other.
 */
export interface Bitmap64 {
  /** How many ids it has. */
  readonly size: number;
  /** An estimate of the memory that it holds. */
  readonly sizeBytes: number;
  /** Returns true if the id is new. */
  add(id: number | bigint): boolean;
  /** Whether it has the id. */
  has(id: number | bigint): boolean;
  /** Returns true if the id was there. */
  delete(id: number | bigint): boolean;
  /** Adds the ids of `other`, and leaves that one as it is. */
  merge(other: Bitmap64): this;
  /** Keeps only the ids that `other` has too, and leaves that one as it is. */
  intersect(other: Bitmap64): this;
  /** Ascending. An id that is added or deleted meanwhile may or may not appear. */
  [Symbol.iterator](): IterableIterator<bigint>;
  /** A copy in the portable 64-bit Roaring format. Bitmaps with the same ids have the same bytes. */
  toBytes(): Uint8Array;
}

export const Bitmap64: {
  new (ids?: Iterable<number | bigint>): Bitmap64;
  /** Reads the portable 64-bit Roaring format, from Millrace or any other library. */
  fromBytes(bytes: Uint8Array): Bitmap64;
  readonly prototype: Bitmap64;
} = class Bitmap64 {
  readonly #ids = new IdSet();

  constructor(ids?: Iterable<number | bigint>) {
    if (ids === undefined) return;
    checkIds(NAME, ids);
    for (const id of ids) this.add(id);
  }

  static fromBytes(bytes: Uint8Array): Bitmap64 {
    const bitmap = new Bitmap64();
    read64(bytes, bitmap.#ids);
    return bitmap;
  }

  get size(): number {
    return this.#ids.size;
  }

  get sizeBytes(): number {
    return objectBytes(1) + this.#ids.sizeBytes;
  }

  add(id: number | bigint): boolean {
    return this.#ids.add(highOf(id), lowOf(id));
  }

  has(id: number | bigint): boolean {
    return this.#ids.has(highOf(id), lowOf(id));
  }

  delete(id: number | bigint): boolean {
    return this.#ids.delete(highOf(id), lowOf(id));
  }

  merge(other: Bitmap64): this {
    if (!(other instanceof Bitmap64)) throw notAnother(NAME, 'merge', other);
    this.#ids.merge(other.#ids);
    return this;
  }

  intersect(other: Bitmap64): this {
    if (!(other instanceof Bitmap64)) throw notAnother(NAME, 'intersect', other);
    this.#ids.intersect(other.#ids);
    return this;
  }

  [Symbol.iterator](): IterableIterator<bigint> {
    return this.#ids.ids((high, low) => (BigInt(high) << 16n) | BigInt(low));
  }

  toBytes(): Uint8Array {
    return write64(this.#ids);
  }
};

registerSketch(NAME, Bitmap64, ({ size }) => `size: ${size}`);

/** Refuses what is not an id. */
function highOf(id: unknown): number {
  // Adding 0 turns -0 into 0.
  if (typeof id === 'number' && Number.isSafeInteger(id) && id >= 0) return Math.floor(id / 0x10000) + 0;
  if (typeof id === 'bigint' && id >= 0n && id <= 0xffff_ffff_ffff_ffffn) {
    big[0] = id;
    return bigWords[1]! * 0x10000 + (bigWords[0]! >>> 16);
  }
  throw new MillraceError(
    `${show(id)} cannot be an id in a ${NAME}. Give it a whole number from 0 to 2^53 - 1, or a bigint from 0 to 2^64 - 1.`,
  );
}

function lowOf(id: number | bigint): number {
  if (typeof id === 'number') return id & 0xffff;
  big[0] = id;
  return bigWords[0]! & 0xffff;
}
