/**
 * The epoch counts the writes to a job's input logs. It travels behind the records, as a watermark does: a step at some
 * epoch has handled all that the host had pushed until then. What no input feeds is at Infinity.
 */
import type { Batch } from '../mailbox/batch.js';

/** The epoch that one actor has reached. Its output stamps each batch with it. */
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

/** Tracks the epoch of each of an actor's channels. The actor's own epoch is the lowest. */
export class MergedEpochs {
  private readonly epochs: Float64Array;

  constructor(channels: number) {
    this.epochs = new Float64Array(channels);
  }

  /** Notes the epoch of a batch from `channel`, and replaces it with the lowest epoch of all channels. */
  merge(batch: Batch, channel: number): void {
    const { epochs } = this;
    epochs[channel] = Math.max(epochs[channel]!, batch.epoch);
    batch.epoch = Infinity;
    for (let i = 0; i < epochs.length; i++) batch.epoch = Math.min(batch.epoch, epochs[i]!);
  }
}
