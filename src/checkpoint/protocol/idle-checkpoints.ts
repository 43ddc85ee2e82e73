import type { StepSnapshot } from '../stored/snapshot.js';

/** A job is idle after `EMPTY_CHECKPOINTS` in a row with nothing to save. It then takes one in `IDLE_INTERVALS`. */
const EMPTY_CHECKPOINTS = 5;
const IDLE_INTERVALS = 10;

/** Spares an idle job most of its checkpoints. Those that it still takes keep time-based upkeep going. */
export class IdleCheckpoints {
  private emptyInRow = 0;
  private skipped = 0;
  /** What `activity` returned when the last checkpoint began. */
  private changes = -1;
  private segments = '';

  constructor(private readonly activity: () => number) {}

  /** Whether the checkpoint that is due by the interval can be left out. */
  skips(): boolean {
    return this.emptyInRow >= EMPTY_CHECKPOINTS && this.activity() === this.changes && ++this.skipped < IDLE_INTERVALS;
  }

  begin(): void {
    const changes = this.activity();
    if (changes !== this.changes) this.emptyInRow = -1;
    this.changes = changes;
    this.skipped = 0;
  }

  /** `snapshots` is undefined if the checkpoint failed. */
  end(snapshots: readonly StepSnapshot[] | undefined): void {
    const steps = snapshots ?? [];
    const segments = steps
      .flatMap((step) => (step.kind === 'keyed' ? step.segments.map(({ file }) => file) : []))
      .join();
    const hasWork = steps.some((step) =>
      step.kind === 'sink'
        ? step.prepared.length > 0
        : step.kind === 'input' && step.parts.some(({ inFlight }) => inFlight),
    );
    this.emptyInRow = snapshots === undefined || hasWork || segments !== this.segments ? 0 : this.emptyInRow + 1;
    this.segments = segments;
  }
}
