/** Buffers of words that are reused, since large ones that are allocated anew pile up until the next garbage collection. */
import { noteDiscarded, returnableWords } from './arrays.js';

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

/** Shared buffers come in few sizes, so that a spare one fits. Each is this much above a power of two, as most lengths are. */
const HEADROOM = 1.25;
const MAX_SPARE_WORDS = 2 ** 23;

const spares: Int32Array[] = [];

/**
 * Lends a buffer of that length or more, in which words can go to another thread. A message would copy them twice, into
 * memory that waits for garbage collection. Transferring is no better: one detached buffer slows every typed array on its
 * thread. A shared buffer is freed only once both threads have collected it, so this thread keeps its buffers for reuse.
 */
export function takeSharedBuffer(length: number): Int32Array {
  const size = Math.ceil(2 ** Math.ceil(Math.log2(length / HEADROOM)) * HEADROOM);
  const at = spares.findLastIndex((spare) => spare.length === size);
  return at >= 0 ? spares.splice(at, 1)[0]! : new Int32Array(new SharedArrayBuffer(size * 4));
}

/** The spares that have waited longest make room, or buffers of sizes that are no longer asked for would fill it all. */
export function giveBackSharedBuffer(buffer: Int32Array): void {
  spares.push(buffer);
  while (spares.reduce((sum, { length }) => sum + length, 0) > MAX_SPARE_WORDS)
    noteDiscarded(spares.shift()!.byteLength);
}
