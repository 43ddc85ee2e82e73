/** Buffers of words that are reused, since large ones that are allocated anew pile up until the next garbage collection. */
import { returnableWords } from './arrays.js';

/** An array above this size serves one outsize value, and is not kept for reuse. */
const MAX_KEPT_WORDS = 2 ** 22;

/** A reusable scratch array. */
export class Scratch {
  private words: Int32Array = new Int32Array(0);

  /** The result is valid until the next call. */
  hold(length: number): Int32Array {
    if (length > MAX_KEPT_WORDS) return returnableWords(length);
    if (length > this.words.length) this.words = returnableWords(Math.ceil(length * 1.25));
    return this.words.subarray(0, length);
  }
}

const spares: Int32Array[] = [];

/**
 * Lends a buffer of that length or more, in which words can go to another thread. A message would copy them twice, into
 * memory that waits for garbage collection. Transferring is no better: one detached buffer slows every typed array on its
 * thread. A shared buffer is freed only once both threads have collected it, so this thread keeps its buffers for reuse.
 */
export function takeSharedBuffer(length: number): Int32Array {
  // A length just above a power of two is usual, so there are sizes between those too.
  const step = 2 ** Math.max(Math.floor(Math.log2(length)) - 1, 0);
  const size = Math.ceil(length / step) * step;
  const at = spares.findLastIndex((spare) => spare.length === size);
  return at >= 0 ? spares.splice(at, 1)[0]! : new Int32Array(new SharedArrayBuffer(size * 4));
}

export function giveBackSharedBuffer(buffer: Int32Array): void {
  if (spares.reduce((sum, { length }) => sum + length, buffer.length) <= MAX_KEPT_WORDS * 2) spares.push(buffer);
}
