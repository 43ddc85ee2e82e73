import type { Plan } from '../../plan/physical.js';
import { checkpointId, type Manifest } from '../stored/manifest.js';
import { mergeSnapshots, type StepSnapshot } from '../stored/snapshot.js';
import type { Barrier } from './barrier.js';
import { withKeyTypesChecked } from './key-checks.js';

/** A worker, as the coordinator sees it. */
export interface Participant {
  /** Gives the barrier to its sources, and resolves with the durable snapshots of all its actors. */
  checkpoint(barrier: Barrier): Promise<StepSnapshot[]>;
  /** Makes that checkpoint's barrier overtake the records ahead of it, wherever it has not passed yet. */
  hurry(checkpoint: number): unknown;
  /** Makes sinks commit a complete checkpoint. `watermarks` has the lowest watermark of each step's partitions. */
  commit(watermarks: ReadonlyMap<string, number>): Promise<void>;
  /** Called after `commit`, on the first worker only, for the sinks that commit for all workers at once. */
  commitAll(completed: Completed): Promise<void>;
}

export interface Completed {
  readonly steps: readonly StepSnapshot[];
  /** If true, no output may wait for a later checkpoint. */
  readonly isForced: boolean;
  readonly isLast: boolean;
}

export type Reason = 'interval' | 'stop' | 'drain' | 'finish';

export interface Purpose extends Pick<Barrier, 'settles' | 'endsBootstrap'> {
  readonly reason: Reason;
  readonly isForSavepoint?: boolean;
  /** If true, the job ends with this checkpoint, even if it has records in flight. */
  readonly endsAnyway?: boolean;
}

export type Outcome =
  /** `hasOvertaken` says that some actor had work left at its snapshot. */
  | { readonly isComplete: true; readonly hasOvertaken: boolean; readonly steps: readonly StepSnapshot[] }
  /** The manifest could not be published. The job can survive that. */
  | { readonly isComplete: false; readonly error: unknown };

interface CoordinatorParts {
  readonly workers: readonly Participant[];
  readonly plan: Plan;
  readonly restored: Manifest;
  readonly attempt: string;
  readonly discard: readonly string[];
  publish(manifest: Manifest): Promise<void>;
}

/** Takes checkpoints, as `barrier.ts` describes. `policy.ts` decides when, and waits for each before the next. */
export class Coordinator {
  /** The last checkpoint that was begun. */
  begun: number;

  constructor(private readonly parts: CoordinatorParts) {
    this.begun = parts.restored.checkpoint;
  }

  /** Commits finish before the next checkpoint starts, so a manifest omits the output that earlier ones committed. */
  async checkpoint(purpose: Purpose): Promise<Outcome> {
    const { reason, settles, endsBootstrap, isForSavepoint = false, endsAnyway = false } = purpose;
    const { workers, plan, restored, attempt, discard, publish } = this.parts;
    const checkpoint = ++this.begun;
    const barrier = { checkpoint, isLast: reason !== 'interval', drains: reason === 'drain', settles, endsBootstrap };
    const parts = await Promise.all(workers.map((worker) => worker.checkpoint(barrier)));
    const steps = withKeyTypesChecked(mergeSnapshots(parts.flat()), restored.steps, plan);
    const { run, origin } = restored;
    const inputs = steps.flatMap((step) => (step.kind === 'input' ? step.parts : []));
    const hasOvertaken = inputs.some(({ start, end, inFlight }) => start < end || inFlight !== undefined);
    const hasTimeEnded = steps.every((step) => step.kind !== 'source' || step.watermark === Infinity);
    const isFinished = (reason === 'finish' || reason === 'drain') && hasTimeEnded && !hasOvertaken;
    try {
      await publish({ checkpoint, id: checkpointId(attempt, checkpoint), run, origin, discard, isFinished, steps });
    } catch (error) {
      return { isComplete: false, error };
    }
    const watermarks = new Map(
      steps.flatMap((step) =>
        step.kind === 'input' ? [[step.id, Math.min(...step.parts.map(({ start }) => start))]] : [],
      ),
    );
    await Promise.all(workers.map((worker) => worker.commit(watermarks)));
    if (steps.some((step) => step.kind === 'sink' && step.commitsAll)) {
      const isLast = barrier.isLast && (endsAnyway || !hasOvertaken);
      const needed = steps.filter(({ kind }) => kind !== 'keyed');
      await workers[0]!.commitAll({ steps: needed, isForced: isLast || isForSavepoint, isLast });
    }
    return { isComplete: true, hasOvertaken, steps };
  }

  /** Makes the checkpoint that is being taken unaligned. */
  hurry(): void {
    for (const worker of this.parts.workers) worker.hurry(this.begun);
  }
}
