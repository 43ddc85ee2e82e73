import { objectBytes, TYPED_ARRAY_BYTES } from '../heap.js';
import { MAX_RANK, RANK_BITS, rankOf, registerOf } from './coupon.js';
import { estimate } from './estimate.js';

const STALE = -1;

export function packedBytesOf(precision: number): number {
  return (RANK_BITS << precision) >> 3;
}

/** The dense form of a HyperLogLog: for each of 2^precision registers, the highest rank that it has met. */
export class Registers {
  private readonly precision: number;
  /** Lowest bits first. A spare byte at the end lets every register be read as two bytes. */
  private readonly bytes: Uint8Array;
  /** How many registers have each rank, which is all that the estimate needs. */
  private readonly histogram = new Int32Array(MAX_RANK + 1);
  private lastSize = STALE;

  /** Copies `packed`. Without it, every register is 0. */
  constructor(precision: number, packed?: Uint8Array) {
    this.precision = precision;
    this.bytes = new Uint8Array(packedBytesOf(precision) + 1);
    if (packed === undefined) {
      this.histogram[0] = 1 << precision;
    } else {
      this.bytes.set(packed);
      for (let register = 0; register < 1 << precision; register++) this.histogram[this.rankAt(register)]!++;
    }
  }

  get size(): number {
    if (this.lastSize === STALE) this.lastSize = Math.round(estimate(this.histogram, 1 << this.precision));
    return this.lastSize;
  }

  get sizeBytes(): number {
    return objectBytes(4) + 2 * TYPED_ARRAY_BYTES + this.bytes.length + this.histogram.byteLength;
  }

  /** A view, not a copy. */
  get packed(): Uint8Array {
    return this.bytes.subarray(0, -1);
  }

  add(coupon: number): void {
    this.raise(registerOf(coupon, this.precision), rankOf(coupon));
  }

  merge(other: Registers): void {
    for (let register = 0; register < 1 << this.precision; register++) this.raise(register, other.rankAt(register));
  }

  private rankAt(register: number): number {
    const bit = register * RANK_BITS;
    const at = bit >> 3;
    return ((this.bytes[at]! | (this.bytes[at + 1]! << 8)) >> (bit & 7)) & MAX_RANK;
  }

  private raise(register: number, rank: number): void {
    const old = this.rankAt(register);
    if (rank <= old) return;
    const bit = register * RANK_BITS;
    const changed = (old ^ rank) << (bit & 7);
    this.bytes[bit >> 3]! ^= changed;
    this.bytes[(bit >> 3) + 1]! ^= changed >> 8;
    this.histogram[old]!--;
    this.histogram[rank]!++;
    this.lastSize = STALE;
  }
}
