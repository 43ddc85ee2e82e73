import { MAX_KEPT_WORDS } from './scratch.js';

/**
 * Reused buffers in which words go to another thread. A message would copy them twice, into memory that waits for
 * garbage collection. Transferring is no better: one detached buffer slows every typed array on its thread. A shared
 * buffer is freed only once both threads have collected it, so the pool keeps as many as have been lent at once.
 */
export class SharedBuffers {
  private readonly spares: Int32Array[] = [];

  /** Returns a buffer of that length or more. */
  take(length: number): Int32Array {
    const at = this.spares.findLastIndex((spare) => spare.length >= length);
    if (at >= 0) return this.spares.splice(at, 1)[0]!;
    this.spares.pop();
    return new Int32Array(new SharedArrayBuffer(2 ** Math.ceil(Math.log2(length)) * 4));
  }

  giveBack(buffer: Int32Array): void {
    if (buffer.length <= MAX_KEPT_WORDS) this.spares.push(buffer);
  }
}
