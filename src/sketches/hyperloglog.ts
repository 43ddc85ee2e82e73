/**
 * A HyperLogLog. It is sparse exactly while its members have few enough distinct coupons, so its form, its estimate
 * and its bytes depend on the set of members alone. The body of its envelope is a stored format:
 *
 *     u8 precision | u8 0 | the coupons, ascending, each a little-endian u32
 *     u8 precision | u8 1 | the registers, packed
 */
import { checkOptions } from '../base/check.js';
import { MillraceError } from '../base/errors.js';
import type { Scalar } from '../data/stored/key.js';
import { type Envelope, seal, unseal } from './envelope.js';
import { hashMember } from './hash.js';
import { objectBytes } from './heap.js';
import { couponOf, rankOf } from './hyperloglog/coupon.js';
import { CouponSet, maxCouponsOf } from './hyperloglog/coupon-set.js';
import { packedBytesOf, Registers } from './hyperloglog/registers.js';
import { checkError, notAnother, unreadable } from './refusals.js';
import { registerSketch } from './register.js';

const NAME = 'HyperLogLog';
const FORMAT: Envelope = { name: NAME, magic: 'MRHL', version: 1 };
const SPARSE = 0;
const DENSE = 1;
const CONTENT_AT = 2;

const DEFAULT_ERROR = 0.01;
const MIN_ERROR = 0.001;
const MAX_ERROR = 0.1;
const MIN_PRECISION = precisionFor(MAX_ERROR);
const MAX_PRECISION = precisionFor(MIN_ERROR);

/**
 * Estimates how many distinct members were added, in bounded memory: under 12 KiB at the default error. The estimate
 * depends only on which members they were, not on their order or on how they were split and merged.
 */
export interface HyperLogLog {
  /** The estimate, rounded. It is all but exact for a small set, and cheap enough to read after every `add`. */
  readonly size: number;
  /** The standard error that it has, which is at most the one that was asked for. */
  readonly error: number;
  /** An estimate of the memory that it holds. */
  readonly sizeBytes: number;
  /** Members are told apart as keys are: 7, '7' and 7n are three. */
  add(member: Scalar): void;
  /** Adds the members of a sketch with the same `error`, and leaves that one as it is. */
  merge(other: HyperLogLog): this;
  /** A copy with a checksum. Sketches with the same members and `error` have the same bytes. */
  toBytes(): Uint8Array;
}

export const HyperLogLog: {
  /** `error` is the standard error as a share of the true count, from 0.001 to 0.1. The default is 0.01. */
  new (options?: { readonly error?: number | undefined }): HyperLogLog;
  /** Reads what `toBytes` wrote, in this release or an earlier one. */
  fromBytes(bytes: Uint8Array): HyperLogLog;
  readonly prototype: HyperLogLog;
} = class HyperLogLog {
  #precision: number;
  #coupons: CouponSet | Registers = new CouponSet();

  constructor(options: { readonly error?: number | undefined } = {}) {
    checkOptions(`new ${NAME}()`, options, ['error']);
    const { error = DEFAULT_ERROR } = options;
    checkError(NAME, error, MIN_ERROR, MAX_ERROR);
    this.#precision = precisionFor(error);
  }

  static fromBytes(bytes: Uint8Array): HyperLogLog {
    const body = unseal(FORMAT, bytes, CONTENT_AT);
    const precision = body[0]!;
    const form = body[1]!;
    if (precision < MIN_PRECISION || precision > MAX_PRECISION)
      throw unreadable(NAME, `their precision is ${precision}`);
    if (form !== SPARSE && form !== DENSE) throw unreadable(NAME, 'they are neither sparse nor dense');
    const sketch = new HyperLogLog();
    sketch.#precision = precision;
    sketch.#coupons = (form === SPARSE ? readCoupons : readRegisters)(body.subarray(CONTENT_AT), precision);
    return sketch;
  }

  get size(): number {
    const coupons = this.#coupons;
    // The count that made it dense is certain, so the estimate does not fall back below it.
    return coupons instanceof CouponSet ? coupons.size : Math.max(coupons.size, maxCouponsOf(this.#precision) + 1);
  }

  get error(): number {
    return errorOf(this.#precision);
  }

  get sizeBytes(): number {
    return objectBytes(2) + this.#coupons.sizeBytes;
  }

  add(member: Scalar): void {
    this.#addCoupon(couponOf(hashMember(member)));
  }

  merge(other: HyperLogLog): this {
    if (!(other instanceof HyperLogLog)) throw notAnother(NAME, 'merge', other);
    if (other.#precision !== this.#precision) {
      throw new MillraceError(
        `A ${NAME} with an error of ${shownError(this)} cannot merge one with an error of ${shownError(other)}. ` +
          'Make both with the same `error`.',
      );
    }
    const others = other.#coupons;
    if (others instanceof CouponSet) others.forEach((coupon) => void this.#addCoupon(coupon));
    else this.#dense().merge(others);
    return this;
  }

  toBytes(): Uint8Array {
    const coupons = this.#coupons;
    const content = coupons instanceof CouponSet ? coupons.sorted() : coupons.packed;
    return seal(FORMAT, CONTENT_AT + content.byteLength, (body) => {
      body[0] = this.#precision;
      body[1] = coupons instanceof CouponSet ? SPARSE : DENSE;
      body.set(new Uint8Array(content.buffer, content.byteOffset, content.byteLength), CONTENT_AT);
    });
  }

  #addCoupon(coupon: number): void {
    const coupons = this.#coupons;
    coupons.add(coupon);
    if (coupons instanceof CouponSet && coupons.size > maxCouponsOf(this.#precision)) this.#dense();
  }

  #dense(): Registers {
    if (this.#coupons instanceof Registers) return this.#coupons;
    const registers = new Registers(this.#precision);
    this.#coupons.forEach((coupon) => void registers.add(coupon));
    this.#coupons = registers;
    return registers;
  }
};

registerSketch(NAME, HyperLogLog, (sketch) => `size: ${sketch.size}, error: ${shownError(sketch)}`);

function errorOf(precision: number): number {
  return 1.04 / Math.sqrt(1 << precision);
}

function precisionFor(error: number): number {
  let precision = 0;
  while (errorOf(precision) > error) precision++;
  return precision;
}

function shownError({ error }: HyperLogLog): string {
  return error.toPrecision(2);
}

function readCoupons(content: Buffer, precision: number): CouponSet {
  if (content.length % 4 !== 0 || content.length / 4 > maxCouponsOf(precision)) throw wrongLength();
  const coupons = new CouponSet();
  for (let at = 0, last = 0; at < content.length; at += 4) {
    const coupon = content.readInt32LE(at);
    if (coupon <= last || rankOf(coupon) === 0) throw unreadable(NAME, 'their hashes are invalid or out of order');
    coupons.add(coupon);
    last = coupon;
  }
  return coupons;
}

function readRegisters(content: Buffer, precision: number): Registers {
  if (content.length !== packedBytesOf(precision)) throw wrongLength();
  return new Registers(precision, content);
}

function wrongLength(): MillraceError {
  return unreadable(NAME, 'their length does not fit their precision');
}
