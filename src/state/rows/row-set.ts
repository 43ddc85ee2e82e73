/** A set of row numbers, one bit each. It stays in the CPU cache, and is walked in memory order. */
export class RowSet {
  private bits = new Int32Array(1);

  /** This counts the bits on every call. */
  get size(): number {
    let size = 0;
    for (let at = 0; at < this.bits.length; at++) {
      let word = this.bits[at]!;
      word = (word - ((word >>> 1) & 0x55555555)) | 0;
      word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
      size += Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
    }
    return size;
  }

  has(row: number): boolean {
    const at = row >> 5;
    return at < this.bits.length && (this.bits[at]! & (1 << row)) !== 0;
  }

  add(row: number): void {
    const at = row >> 5;
    if (at >= this.bits.length) {
      const grown = new Int32Array(at * 2);
      grown.set(this.bits);
      this.bits = grown;
    }
    this.bits[at]! |= 1 << row;
  }

  /** Reports whether the row was there. */
  delete(row: number): boolean {
    if (!this.has(row)) return false;
    this.bits[row >> 5]! &= ~(1 << row);
    return true;
  }

  /** Returns the lowest row at or after `from` that is not in the set. */
  nextAbsent(from: number): number {
    const { bits } = this;
    let at = from >> 5;
    for (let mask = -1 << from; at < bits.length; at++, mask = -1) {
      const word = ~bits[at]! & mask;
      if (word !== 0) return (at << 5) + 31 - Math.clz32(word & -word);
    }
    return Math.max(from, at << 5);
  }

  /** Returns the lowest row in the set at or after `from`, or -1. */
  next(from: number): number {
    const { bits } = this;
    for (let at = from >> 5, mask = -1 << from; at < bits.length; at++, mask = -1) {
      const word = bits[at]! & mask;
      if (word !== 0) return (at << 5) + 31 - Math.clz32(word & -word);
    }
    return -1;
  }
}
