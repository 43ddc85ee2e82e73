/**
 * A coupon, as DataSketches calls it, is all that a HyperLogLog keeps of a member: 26 bits of the hash's first word,
 * whose leading bits pick a register, above a rank from its second. It is a stored format, and is never 0.
 *
 * A rank has five bits, not the usual six. That keeps the default sketch within 12 KiB with all its overhead, and its
 * registers still do not fill up before 2^44 members.
 */

export const RANK_BITS = 5;
export const MAX_RANK = 2 ** RANK_BITS - 1;
const COUPON_BITS = 31;

/** The rank is one more than the leading zeros of 30 bits. */
export function couponOf(hash: Int32Array): number {
  return ((hash[0]! >>> (32 - COUPON_BITS)) & ~MAX_RANK) | (Math.clz32(hash[1]! | 2) + 1);
}

export function rankOf(coupon: number): number {
  return coupon & MAX_RANK;
}

export function registerOf(coupon: number, precision: number): number {
  return coupon >>> (COUPON_BITS - precision);
}
