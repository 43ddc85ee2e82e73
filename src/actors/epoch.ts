/**
 * The epoch counts the writes to a job's input logs. It travels behind the records, as a watermark does: a step at some
 * epoch has handled all that the host had pushed until then. What no input feeds is at Infinity.
 */
import type { Batch } from '../mailbox/batch.js';

/** How far one actor has got. Its output stamps each batch with it. */
export class Epoch {
  private waiting: { readonly epoch: number; readonly resolve: () => void }[] = [];

  constructor(public value: number = 0) {}

  advanceTo(reached: number): void {
    if (reached <= this.value) return;
    this.value = reached;
    if (this.waiting.length === 0) return;
    for (const { epoch, resolve } of this.waiting) if (epoch <= reached) resolve();
    this.waiting = this.waiting.filter(({ epoch }) => epoch > reached);
  }

  /** Resolves between two steps of the actor. */
  async reached(epoch: number): Promise<void> {
    if (this.value < epoch) await new Promise<void>((resolve) => this.waiting.push({ epoch, resolve }));
  }
}

/** The epochs of an actor's channels, of which the lowest counts. */
export class MergedEpochs {
  private readonly epochs: Float64Array;

  constructor(channels: number) {
    this.epochs = new Float64Array(channels);
  }

  /** Gives a batch that has come by that channel the epoch of them all. */
  merge(batch: Batch, channel: number): void {
    const { epochs } = this;
    epochs[channel] = Math.max(epochs[channel]!, batch.epoch);
    batch.epoch = Infinity;
    for (let i = 0; i < epochs.length; i++) batch.epoch = Math.min(batch.epoch, epochs[i]!);
  }
}
