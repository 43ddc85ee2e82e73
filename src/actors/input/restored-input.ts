/** What each actor has to replay, and where its time stands, whatever the worker count was at the checkpoint. */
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
   * The watermark at which a step takes up its live input. Partitions hear from the same senders, so they differ only
   * over which were idle, and none may go back. Actors that each follow their own worker go back to the slowest.
   */
  watermarkOf(step: Step): number {
    const ends = snapshotOf(this.steps, 'input', step.id)?.parts.map(({ end }) => end) ?? [-Infinity];
    return isShuffled(step) ? Math.max(...ends) : Math.min(...ends);
  }

  highestOf(step: Step): number {
    return Math.max(...(snapshotOf(this.steps, 'input', step.id)?.parts.map(({ highest }) => highest) ?? []));
  }

  /** A record that was not shuffled goes where the later ones of its key or split will come from, to stay before them. */
  replayOf(step: Step, worker: number): Promise<Replay> {
    const { workers, load } = this;
    const groups = groupsOf(worker, workers);
    const all = snapshotOf(this.steps, 'input', step.id)?.parts ?? [];
    // A step without keys may have begun to be shuffled since, so any of its actors may have had this one's records.
    const isByKey = isKeyed(step) && isShuffled(step);
    const parts = all.filter(({ from, to }) => !isByKey || (from < groups.to && to > groups.from));
    const readers = isPlacedByHash(step) ? undefined : this.readers;
    const owns = (hash: number): boolean => (readers?.get(hash) ?? partitionOf(hash, workers)) === worker;
    return replayOf({ parts, end: this.watermarkOf(step), groups, owns, load });
  }
}

/** Whether its records have all been shuffled, here or earlier, so that none is still on the worker that read it. */
function isPlacedByHash(step: Step): boolean {
  const inputs = inputsOf(step);
  return isShuffled(step) || (inputs.length > 0 && inputs.every(({ from }) => isPlacedByHash(from as Step)));
}
