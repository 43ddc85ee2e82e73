import type { Barrier } from './barrier.js';
import type { Manifest } from './manifest.js';
import { mergeSnapshots, type StepSnapshot } from './snapshot.js';

/** A worker, as the coordinator sees it. */
export interface Participant {
  /** Gives the barrier to its sources, and resolves with the durable snapshots of all its actors. */
  checkpoint(barrier: Barrier): Promise<StepSnapshot[]>;
  /** The checkpoint is complete: sinks commit. */
  commit(): Promise<void>;
}

/** Takes checkpoints, as `barrier.ts` describes. Its caller decides when, and waits for each before the next. */
export class Coordinator {
  constructor(
    private readonly workers: readonly Participant[],
    private readonly publish: (manifest: Manifest) => Promise<void>,
    public latest: Manifest,
  ) {}

  /**
   * Commits end before the next checkpoint starts. So a manifest needs only its own prepared output: all earlier
   * output is known to be committed.
   */
  async checkpoint(reason: 'interval' | 'stop' | 'finish'): Promise<void> {
    const checkpoint = this.latest.checkpoint + 1;
    const barrier = { checkpoint, isLast: reason !== 'interval' };
    const parts = await Promise.all(this.workers.map((worker) => worker.checkpoint(barrier)));
    const steps = mergeSnapshots(parts.flat());
    const manifest = { checkpoint, run: this.latest.run, isFinished: reason === 'finish', steps };
    await this.publish(manifest);
    this.latest = manifest;
    await Promise.all(this.workers.map((worker) => worker.commit()));
  }
}
