import type { Doorbell } from '../mailbox/doorbell.js';

/** How long actors run before the event loop gets a turn, so that I/O and control calls stay live. */
const SLICE_MS = 2;

interface Schedulable {
  step(): boolean;
  /** True if the last step made progress but moved no record. Input and flushes must not wait for such work. */
  readonly onlyTidied?: boolean;
  flush(): void;
  /** Is told that nothing is stepped until the doorbell rings. */
  sleeps?(): void;
}

export interface SchedulerClock {
  /** A monotonic time. */
  elapsedMs(): number;
  /** Records that actors have blocked the event loop for this long. */
  noteStep(durationMs: number): void;
  /** Resolves after a turn of the event loop. A settled promise would starve it. */
  pause(): Promise<void>;
}

/** Runs a worker's actors on its thread, cooperatively, and sleeps when none can make progress. */
export class Scheduler {
  private isStopped = false;

  constructor(
    private readonly actors: Schedulable,
    private readonly doorbell: Doorbell,
    private readonly clock: SchedulerClock,
    /** How long a busy worker lets a record wait in a batch that is not full. */
    private readonly bufferTimeoutMs: number,
  ) {}

  /** Resolves after `stop`, and rejects if an actor throws. */
  async run(): Promise<void> {
    const { actors, clock, doorbell } = this;
    let flushedAt = clock.elapsedMs();
    while (!this.isStopped) {
      if (this.runSlice()) {
        if (actors.onlyTidied || clock.elapsedMs() - flushedAt >= this.bufferTimeoutMs) {
          actors.flush();
          flushedAt = clock.elapsedMs();
        }
        await clock.pause();
        continue;
      }
      // A whole turn of the event loop has brought nothing new, so nothing is gained by holding records back.
      actors.flush();
      flushedAt = clock.elapsedMs();
      doorbell.arm();
      if (!this.step(flushedAt)) {
        actors.sleeps?.();
        await doorbell.rung();
      }
      doorbell.disarm();
    }
  }

  stop(): void {
    this.isStopped = true;
    this.doorbell.ring();
  }

  /** Reports whether any actor made progress. */
  private runSlice(): boolean {
    const { actors, clock } = this;
    const startedAt = clock.elapsedMs();
    if (!this.step(startedAt)) return false;
    for (
      let now = clock.elapsedMs();
      now - startedAt < SLICE_MS && !actors.onlyTidied && this.step(now);
      now = clock.elapsedMs()
    );
    return true;
  }

  private step(startedAt: number): boolean {
    const progress = this.actors.step();
    if (progress) this.clock.noteStep(this.clock.elapsedMs() - startedAt);
    return progress;
  }
}
