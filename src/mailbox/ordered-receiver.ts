import { invariant } from '../base/errors.js';
import type { Batch } from './batch.js';
import type { Load, Receiver } from './channel.js';

/**
 * Makes one channel of several whose senders take turns, as the parsers of one file's blocks do. Each sender puts
 * the same barrier between the same two turns, so it comes out once.
 */
export class OrderedReceiver implements Receiver {
  private turn = 0;
  private barrier: Batch | undefined = undefined;
  /** How many of the channels, counted from `turn`, have delivered the barrier. */
  private arrived = 0;

  constructor(private readonly channels: readonly Receiver[]) {}

  receive(): Batch | undefined {
    const { channels } = this;
    if (this.barrier === undefined) {
      const batch = channels[this.turn]!.receive();
      if (batch?.endsTurn) this.turn = (this.turn + 1) % channels.length;
      if (batch === undefined || batch.barrier === 0) return batch;
      this.barrier = batch;
      this.arrived = 1;
    }
    const { barrier } = this;
    while (this.arrived < channels.length) {
      const copy = channels[(this.turn + this.arrived) % channels.length]!.receive();
      if (copy === undefined) return undefined;
      // Out of turn, a sender can only repeat a watermark that the others have too.
      invariant(copy.count === 0 && !copy.endsTurn, 'a barrier falls between turns');
      invariant(copy.barrier === 0 || copy.barrier === barrier.barrier, 'barriers come in order');
      if (copy.barrier !== 0) this.arrived++;
      copy.release();
    }
    this.barrier = undefined;
    return barrier;
  }

  measure(load: Load): void {
    for (const channel of this.channels) channel.measure(load);
  }

  hold(isHeld: boolean): void {
    for (const channel of this.channels) channel.hold(isHeld);
  }
}
