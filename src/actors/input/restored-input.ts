/** Works out each actor's restored watermark and in-flight records, whatever the checkpoint's worker count was. */
import { type Replay, replayOf } from '../../checkpoint/stored/in-flight.js';
import { type StepSnapshot, snapshotOf } from '../../checkpoint/stored/snapshot.js';
import { groupsOf, partitionOf } from '../../data/stored/key.js';
import { inputsOf } from '../../plan/logical.js';
import { isKeyed, isShuffled, type Step } from '../../plan/physical.js';
import { splitHash } from '../source/emitter.js';
import { inDealingOrder } from '../source/reconcile.js';

export class RestoredInput {
  /** The worker that goes on reading each split, by the hash of its name. */
  private readonly readers: Map<number, number>;

  constructor(
    private readonly steps: readonly StepSnapshot[],
    private readonly workers: number,
    private readonly load: (file: string) => Promise<readonly Uint8Array[]>,
  ) {
    const splits = steps.flatMap((step) => (step.kind === 'source' ? [...inDealingOrder(step.splits).entries()] : []));
    this.readers = new Map(splits.map(([i, { name }]) => [splitHash(name), i % workers]));
  }

  /**
   * The watermark at which a step resumes its live input. Partitions share their senders, so they differ only in which
   * were idle, and they take the highest. Actors that read only from their own worker take the lowest.
   */
  watermarkOf(step: Step): number {
    const ends = snapshotOf(this.steps, 'input', step.id)?.parts.map(({ end }) => end) ?? [-Infinity];
    return isShuffled(step) ? Math.max(...ends) : Math.min(...ends);
  }

  highestOf(step: Step): number {
    return Math.max(...(snapshotOf(this.steps, 'input', step.id)?.parts.map(({ highest }) => highest) ?? []));
  }

  /** An unshuffled record is replayed on the worker that now has its key or split, to stay ahead of later ones. */
  replayOf(step: Step, worker: number): Promise<Replay> {
    const { workers, load } = this;
    const groups = groupsOf(worker, workers);
    const all = snapshotOf(this.steps, 'input', step.id)?.parts ?? [];
    // A step without keys may not have been shuffled at the checkpoint, so any old actor may hold these records.
    const isByKey = isKeyed(step) && isShuffled(step);
    const parts = all.filter(({ from, to }) => !isByKey || (from < groups.to && to > groups.from));
    const readers = isPlacedByHash(step) ? undefined : this.readers;
    const owns = (hash: number): boolean => (readers?.get(hash) ?? partitionOf(hash, workers)) === worker;
    return replayOf({ parts, end: this.watermarkOf(step), groups, owns, load });
  }
}

/** Whether all the step's records have been shuffled, here or earlier, so none is still on the worker that read it. */
function isPlacedByHash(step: Step): boolean {
  const inputs = inputsOf(step);
  return isShuffled(step) || (inputs.length > 0 && inputs.every(({ from }) => isPlacedByHash(from as Step)));
}
