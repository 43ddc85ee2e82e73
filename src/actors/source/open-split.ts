import type { SplitSnapshot } from '../../checkpoint/stored/snapshot.js';
import type { EventTime } from '../../plan/logical.js';
import type { ActorClock, Leap } from '../actor.js';
import type { SplitStanding } from '../meter/probe.js';

/** After this, a watermark that follows the clock moves only to each whole second, which is where most windows end. */
const LONG_SILENCE_MS = 30_000;

/** A split that has not been read to its end. */
export class OpenSplit<Item> {
  /** As of the last read that has been applied. */
  position: unknown;
  watermark: number;
  /** The record that set the watermark. It is for messages, so a restart forgets it. */
  leap: Leap | undefined = undefined;
  pending = 0;
  /** Its last read said that nothing is pending. */
  isCaughtUp = false;
  hasEverCaughtUp = false;
  /** It has been silent for so long that it is left out of the watermark. */
  isIdle = false;
  /** Since its last record, in earlier waits. Time in which the job did not ask it for more is not silence. */
  silentMs = 0;
  waitingSince = 0;

  iterator: Iterator<Item> | AsyncIterator<Item> | undefined = undefined;
  /** What an asynchronous iterator has delivered. */
  ready: IteratorResult<Item> | undefined = undefined;
  isWaiting = false;
  isExhausted = false;
  /** Reads that have been handed out and not yet applied. */
  unapplied = 0;
  /** When it was last read, counted in reads. */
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

  standing(now: number): SplitStanding {
    const { name, watermark, pending } = this;
    return { name, watermark, pending, silentMs: this.silentMs + (this.isWaiting ? now - this.waitingSince : 0) };
  }

  /** Lets the clock act on a split that has nothing to give. */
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
