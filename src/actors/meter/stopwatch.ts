import { BLOCKED_MS, COMPUTING_MS, OUTSIDE_MS } from './counters.js';

/** What a blocked actor is waiting for: room in a later step's mailbox, or an external service or disk. */
export type Wait = 'room' | 'outside' | undefined;

/** A worker that computes for this share of its time has none to spare. */
export const SATURATED = 0.9;

/** Divides one actor's time into computing, waiting for room, and waiting for external calls. */
export class Stopwatch {
  private wait: Wait = undefined;
  private since = 0;

  constructor(private readonly counters: Float64Array) {}

  computed(from: number, to: number): void {
    this.settle(from);
    this.counters[COMPUTING_MS]! += to - from;
    this.since = to;
  }

  waits(wait: Wait, now: number): void {
    if (wait === this.wait) return;
    this.settle(now);
    this.wait = wait;
  }

  settle(now: number): void {
    if (this.wait !== undefined) this.counters[this.wait === 'room' ? BLOCKED_MS : OUTSIDE_MS]! += now - this.since;
    this.since = now;
  }
}
