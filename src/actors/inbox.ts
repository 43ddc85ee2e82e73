import { Alignment } from '../checkpoint/barrier.js';
import type { Batch } from '../mailbox/batch.js';
import type { Receiver } from '../mailbox/channel.js';

export interface Input {
  readonly receiver: Receiver;
  readonly side: number;
  /** Whether its watermark counts. */
  readonly drivesTime: boolean;
}

/** An actor's mailbox: its channels, read in turn, with their watermarks merged and their barriers aligned. */
export class Inbox {
  /**
   * Within the batch in hand, the actor's watermark is the lower of each record's and this: the lowest of the other
   * channels. It is -Infinity for a channel that does not drive time.
   */
  ceiling = -Infinity;
  /** Which input the batch in hand is for. */
  side = 0;
  /** As of the last `merge`: every channel that has not ended is idle. */
  isIdle = false;

  private readonly watermarks: Float64Array;
  private readonly idle: boolean[];
  /** The highest watermark short of the end that any channel has shown. */
  highest = -Infinity;
  private readonly alignment: Alignment;
  private current = 0;

  constructor(private readonly inputs: readonly Input[]) {
    this.watermarks = Float64Array.from(inputs, (input) => (input.drivesTime ? -Infinity : Infinity));
    this.idle = inputs.map(() => false);
    this.alignment = new Alignment(inputs.length);
  }

  /** The next batch, if there is one. The actor calls `finish` before it asks again. */
  take(): Batch | undefined {
    const { inputs } = this;
    for (let tried = 0; tried < inputs.length; tried++) {
      this.current = (this.current + 1) % inputs.length;
      const input = inputs[this.current]!;
      const batch = this.alignment.isHeld(this.current) ? undefined : input.receiver.receive();
      if (batch === undefined) continue;
      this.side = input.side;
      this.ceiling = input.drivesTime ? this.lowestBut(this.current) : -Infinity;
      return batch;
    }
    return undefined;
  }

  /** The actor's watermark after the batch's records. Once all are idle, it is where the furthest got to. */
  merge({ watermark, isIdle }: Batch): number {
    const { current } = this;
    if (this.inputs[current]!.drivesTime) {
      this.watermarks[current] = Math.max(this.watermarks[current]!, watermark);
      this.idle[current] = isIdle;
      if (watermark !== Infinity) this.highest = Math.max(this.highest, watermark);
    }
    const lowest = this.lowestBut(-1);
    this.isIdle = lowest === Infinity && this.idle.includes(true);
    return this.isIdle ? this.highest : lowest;
  }

  /** Releases the batch. Returns the checkpoint whose barrier has now come on every channel, or 0. */
  finish(batch: Batch): number {
    const { barrier } = batch;
    batch.release();
    return barrier !== 0 && this.alignment.arrive(this.current, barrier) ? barrier : 0;
  }

  private lowestBut(channel: number): number {
    let lowest = Infinity;
    for (let i = 0; i < this.watermarks.length; i++) {
      if (i !== channel && !this.idle[i]) lowest = Math.min(lowest, this.watermarks[i]!);
    }
    return lowest;
  }
}
