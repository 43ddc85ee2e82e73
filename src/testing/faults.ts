import { BATCH_RECORDS } from '../mailbox/batch.js';
import type { Random } from './random.js';

/** The faults that one call of a simulation may suffer. Once they are spent, it runs to its end. */
const CRASHES_PER_CALL = 2;
const AIMED_CRASHES_PER_CALL = 3;
const FAILED_MANIFESTS_PER_CALL = 2;
const STALL_ODDS = 40;
const MAX_STALL_STEPS = 200;
const MAX_WORKERS = 4;
/** Even the largest lets a small test meet backpressure. The others make barriers find actors parked in mid-work. */
const MAILBOX_SIZES = [
  { batchRecords: BATCH_RECORDS, ringBytes: 4096 },
  { batchRecords: 12, ringBytes: 2048 },
  { batchRecords: 3, ringBytes: 256 },
];

/** What goes wrong in a simulation with `chaos`, drawn from its seed. Without it, nothing does. */
export class Faults {
  private crashes = 0;
  private aimedCrashes = 0;
  private isAimed = false;
  private failedManifests = 0;
  /** About how many steps pass between two crashes, and before the disk answers. */
  private crashOdds = 1;
  private diskOdds = 1;
  private readonly delayed: (() => void)[] = [];
  private stalled = { worker: -1, steps: 0 };

  constructor(
    private readonly random: Random,
    private readonly isOn: boolean,
  ) {}

  /** Resets the faults for a new call. Jobs differ in length by orders of magnitude, and so do the odds. */
  renew(): void {
    if (!this.isOn) return;
    this.crashes = CRASHES_PER_CALL;
    this.aimedCrashes = AIMED_CRASHES_PER_CALL;
    this.failedManifests = FAILED_MANIFESTS_PER_CALL;
    this.crashOdds = 32 << this.random.below(6);
    this.diskOdds = 1 << this.random.below(5);
  }

  /** Drops the delays that the last attempt was waiting for, so that they never resolve. */
  forgetAttempt(): void {
    this.delayed.length = 0;
    this.isAimed = false;
  }

  /** May schedule a crash. It is called after the rare checkpoints with work in flight, the hardest to restore. */
  aim(): void {
    this.isAimed = this.aimedCrashes > 0 && this.random.below(2) === 0 && this.aimedCrashes-- > 0;
  }

  crashesNow(): boolean {
    if (this.isAimed) return true;
    return this.crashes > 0 && this.random.below(this.crashOdds) === 0 && this.crashes-- > 0;
  }

  mailboxSize(): (typeof MAILBOX_SIZES)[number] {
    return MAILBOX_SIZES[this.isOn ? this.random.below(MAILBOX_SIZES.length) : 0]!;
  }

  checkpointEveryMs(): number {
    return this.isOn ? 6 << this.random.below(6) : 1200;
  }

  losesCheckpoints(): boolean {
    return this.isOn && this.random.below(2) === 0;
  }

  workersAfterCrash(workers: number): number {
    return this.random.below(2) === 0 ? workers : 1 + this.random.below(MAX_WORKERS);
  }

  failsManifest(): boolean {
    return this.failedManifests > 0 && this.random.below(8) === 0 && this.failedManifests-- > 0;
  }

  get hasStall(): boolean {
    return this.stalled.steps > 0;
  }

  isStalled(worker: number): boolean {
    if (!this.isOn) return false;
    if (--this.stalled.steps <= 0 && this.random.below(STALL_ODDS) === 0) {
      this.stalled = { worker, steps: this.random.below(MAX_STALL_STEPS) };
    }
    return this.stalled.steps > 0 && this.stalled.worker === worker;
  }

  /** Resolves at once, or after a later `release`. */
  delay(): Promise<void> {
    return this.isOn ? new Promise((resolve) => this.delayed.push(resolve)) : Promise.resolve();
  }

  /** Ends one delay, now and then or if `isForced`. Reports whether it did. */
  release(isForced: boolean): boolean {
    const { delayed, random } = this;
    if (delayed.length === 0 || (!isForced && random.below(this.diskOdds) !== 0)) return false;
    delayed.splice(random.below(delayed.length), 1)[0]!();
    return true;
  }
}
