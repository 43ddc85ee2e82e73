import { BarrierAlignment, type Guarantee } from '../../checkpoint/protocol/barrier.js';
import { Batch } from '../../mailbox/batch.js';
import type { Load, Receiver } from '../../mailbox/channel.js';
import { BROADCAST } from '../../plan/logical.js';
import { MergedEpochs } from '../epoch.js';

export interface Input {
  readonly receiver: Receiver;
  readonly side: number;
  /** Whether the channel's watermark holds the actor's back. */
  readonly drivesTime: boolean;
  /** If true, the channel holds the watermark back only until the bootstrap has ended. */
  readonly isForBootstrap?: boolean;
}

/**
 * The channel that holds time back is read first. Otherwise an actor that falls behind would take fresh records while
 * old ones wait, keep more state, and fall further behind. The others still get turns, so that none starves.
 */
const BATCHES_BETWEEN_TURNS = 7;

/**
 * Merges an actor's input channels. A batch that it returns has the combined watermark, epoch and idleness of all the
 * channels, and carries a barrier only once that has arrived on all of them.
 */
export class MergedChannels implements Receiver {
  private readonly watermarks: Float64Array;
  private readonly epochs: MergedEpochs;
  private readonly idle: boolean[];
  private hasEnded = false;
  /** The end-of-input batch, which the next `receive` returns. */
  private end: Batch | undefined = undefined;
  /** The broadcast channels that have not yet brought all the stored rows of their table. */
  private readonly rebuilding: Set<number>;
  private readonly awaitedInBootstrap: number[];
  private readonly alignment: BarrierAlignment;
  private turn = 0;
  private untilTurn = 0;

  constructor(
    private readonly inputs: readonly Input[],
    mode: Guarantee,
    /** The highest finite watermark that any channel has delivered, in this run or an earlier one. */
    public highest: number = -Infinity,
    private readonly job: { readonly isBootstrapping: boolean } = { isBootstrapping: false },
  ) {
    this.watermarks = Float64Array.from(inputs, (input) => (input.drivesTime ? -Infinity : Infinity));
    this.awaitedInBootstrap = inputs.flatMap(({ isForBootstrap }, channel) => (isForBootstrap ? [channel] : []));
    this.epochs = new MergedEpochs(inputs.length);
    this.idle = inputs.map(() => false);
    this.rebuilding = new Set(inputs.flatMap(({ side }, channel) => (side >= BROADCAST ? [channel] : [])));
    this.alignment = new BarrierAlignment(inputs.length, mode);
  }

  /** Whether broadcast tables are still being restored. Until they are complete, no other channel is read. */
  get isRebuilding(): boolean {
    return this.rebuilding.size > 0;
  }

  /** Whether a barrier has arrived on some channels and not yet on the others. */
  get isAligning(): boolean {
    return this.alignment.isUnderWay;
  }

  receive(): Batch | undefined {
    const { end, inputs } = this;
    this.end = undefined;
    if (end !== undefined) return end;
    if (this.isRebuilding) return this.receiveRows();
    if (this.awaitedInBootstrap.length > 0 && !this.job.isBootstrapping) return this.endBootstrap();
    let batch = this.untilTurn-- > 0 ? this.receiveFrom(this.furthestBehind()) : undefined;
    if (batch !== undefined) return batch;
    this.untilTurn = BATCHES_BETWEEN_TURNS;
    for (let tried = 0; tried < inputs.length && batch === undefined; tried++) {
      this.turn = (this.turn + 1) % inputs.length;
      batch = this.receiveFrom(this.turn);
    }
    return batch;
  }

  measure(load: Load): void {
    for (const { receiver } of this.inputs) receiver.measure(load);
  }

  hold(isHeld: boolean): void {
    for (const { receiver } of this.inputs) receiver.hold(isHeld);
  }

  /** Returns an empty batch, which brings the watermark that those channels were holding back. */
  private endBootstrap(): Batch {
    for (const channel of this.awaitedInBootstrap.splice(0)) this.watermarks[channel] = Infinity;
    return this.withWatermark(Batch.acquire([], 0));
  }

  private receiveRows(): Batch | undefined {
    for (const channel of this.rebuilding) {
      const batch = this.receiveFrom(channel);
      if (batch?.endsTurn) this.rebuilding.delete(channel);
      if (batch !== undefined) return batch;
    }
    return undefined;
  }

  private receiveFrom(channel: number): Batch | undefined {
    const { receiver, side, drivesTime, isForBootstrap } = this.inputs[channel]!;
    const batch = this.alignment.isHeld(channel) ? undefined : receiver.receive();
    if (batch === undefined) return undefined;
    batch.side = side;
    batch.ceiling = drivesTime ? this.lowestBut(channel) : -Infinity;
    if (drivesTime) {
      this.watermarks[channel] = Math.max(this.watermarks[channel]!, batch.watermark);
      this.idle[channel] = batch.isIdle;
      if (batch.watermark !== Infinity && !isForBootstrap) this.highest = Math.max(this.highest, batch.watermark);
    }
    this.epochs.merge(batch, channel);
    if (batch.barrier !== 0 && !this.alignment.arrive(channel, batch.barrier)) batch.barrier = 0;
    return this.withWatermark(batch);
  }

  private withWatermark(batch: Batch): Batch {
    const lowest = this.lowestBut(-1);
    batch.isIdle = lowest === Infinity && this.idle.includes(true);
    // Once all channels are idle, the watermark is the highest that any of them reached.
    batch.watermark = batch.isIdle ? this.highest : lowest;
    if (batch.watermark === Infinity && !this.hasEnded) this.deferEnd(batch);
    return batch;
  }

  /** Delivers the highest finite watermark before the end of the input, whichever channel ends first. */
  private deferEnd(batch: Batch): void {
    this.hasEnded = true;
    this.end = Batch.acquire([], 0);
    this.end.watermark = Infinity;
    this.end.barrier = batch.barrier;
    batch.watermark = this.highest;
    batch.barrier = 0;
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
