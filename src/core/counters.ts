/** Figures that each actor keeps in shared memory, so that the main thread can read them at any moment. */
import { REJECT_REASONS, type RejectReason } from './reject.js';

/** Records that a source has read, or that a sink has been given. */
export const RECORDS = 0;
/** The total size of a source's splits, and how much of that is unread. */
export const SIZE = 1;
export const PENDING = 2;
const REJECTS = 3;

/** A whole number of cache lines, so that workers never write to the same one. */
const COUNTERS_PER_STEP = 16;

export function rejectCounter(reason: RejectReason): number {
  return REJECTS + REJECT_REASONS.indexOf(reason);
}

/** Each counter has one writer: the worker that it belongs to. */
export class Counters {
  private readonly values: Float64Array;

  static allocate(steps: number, workers: number): SharedArrayBuffer {
    return new SharedArrayBuffer(steps * workers * COUNTERS_PER_STEP * 8);
  }

  constructor(
    memory: SharedArrayBuffer,
    private readonly stepIds: readonly string[],
  ) {
    this.values = new Float64Array(memory);
  }

  of(step: string, worker: number): Float64Array {
    const at = (worker * this.stepIds.length + this.stepIds.indexOf(step)) * COUNTERS_PER_STEP;
    return this.values.subarray(at, at + COUNTERS_PER_STEP);
  }

  total(step: string, counter: number): number {
    const stride = this.stepIds.length * COUNTERS_PER_STEP;
    let sum = 0;
    for (let at = this.stepIds.indexOf(step) * COUNTERS_PER_STEP + counter; at < this.values.length; at += stride) {
      sum += this.values[at]!;
    }
    return sum;
  }
}
