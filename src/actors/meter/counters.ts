/** Metrics that each actor keeps in shared memory, so that the main thread can read them at any moment. */

import { REJECT_REASONS, type RejectReason } from '../../contracts/reject.js';
import type { Plan } from '../../plan/physical.js';

// These counters only rise, even across restarts. Each byte counter comes right after its record counter.
export const RECORDS_IN = 0;
export const BYTES_IN = 1;
export const RECORDS_OUT = 2;
export const BYTES_OUT = 3;
export const COMPUTING_MS = 4;
/** The time spent waiting for an external service or a disk. */
export const OUTSIDE_MS = 5;
export const BLOCKED_MS = 6;
export const CACHE_LOOKUPS = 7;
export const CACHE_MISSES = 8;
export const IDLE_MS = 9;
const REJECTS = 10;

// These are gauges, so a restart clears them.
const FIRST_GAUGE = 16;
/** The total size of a source's splits. */
export const SIZE = 16;
/** For a source, how much of `SIZE` is unread. For any other step, how many records are in its mailbox. */
export const PENDING = 17;
export const MAILBOX_FILL = 18;
/** NaN while the actor is idle. */
export const WATERMARK = 19;
export const STATE_ENTRIES = 20;
export const CACHE_BYTES = 21;
export const TIMERS = 22;
/** 1 during the actor's step. */
export const IS_STEPPING = 23;
// For the last barrier: how long its alignment took, when it passed, and when the actor's snapshot was durable.
export const ALIGNMENT_MS = 24;
export const BARRIER_AT = 25;
export const SAVED_AT = 26;
/** What a server keeps for a source's splits. */
export const RETAINED_BYTES = 27;

/** A whole number of cache lines, so that workers never write to the same one. */
const COUNTERS_PER_STEP = 32;

export function rejectCounter(reason: RejectReason): number {
  return REJECTS + REJECT_REASONS.indexOf(reason);
}

/** Each counter has one writer: the worker that it belongs to. */
export class Counters {
  private readonly values: Float64Array;
  private readonly offsets: ReadonlyMap<string, number>;
  /** How many counters each worker has: first those of the steps, then those of the user's metrics. */
  private readonly stride: number;

  static allocate(plan: Plan, workers: number): Counters {
    const counters = new Counters(new SharedArrayBuffer(strideOf(plan) * workers * 8), plan);
    counters.clearGauges();
    const unset = plan.metrics.map(({ kind }) => (kind === 'gauge' ? Number.NaN : 0));
    for (let worker = 0; worker < workers; worker++) counters.ofUser(worker).set(unset);
    return counters;
  }

  constructor(
    readonly memory: SharedArrayBuffer,
    plan: Plan,
  ) {
    this.values = new Float64Array(memory);
    this.offsets = new Map(plan.steps.map(({ id }, i) => [id, i * COUNTERS_PER_STEP]));
    this.stride = strideOf(plan);
  }

  of(step: string, worker: number): Float64Array {
    return this.within(this.ofWorker(worker), step);
  }

  ofWorker(worker: number): Float64Array {
    return this.values.subarray(worker * this.stride, (worker + 1) * this.stride);
  }

  /** Returns one step's counters within the result of `ofWorker`, or within a copy of it. */
  within(ofWorker: Float64Array, step: string): Float64Array {
    const at = this.offsets.get(step)!;
    return ofWorker.subarray(at, at + COUNTERS_PER_STEP);
  }

  /** Returns the values of the user's metrics, in the order of the plan. */
  ofUser(worker: number): Float64Array {
    return this.ofWorker(worker).subarray(this.offsets.size * COUNTERS_PER_STEP);
  }

  total(step: string, counter: number): number {
    let sum = 0;
    for (let at = this.offsets.get(step)! + counter; at < this.values.length; at += this.stride)
      sum += this.values[at]!;
    return sum;
  }

  /** Call this only while no worker is running. */
  clearGauges(): void {
    for (let worker = 0; worker * this.stride < this.values.length; worker++) {
      for (const step of this.offsets.keys()) this.of(step, worker).fill(0, FIRST_GAUGE)[WATERMARK] = -Infinity;
    }
  }
}

function strideOf({ steps, metrics }: Plan): number {
  return (steps.length + Math.ceil(metrics.length / COUNTERS_PER_STEP)) * COUNTERS_PER_STEP;
}
