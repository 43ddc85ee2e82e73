import type { SplitSnapshot } from '../../checkpoint/stored/snapshot.js';
import type { EventTime } from '../../plan/logical.js';
import type { ActorClock, WatermarkJump } from '../actor.js';
import type { SplitProbe } from '../meter/probe.js';

/** After this much silence, a watermark that follows the clock moves only on whole seconds, where most windows end. */
const LONG_SILENCE_MS = 30_000;

/** A split that has not been read to its end. */
export class OpenSplit<Item> {
  /** The position after the last read that has been applied. */
  position: unknown;
  watermark: number;
  /** The record that set the watermark. It is used only in messages, so checkpoints do not store it. */
  jump: WatermarkJump | undefined = undefined;
  pending = 0;
  /** True if the last read said that nothing is pending. */
  isCaughtUp = false;
  hasEverCaughtUp = false;
  /** True if the split has been silent for so long that it no longer holds the watermark back. */
  isIdle = false;
  /** The length of the finished waits since the last record. Time when no read was requested does not count. */
  silentMs = 0;
  waitingSince = 0;

  iterator: Iterator<Item> | AsyncIterator<Item> | undefined = undefined;
  /** A result that the asynchronous iterator has delivered, and that has not been taken yet. */
  ready: IteratorResult<Item> | undefined = undefined;
  isWaiting = false;
  isExhausted = false;
  /** How many reads have been handed out and not yet applied. */
  unapplied = 0;
  /** The sequence number of its last read, among the reads of all splits. */
  readAt = 0;
  reads = 0;
  /** Its watermark at each milestone that the slowest split has not reached. */
  milestones: number[] = [];
  committed: unknown;

  constructor(
    readonly name: string,
    from: Pick<SplitSnapshot, 'position' | 'watermark'>,
  ) {
    this.position = this.committed = from.position;
    this.watermark = from.watermark;
  }

  probe(now: number): SplitProbe {
    const { name, watermark, pending } = this;
    return { name, watermark, pending, silentMs: this.silentMs + (this.isWaiting ? now - this.waitingSince : 0) };
  }

  /** While the split waits for input, advances its watermark with the clock or marks it idle. */
  passTime(time: EventTime, clock: ActorClock): void {
    if (!this.isWaiting || this.unapplied > 0 || this.pending > 0) return;
    const now = clock.now();
    const advances = time.of === undefined || (time.advancesWhenQuiet && this.isCaughtUp);
    const idleAt = this.waitingSince - this.silentMs + time.idleMs;
    if (advances) {
      if (time.of === undefined || clock.hasListenedSince(this.waitingSince)) {
        this.watermark = Math.max(this.watermark, now - time.disorderMs - 1);
      }
      const nextSecond = Math.floor((now - time.disorderMs) / 1000 + 1) * 1000 + time.disorderMs;
      clock.tick(now - this.waitingSince + this.silentMs < LONG_SILENCE_MS ? undefined : nextSecond);
    } else if (now < idleAt) {
      clock.wakeAt(idleAt);
    } else if (!this.isIdle) {
      this.isIdle = clock.hasListenedSince(this.waitingSince);
      clock.tick();
    }
  }
}
