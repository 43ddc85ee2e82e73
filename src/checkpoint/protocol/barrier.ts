/**
 * The barrier protocol.
 *
 * 1. The coordinator gives barrier N to every source. A source notes its positions between two reads, and sends the
 *    barrier down every channel, behind all that it has emitted.
 * 2. An actor reads no more from a channel that has shown the barrier. Once all its channels have, it has handled
 *    exactly the records from before the sources' positions. It passes the barrier on, and reports its snapshot when
 *    that is durable.
 * 3. With every snapshot in, the coordinator publishes the manifest. That completes N, and sinks commit.
 *
 * At any time the coordinator may hurry N, which makes it unaligned. An actor that it has not passed then reads its
 * channels up to the barrier into a backlog, without handling anything, and lets the barrier overtake that backlog
 * (`actors/input/inbox.ts`). What was overtaken is in flight: it is stored with the snapshot, and a restart replays it before
 * any live input (`in-flight.ts`). A source finishes its read though its channels are full. Channels count as full
 * while their reader has a backlog, so checkpoint after checkpoint cannot pile one up.
 *
 * The records of `mapAsync`'s pending calls are stored as in flight too, aligned or not (`actors/async-actor.ts`).
 *
 * In at-least-once mode step 2 holds no channel, so a snapshot may include records that a restart reads again.
 *
 * One checkpoint runs at a time, and a barrier is never withdrawn. If its manifest cannot be published, the next
 * checkpoint takes over its changes and its prepared output. Actors whose input has ended still pass barriers.
 */
import { invariant } from '../../base/errors.js';

export interface Barrier {
  /** The checkpoint's number, counted from 1. */
  readonly checkpoint: number;
  /** The job is stopping: sources read nothing after it. */
  readonly isLast: boolean;
  /** If true, sources end event time just before the barrier, which closes every window. */
  readonly drains: boolean;
  /** If true, nothing should be in flight, so the barrier waits for `mapAsync`'s calls unless it is hurried. */
  readonly settles: boolean;
  /** If true, all bootstrap records are ahead of the barrier, and must be applied before it passes. */
  readonly endsBootstrap: boolean;
}

export type Guarantee = 'exactly-once' | 'at-least-once';

/** Aligns barriers across one actor's channels: step 2 of the protocol above. */
export class BarrierAlignment {
  private readonly arrived: boolean[];
  private waitingFor: number;
  private checkpoint = 0;

  constructor(
    channels: number,
    private readonly mode: Guarantee,
  ) {
    this.arrived = new Array(channels).fill(false);
    this.waitingFor = channels;
  }

  get isUnderWay(): boolean {
    return this.waitingFor < this.arrived.length;
  }

  isHeld(channel: number): boolean {
    return this.arrived[channel]! && this.mode === 'exactly-once';
  }

  /** Returns true if this was the last channel, which releases them all. */
  arrive(channel: number, checkpoint: number): boolean {
    invariant(
      this.isUnderWay ? checkpoint === this.checkpoint : checkpoint > this.checkpoint,
      'barriers come in order',
    );
    this.checkpoint = checkpoint;
    this.arrived[channel] = true;
    if (--this.waitingFor > 0) return false;
    this.arrived.fill(false);
    this.waitingFor = this.arrived.length;
    return true;
  }
}
