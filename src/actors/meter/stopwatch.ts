import { BLOCKED_MS, COMPUTING_MS, OUTSIDE_MS } from './counters.js';

/** What a blocked actor is waiting for: room in a later step's mailbox, or an external service or disk. */
export type Wait = 'room' | 'outside' | undefined;

/** A worker that computes for this share of its time has none to spare. */
export const SATURATED = 0.9;

/** How the thread that a worker's actors share has spent its time since the last probe. */
export class ThreadTime {
  /** By all actors together. */
  computedMs = 0;
  private sleptMs = 0;
  private isAsleep = false;
  private sleepingSince = 0;

  /** No actor has anything to do. */
  sleeps(now: number): void {
    this.isAsleep = true;
    this.sleepingSince = now;
  }

  wakes(now: number): void {
    if (this.isAsleep) this.sleptMs += now - this.sleepingSince;
    this.isAsleep = false;
  }

  /** Whether it has hardly ever run out of work in the `spanMs` up to `now`. */
  wasOccupied(spanMs: number, now: number): boolean {
    return this.sleptMs + (this.isAsleep ? now - this.sleepingSince : 0) < spanMs * (1 - SATURATED);
  }

  restart(now: number): void {
    this.computedMs = this.sleptMs = 0;
    this.sleepingSince = now;
  }
}

/** Divides one actor's time into computing, waiting for room, and waiting for external calls. */
export class Stopwatch {
  private wait: Wait = undefined;
  private since = 0;
  /** The thread's `computedMs` at `since`. */
  private computedAtSince = 0;
  /** Since the last probe: the wait for external calls, and the part of it in which other actors had the thread. */
  private outsideMs = 0;
  private overlapMs = 0;
  private hasWorked = false;

  constructor(
    private readonly counters: Float64Array,
    private readonly thread: ThreadTime,
  ) {}

  computed(from: number, to: number): void {
    this.settle(from);
    this.counters[COMPUTING_MS]! += to - from;
    this.computedAtSince = this.thread.computedMs += to - from;
    this.since = to;
    this.hasWorked = true;
  }

  waits(wait: Wait, now: number): void {
    if (wait === this.wait) return;
    this.settle(now);
    this.wait = wait;
  }

  /**
   * Books the waits since the last probe. Call it just before the thread's time is restarted.
   *
   * An answer is heard only once the thread is free, so beside a slow step even the quickest call seems to take as long
   * as that step. If the thread never ran out of work and answers did come, quicker calls would have gained nothing, so
   * the time that other actors had the thread is not booked as waiting for calls.
   */
  book(now: number, wasThreadOccupied: boolean): void {
    this.settle(now);
    const waitForThreadMs = wasThreadOccupied && this.hasWorked ? this.overlapMs : 0;
    this.counters[OUTSIDE_MS]! += Math.max(this.outsideMs - waitForThreadMs, 0);
    this.outsideMs = this.overlapMs = this.computedAtSince = 0;
    this.hasWorked = false;
  }

  private settle(now: number): void {
    const { computedMs } = this.thread;
    if (this.wait === 'room') this.counters[BLOCKED_MS]! += now - this.since;
    if (this.wait === 'outside') {
      this.outsideMs += now - this.since;
      this.overlapMs += computedMs - this.computedAtSince;
    }
    this.since = now;
    this.computedAtSince = computedMs;
  }
}
