import { setImmediate } from 'node:timers/promises';
import type { ActorClock } from '../../actors/actor.js';
import type { SchedulerClock } from '../../actors/scheduler.js';
import type { Doorbell } from '../../mailbox/doorbell.js';

/** How often a watermark that follows the clock moves. */
const TICK_MS = 100;
/** Longer than the built-in sources take between two looks at their input. */
const LISTEN_MS = 300;
/** A step that takes this long may have kept input from arriving. */
const STALL_MS = 200;
/** The clock may be set meanwhile, so a long wait is cut into several. */
const MAX_SLEEP_MS = 10_000;

/** The real clock, for one worker thread. */
export class ThreadClock implements ActorClock, SchedulerClock {
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;
  private stalledAt = -Infinity;

  constructor(private readonly doorbell: Doorbell) {}

  now(): number {
    return Date.now();
  }

  wakeAt(time: number): void {
    if (!(time < this.timerAt)) return;
    clearTimeout(this.timer);
    this.timerAt = time;
    const ring = (): void => {
      this.timerAt = Infinity;
      this.doorbell.ring();
    };
    this.timer = setTimeout(ring, Math.min(Math.max(time - Date.now(), 1), MAX_SLEEP_MS)).unref();
  }

  tick(time: number = Date.now() + TICK_MS): void {
    this.wakeAt(time);
  }

  hasListenedSince(time: number): boolean {
    return Date.now() - Math.max(time, this.stalledAt) >= LISTEN_MS;
  }

  elapsedMs(): number {
    return performance.now();
  }

  noteStep(durationMs: number): void {
    if (durationMs >= STALL_MS) this.stalledAt = Date.now();
  }

  pause(): Promise<void> {
    return setImmediate();
  }
}
