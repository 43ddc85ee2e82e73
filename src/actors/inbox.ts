import { Alignment } from '../checkpoint/barrier.js';
import type { Batch } from '../mailbox/batch.js';
import type { Receiver } from '../mailbox/channel.js';

export interface Input {
  readonly receiver: Receiver;
  readonly side: number;
  /** Whether its watermark counts. */
  readonly drivesTime: boolean;
}

/**
 * The channel that holds time back is read first. Otherwise an actor that falls behind would take fresh records while
 * old ones wait, keep more state, and fall further behind. The others still get turns, so that none starves.
 */
const BATCHES_BETWEEN_TURNS = 7;

/** An actor's mailbox: its channels, with their watermarks merged and their barriers aligned. */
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
  private turn = 0;
  private untilTurn = 0;

  constructor(private readonly inputs: readonly Input[]) {
    this.watermarks = Float64Array.from(inputs, (input) => (input.drivesTime ? -Infinity : Infinity));
    this.idle = inputs.map(() => false);
    this.alignment = new Alignment(inputs.length);
  }

  /** The next batch, if there is one. The actor calls `finish` before it asks again. */
  take(): Batch | undefined {
    const { length } = this.inputs;
    let batch = this.untilTurn-- > 0 ? this.receive(this.furthestBehind()) : undefined;
    if (batch !== undefined) return batch;
    this.untilTurn = BATCHES_BETWEEN_TURNS;
    for (let tried = 0; tried < length && batch === undefined; tried++) {
      this.turn = (this.turn + 1) % length;
      batch = this.receive(this.turn);
    }
    return batch;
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

  private receive(channel: number): Batch | undefined {
    const input = this.inputs[channel]!;
    const batch = this.alignment.isHeld(channel) ? undefined : input.receiver.receive();
    if (batch === undefined) return undefined;
    this.current = channel;
    this.side = input.side;
    this.ceiling = input.drivesTime ? this.lowestBut(channel) : -Infinity;
    return batch;
  }

  private furthestBehind(): number {
    const { watermarks, turn } = this;
    let behind = turn;
    for (let i = 0; i < watermarks.length; i++) if (watermarks[i]! < watermarks[behind]! && !this.idle[i]) behind = i;
    return behind;
  }

  private lowestBut(channel: number): number {
    let lowest = Infinity;
    for (let i = 0; i < this.watermarks.length; i++) {
      if (i !== channel && !this.idle[i]) lowest = Math.min(lowest, this.watermarks[i]!);
    }
    return lowest;
  }
}
