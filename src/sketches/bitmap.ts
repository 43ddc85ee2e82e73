/**
 * A Roaring bitmap, written over typed arrays and not with the WebAssembly library. That one's bitmaps need `dispose()`,
 * which a value in state cannot be given, and its memory is invisible to our cache and never shrinks.
 */
import { MillraceError, show } from '../base/errors.js';
import { objectBytes } from './heap.js';
import { checkIds, notAnother } from './refusals.js';
import { registerSketch } from './register.js';
import { IdSet } from './roaring/id-set.js';
import { read32 } from './roaring/read.js';
import { write32 } from './roaring/write.js';

const NAME = 'Bitmap';

/** An exact, compressed set of whole numbers from 0 to 2^32 - 1. Every method refuses any other id. */
export interface Bitmap {
  /** How many ids it has. */
  readonly size: number;
  /** An estimate of the memory that it holds. */
  readonly sizeBytes: number;
  /** Returns true if the id is new. */
  add(id: number): boolean;
  /** Whether it has the id. */
  has(id: number): boolean;
  /** Returns true if the id was there. */
  delete(id: number): boolean;
  /** Adds the ids of `other`, and leaves that one as it is. */
  merge(other: Bitmap): this;
  /** Keeps only the ids that `other` has too, and leaves that one as it is. */
  intersect(other: Bitmap): this;
  /** Ascending. An id that is added or deleted meanwhile may or may not appear. */
  [Symbol.iterator](): IterableIterator<number>;
  /** A copy in the portable Roaring format. Bitmaps with the same ids have the same bytes. */
  toBytes(): Uint8Array;
}

export const Bitmap: {
  new (ids?: Iterable<number>): Bitmap;
  /** Reads the portable Roaring format, from Millrace or any other library. */
  fromBytes(bytes: Uint8Array): Bitmap;
  readonly prototype: Bitmap;
} = class Bitmap {
  readonly #ids = new IdSet();

  constructor(ids?: Iterable<number>) {
    if (ids === undefined) return;
    checkIds(NAME, ids);
    for (const id of ids) this.add(id);
  }

  static fromBytes(bytes: Uint8Array): Bitmap {
    const bitmap = new Bitmap();
    read32(bytes, bitmap.#ids);
    return bitmap;
  }

  get size(): number {
    return this.#ids.size;
  }

  get sizeBytes(): number {
    return objectBytes(1) + this.#ids.sizeBytes;
  }

  add(id: number): boolean {
    return this.#ids.add(highOf(id), id & 0xffff);
  }

  has(id: number): boolean {
    return this.#ids.has(highOf(id), id & 0xffff);
  }

  delete(id: number): boolean {
    return this.#ids.delete(highOf(id), id & 0xffff);
  }

  merge(other: Bitmap): this {
    if (!(other instanceof Bitmap)) throw notAnother(NAME, 'merge', other);
    this.#ids.merge(other.#ids);
    return this;
  }

  intersect(other: Bitmap): this {
    if (!(other instanceof Bitmap)) throw notAnother(NAME, 'intersect', other);
    this.#ids.intersect(other.#ids);
    return this;
  }

  [Symbol.iterator](): IterableIterator<number> {
    return this.#ids.ids((high, low) => high * 0x10000 + low);
  }

  toBytes(): Uint8Array {
    return write32(this.#ids);
  }
};

registerSketch(NAME, Bitmap, ({ size }) => `size: ${size}`);

/** Refuses what is not an id. */
function highOf(id: unknown): number {
  if (typeof id === 'number' && id >>> 0 === id) return id >>> 16;
  throw new MillraceError(
    `${show(id)} cannot be an id in a ${NAME}. Give it a whole number from 0 to ${2 ** 32 - 1}, ` +
      'or use a Bitmap64 for larger ones and bigints.',
  );
}
