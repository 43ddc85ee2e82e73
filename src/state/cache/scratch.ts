/** A larger array is for one outsize value, and is not kept. */
export const MAX_KEPT_WORDS = 2 ** 22;

/** One array for uses that follow each other. Large buffers that are made anew pile up until the next collection. */
export class Scratch {
  private words: Int32Array = new Int32Array(0);

  /** Valid until the next call. */
  hold(length: number): Int32Array {
    if (length > MAX_KEPT_WORDS) return new Int32Array(length);
    if (length > this.words.length) this.words = new Int32Array(Math.ceil(length * 1.25));
    return this.words.subarray(0, length);
  }
}
