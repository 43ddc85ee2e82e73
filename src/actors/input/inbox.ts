import { MillraceError } from '../../base/errors.js';
import { encodeInFlight, type Replay } from '../../checkpoint/stored/in-flight.js';
import type { InFlightFile } from '../../checkpoint/stored/snapshot.js';
import type { GroupRange } from '../../data/stored/key.js';
import type { Batch } from '../../mailbox/batch.js';
import type { ActorContext } from '../actor.js';
import { Epoch } from '../epoch.js';
import { ALIGNMENT_MS, MAILBOX_FILL, PENDING, WATERMARK } from '../meter/counters.js';
import type { MergedChannels } from './merged-channels.js';

interface InboxParts {
  readonly channels: MergedChannels;
  readonly replay: Replay;
  readonly groups: GroupRange;
  readonly context: ActorContext;
}

/**
 * An actor's mailbox: the current batch, then the backlog, then the channels. `finish` returns an aligned barrier, and
 * `overtake` an unaligned one. Either way the actor then takes its snapshot and calls `report`.
 */
export class Inbox {
  /** How many records of the current batch the actor has handled. */
  handled = 0;
  /** The epoch of the last finished batch. */
  readonly epoch: Epoch = new Epoch();

  private current: Batch | undefined = undefined;
  /** What was in flight at the restored checkpoint, and what has been read ahead to reach a barrier. */
  private readonly backlog: Batch[];
  private isHolding = false;
  /** The batch that ends with a barrier. It is the current one, or the last in the backlog. */
  private withBarrier: Batch | undefined = undefined;
  /** The last checkpoint whose barrier has been returned, or has been found unable to overtake. */
  private settled = 0;
  private overtaken: Uint8Array[] = [];
  /** The watermark after all that has been read. */
  private watermark: number;
  /** When the barrier that is being aligned arrived on its first channel. */
  private aligningSince: number | undefined = undefined;

  constructor(private readonly parts: InboxParts) {
    this.backlog = parts.replay.batches.splice(0);
    this.watermark = parts.replay.end;
    parts.context.meter.counters[WATERMARK] = parts.replay.start;
  }

  get isRebuilding(): boolean {
    return this.parts.channels.isRebuilding;
  }

  /** Whether the actor should call `readAhead`, and `overtake` wherever it can take a snapshot. */
  get isHurried(): boolean {
    return this.parts.context.hurried() > this.settled && !this.isRebuilding;
  }

  /** Returns the same batch until `finish` is called. */
  take(): Batch | undefined {
    if (this.current !== undefined) return this.current;
    if (this.backlog.length === 0 || this.isRebuilding) {
      this.current = this.receive();
    } else {
      this.current = this.backlog.shift();
      this.hold(this.backlog.length > 0);
    }
    return this.current;
  }

  /** Releases the current batch. Returns the checkpoint whose barrier follows it, or 0. */
  finish(): number {
    const batch = this.current!;
    const checkpoint = batch === this.withBarrier ? this.takeBarrier(batch) : 0;
    const { meter } = this.parts.context;
    this.epoch.advanceTo(batch.epoch);
    meter.takeBatch(batch);
    meter.counters[WATERMARK] = batch.isIdle ? Number.NaN : batch.watermark;
    batch.release();
    this.current = undefined;
    this.handled = 0;
    return checkpoint;
  }

  measure(): void {
    const { channels, context } = this.parts;
    const load = { waiting: (this.current?.count ?? 0) - this.handled, fill: this.isHolding ? 1 : 0 };
    for (const { count } of this.backlog) load.waiting += count;
    channels.measure(load);
    context.meter.counters[PENDING] = load.waiting;
    context.meter.counters[MAILBOX_FILL] = load.fill;
  }

  /** Moves the batches up to the barrier into the backlog, and reports whether there were any. */
  readAhead(): boolean {
    const { backlog } = this;
    let progress = false;
    while (this.withBarrier === undefined) {
      const batch = this.receive();
      if (batch === undefined) break;
      // Watermarks and barriers keep coming while the actor is stuck, and only the latest counts. After a restart the
      // channels may be behind the watermark that is being replayed, and may never reach it again.
      const last = backlog.at(-1);
      const replaces = batch.count === 0 && last?.count === 0 && last.watermark <= batch.watermark;
      if (replaces && batch.watermark !== Infinity) backlog.pop()!.release();
      backlog.push(batch);
      this.hold(true);
      progress = true;
    }
    return progress;
  }

  /** If the barrier has been reached, lets it overtake the unhandled records and returns its checkpoint. Else 0. */
  overtake(): number {
    const { withBarrier, current, backlog } = this;
    if (withBarrier === undefined) return 0;
    const overtaken = this.encode(current === undefined ? backlog : [current, ...backlog], this.handled);
    if (overtaken === undefined) {
      this.settled = withBarrier.barrier;
      return 0;
    }
    this.overtaken = overtaken;
    return this.takeBarrier(withBarrier);
  }

  /** Encodes in-flight batches. Warns and returns undefined if their records cannot be stored. */
  encode(batches: readonly Batch[], handled: number): Uint8Array[] | undefined {
    try {
      return encodeInFlight(batches, handled);
    } catch (error) {
      // Within a thread, a record is not encoded, so it may be anything.
      if (!(error instanceof MillraceError)) throw error;
      const { notify, connector } = this.parts.context;
      const message = `Checkpoints wait behind its records, since they cannot store them. ${error.problem}`;
      notify({ kind: 'warning', step: connector.step, message });
      return undefined;
    }
  }

  /**
   * Reports the input's snapshot. `start` is the watermark of the actor's own snapshot, if it uses time. `unfinished`
   * are encoded batches of records that the actor has taken, and must be given again after a restart.
   */
  report(start: number = this.watermark, unfinished: readonly Uint8Array[] = []): void {
    const { context, groups, channels } = this.parts;
    const part = { ...groups, start, end: Math.max(start, this.watermark), highest: channels.highest };
    const report = (inFlight?: InFlightFile): void =>
      context.report({ kind: 'input', id: context.connector.step, parts: [{ ...part, inFlight }] });
    const batches = [...unfinished, ...this.overtaken.splice(0)];
    if (batches.length === 0) report();
    else context.tasks.after(context.saveInFlight(batches), report);
  }

  private receive(): Batch | undefined {
    const { channels, context } = this.parts;
    const batch = channels.receive();
    if (batch === undefined) return undefined;
    if (channels.isAligning) this.aligningSince ??= context.clock.now();
    if (batch.barrier !== 0) {
      const now = context.clock.now();
      context.meter.counters[ALIGNMENT_MS] = Math.max(now - (this.aligningSince ?? now), 0);
      this.aligningSince = undefined;
      this.withBarrier = batch;
    }
    if (batch.watermark > this.watermark) this.watermark = batch.watermark;
    return batch;
  }

  private takeBarrier(batch: Batch): number {
    this.withBarrier = undefined;
    this.settled = batch.barrier;
    return batch.barrier;
  }

  private hold(isHolding: boolean): void {
    if (isHolding !== this.isHolding) this.parts.channels.hold(isHolding);
    this.isHolding = isHolding;
  }
}
