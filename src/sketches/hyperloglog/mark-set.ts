import { objectBytes, TYPED_ARRAY_BYTES } from '../heap.js';

const FIRST_SLOTS = 8;
const MAX_LOAD = 0.75;
/** Odd, and near 2^32 over the golden ratio, so that its multiples spread evenly. */
const SPREAD = 0x9e3779b1;

/** The most marks whose table is smaller than the registers that would replace it. It is a stored format. */
export function maxMarksOf(precision: number): number {
  return (1 << (precision - 3)) * MAX_LOAD;
}

/** The sparse form of a HyperLogLog: its distinct marks, in an open-addressed table where 0 is an empty slot. */
export class MarkSet {
  size = 0;
  private slots = new Int32Array(FIRST_SLOTS);

  get sizeBytes(): number {
    return objectBytes(2) + TYPED_ARRAY_BYTES + this.slots.byteLength;
  }

  add(mark: number): void {
    const at = slotOf(this.slots, mark);
    if (this.slots[at] === mark) return;
    this.slots[at] = mark;
    if (++this.size > this.slots.length * MAX_LOAD) this.grow();
  }

  /** Jumps about the table, since marks in the order of one table's slots would pile up in another. */
  forEach(visit: (mark: number) => void): void {
    const { slots } = this;
    for (let i = 0; i < slots.length; i++) {
      const mark = slots[Math.imul(i, SPREAD) & (slots.length - 1)]!;
      if (mark !== 0) visit(mark);
    }
  }

  sorted(): Int32Array {
    return this.slots.toSorted().subarray(this.slots.length - this.size);
  }

  private grow(): void {
    const slots = new Int32Array(this.slots.length * 2);
    for (const mark of this.slots) if (mark !== 0) slots[slotOf(slots, mark)] = mark;
    this.slots = slots;
  }
}

/** Where the mark is, or would go. */
function slotOf(slots: Int32Array, mark: number): number {
  const mask = slots.length - 1;
  let at = Math.imul(mark, SPREAD) >>> Math.clz32(mask);
  while (slots[at] !== 0 && slots[at] !== mark) at = (at + 1) & mask;
  return at;
}
