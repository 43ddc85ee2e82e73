import type { Manifest } from '../../checkpoint/stored/manifest.js';
import type { Activity } from '../../monitor/activity.js';

/** A job is at rest after this many checkpoints in a row with nothing to save, and then takes one in so many. */
const EMPTY_CHECKPOINTS = 5;
const INTERVALS_AT_REST = 10;

/** Spares an idle job most of its checkpoints. Those that it still takes keep time-based upkeep going. */
export class Rest {
  private emptyInRow = 0;
  private skipped = 0;
  /** Of the activity, when the last checkpoint began. */
  private changes = -1;
  private segments = '';

  constructor(private readonly activity: Activity) {}

  /** Whether the checkpoint that is due by the interval can be left out. */
  skips(): boolean {
    return (
      this.emptyInRow >= EMPTY_CHECKPOINTS &&
      this.activity.note() === this.changes &&
      ++this.skipped < INTERVALS_AT_REST
    );
  }

  begin(): void {
    const changes = this.activity.note();
    if (changes !== this.changes) this.emptyInRow = -1;
    this.changes = changes;
    this.skipped = 0;
  }

  /** Without a manifest, the checkpoint has failed. */
  end(manifest: Manifest | undefined): void {
    const steps = manifest?.steps ?? [];
    const segments = steps
      .flatMap((step) => (step.kind === 'keyed' ? step.segments.map(({ file }) => file) : []))
      .join();
    const hasWork = steps.some((step) =>
      step.kind === 'sink'
        ? step.prepared.length > 0
        : step.kind === 'input' && step.parts.some(({ inFlight }) => inFlight),
    );
    this.emptyInRow = manifest === undefined || hasWork || segments !== this.segments ? 0 : this.emptyInRow + 1;
    this.segments = segments;
  }
}
