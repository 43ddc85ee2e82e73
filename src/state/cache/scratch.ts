/** An array above this size serves one outsize value, and is not kept for reuse. */
export const MAX_KEPT_WORDS = 2 ** 22;

/** A reusable scratch array. Large buffers that are allocated anew would pile up until the next garbage collection. */
export class Scratch {
  private words: Int32Array = new Int32Array(0);

  /** The result is valid until the next call. */
  hold(length: number): Int32Array {
    if (length > MAX_KEPT_WORDS) return new Int32Array(length);
    if (length > this.words.length) this.words = new Int32Array(Math.ceil(length * 1.25));
    return this.words.subarray(0, length);
  }
}
