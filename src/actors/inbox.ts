import { Alignment } from '../checkpoint/barrier.js';
import type { Batch } from '../mailbox/batch.js';
import type { Receiver } from '../mailbox/channel.js';

export interface Input {
  readonly receiver: Receiver;
  /** Whether its watermark counts. */
  readonly drivesTime: boolean;
}

/** An actor's mailbox: its channels, read in turn, with their watermarks merged and their barriers aligned. */
export class Inbox {
  /**
   * While a batch is in hand, the actor's watermark is the lower of the batch's own and this: the lowest of the other
   * channels. It is -Infinity for a channel that does not drive time.
   */
  ceiling = -Infinity;

  private readonly watermarks: Float64Array;
  private readonly alignment: Alignment;
  private current = 0;

  constructor(private readonly inputs: readonly Input[]) {
    this.watermarks = Float64Array.from(inputs, (input) => (input.drivesTime ? -Infinity : Infinity));
    this.alignment = new Alignment(inputs.length);
  }

  /** The next batch, if there is one. The actor calls `finish` before it asks again. */
  take(): Batch | undefined {
    const { inputs } = this;
    for (let tried = 0; tried < inputs.length; tried++) {
      this.current = (this.current + 1) % inputs.length;
      const batch = this.alignment.isHeld(this.current) ? undefined : inputs[this.current]!.receiver.receive();
      if (batch === undefined) continue;
      this.ceiling = inputs[this.current]!.drivesTime ? this.lowestOther() : -Infinity;
      return batch;
    }
    return undefined;
  }

  /** Releases the batch. Returns the checkpoint whose barrier has now come on every channel, or 0. */
  finish(batch: Batch): number {
    const { barrier, watermark } = batch;
    batch.release();
    this.watermarks[this.current] = Math.max(this.watermarks[this.current]!, watermark);
    return barrier !== 0 && this.alignment.arrive(this.current, barrier) ? barrier : 0;
  }

  private lowestOther(): number {
    let lowest = Infinity;
    for (let i = 0; i < this.watermarks.length; i++) {
      if (i !== this.current) lowest = Math.min(lowest, this.watermarks[i]!);
    }
    return lowest;
  }
}
