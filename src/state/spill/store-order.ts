/**
 * The order of a table's keys in the store: by key group, and within one by hash. Eviction follows it, so a round of the
 * cache writes one sorted sequence. So does a restore, which reads a checkpoint one key group at a time.
 */

import { grown } from '../memory/arrays.js';
import { Scratch } from '../memory/buffers.js';

/** This is above the order of every key. */
export const END_OF_ORDER = 2 ** 30;
/** The low bits of an order, which place a key within its key group. */
export const IN_GROUP_BITS = 22;

const DIGIT_BITS = 10;
const DIGIT_MASK = (1 << DIGIT_BITS) - 1;

const digitStarts = new Int32Array(1 << DIGIT_BITS);
const sorting = new Scratch();

/** The hash is remixed, or evicting a stretch of the order would cluster the cache's index. */
export function orderOf(hash: number): number {
  return ((hash >>> 24) << IN_GROUP_BITS) | (Math.imul(hash << 8, 0x9e3779b1) >>> (32 - IN_GROUP_BITS));
}

/** Hashes of keys, each with a number such as its row. */
export class HashList {
  count = 0;
  hashes: Int32Array = new Int32Array(0);
  values: Int32Array = new Int32Array(0);

  push(hash: number, value: number): void {
    if (this.count === this.hashes.length) this.grow();
    this.hashes[this.count] = hash;
    this.values[this.count++] = value;
  }

  /** Puts the list in store order, by a radix sort. */
  sort(): void {
    const { hashes, values, count } = this;
    let sorted = 1;
    while (sorted < count && orderOf(hashes[sorted - 1]!) <= orderOf(hashes[sorted]!)) sorted++;
    if (sorted >= count) return;
    const spare = sorting.hold(count * 2);
    const other = { hashes: spare.subarray(0, count), values: spare.subarray(count) };
    sortByDigit(this, other, count, 0);
    sortByDigit(other, this, count, DIGIT_BITS);
    sortByDigit(this, other, count, DIGIT_BITS * 2);
    hashes.set(other.hashes);
    values.set(other.values);
  }

  private grow(): void {
    this.hashes = grown(this.hashes, this.count * 2 + 16);
    this.values = grown(this.values, this.hashes.length);
  }
}

type Columns = Pick<HashList, 'hashes' | 'values'>;

function sortByDigit({ hashes, values }: Columns, to: Columns, count: number, shift: number): void {
  const { hashes: toHashes, values: toValues } = to;
  digitStarts.fill(0);
  for (let i = 0; i < count; i++) digitStarts[(orderOf(hashes[i]!) >> shift) & DIGIT_MASK]!++;
  for (let digit = 0, start = 0; digit <= DIGIT_MASK; digit++) {
    start += digitStarts[digit]!;
    digitStarts[digit] = start - digitStarts[digit]!;
  }
  for (let i = 0; i < count; i++) {
    const at = digitStarts[(orderOf(hashes[i]!) >> shift) & DIGIT_MASK]!++;
    toHashes[at] = hashes[i]!;
    toValues[at] = values[i]!;
  }
}
