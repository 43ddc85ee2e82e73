import type { RunWriter } from '../stored/runs.js';
import { MAX_KEPT_WORDS } from './scratch.js';

/**
 * Hands runs to another thread in reused shared buffers. A message would copy them twice, into memory that waits for
 * garbage collection. Transferring is no better: one detached buffer slows every typed array on its thread.
 */
export class RunLender {
  /** The pool of free buffers. It grows to the most that have been lent at once. */
  private readonly spares: Int32Array[] = [];

  /** Empties `writer`. The runs are valid until `send` settles. */
  lend(writer: RunWriter, send: (runs: Int32Array) => Promise<void>): Promise<void> {
    const runs = writer.borrow();
    const spare = this.spares.pop();
    const isFit = spare !== undefined && spare.length >= runs.length;
    const buffer = isFit ? spare : new Int32Array(new SharedArrayBuffer(Math.ceil(runs.length * 1.25) * 4));
    buffer.set(runs);
    const sent = send(buffer.subarray(0, runs.length));
    sent.then(
      () => buffer.length <= MAX_KEPT_WORDS && this.spares.push(buffer),
      () => {},
    );
    return sent;
  }
}
