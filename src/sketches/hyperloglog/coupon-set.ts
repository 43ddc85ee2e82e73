import { objectBytes, TYPED_ARRAY_BYTES } from '../heap.js';

const FIRST_SLOTS = 8;
const MAX_LOAD = 0.75;
/** Odd, and near 2^32 over the golden ratio, so that its multiples spread evenly. */
const SPREAD = 0x9e3779b1;

/** The most coupons whose table is smaller than the registers that would replace it. It is a stored format. */
export function maxCouponsOf(precision: number): number {
  return (1 << (precision - 3)) * MAX_LOAD;
}

/** The sparse form of a HyperLogLog: its distinct coupons, in an open-addressed table where 0 is an empty slot. */
export class CouponSet {
  size = 0;
  private slots = new Int32Array(FIRST_SLOTS);

  get sizeBytes(): number {
    return objectBytes(2) + TYPED_ARRAY_BYTES + this.slots.byteLength;
  }

  add(coupon: number): void {
    const at = slotOf(this.slots, coupon);
    if (this.slots[at] === coupon) return;
    this.slots[at] = coupon;
    if (++this.size > this.slots.length * MAX_LOAD) this.grow();
  }

  /** Jumps about the table, since coupons in the order of one table's slots would pile up in another. */
  forEach(visit: (coupon: number) => void): void {
    const { slots } = this;
    for (let i = 0; i < slots.length; i++) {
      const coupon = slots[Math.imul(i, SPREAD) & (slots.length - 1)]!;
      if (coupon !== 0) visit(coupon);
    }
  }

  sorted(): Int32Array {
    return this.slots.toSorted().subarray(this.slots.length - this.size);
  }

  private grow(): void {
    const slots = new Int32Array(this.slots.length * 2);
    for (const coupon of this.slots) if (coupon !== 0) slots[slotOf(slots, coupon)] = coupon;
    this.slots = slots;
  }
}

/** Where the coupon is, or would go. */
function slotOf(slots: Int32Array, coupon: number): number {
  const mask = slots.length - 1;
  let at = Math.imul(coupon, SPREAD) >>> Math.clz32(mask);
  while (slots[at] !== 0 && slots[at] !== coupon) at = (at + 1) & mask;
  return at;
}
