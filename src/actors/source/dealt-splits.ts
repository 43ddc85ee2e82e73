/** Runs a `Source`: the lead assigns the splits round-robin, and each member reads its own. */
import { isDeepStrictEqual } from 'node:util';
import type { Barrier } from '../../checkpoint/protocol/barrier.js';
import type { SplitSnapshot } from '../../checkpoint/stored/snapshot.js';
import type { Read, Source } from '../../contracts/connector.js';
import type { EpochRead } from '../../contracts/internal/host.js';
import type { ControlChannel } from '../../mailbox/control-channel.js';
import type { Actor } from '../actor.js';
import type { Wait } from '../meter/stopwatch.js';
import { Emitter } from './emitter.js';
import { Listing } from './listing.js';
import type { LeadActor, LeadParts, MemberParts } from './parts.js';
import { type SplitRead, SplitReader } from './split-reader.js';
import { TimestampAssigner, type TimestampedRead } from './timestamp-assigner.js';

type Command =
  | { readonly kind: 'split'; readonly split: SplitSnapshot }
  /** The initial splits have been assigned. Unless `isEnded`, more may come. */
  | { readonly kind: 'listed'; readonly isEnded: boolean }
  /** The source's watermark. While more splits may come, no member goes past it, since new splits start there. */
  | { readonly kind: 'follow'; readonly watermark: number }
  | { readonly kind: 'barrier'; readonly barrier: Barrier };

/** A member's watermarks, which it sends to the lead while more splits may come. */
interface MemberReport {
  /** The lowest watermark of its splits that are open and not idle. */
  readonly lowest: number;
  readonly highest: number;
  /** How many splits the member has been assigned. The lead ignores a report that predates the last assignment. */
  readonly splits: number;
  /** True if the member has read all its splits to their ends. */
  readonly isDone: boolean;
}

export class SplitDealer implements LeadActor {
  readonly wait: Wait = undefined;
  private readonly listing: Listing;
  private readonly reports: MemberReport[];
  private readonly dealtTo: number[];
  private dealt = 0;
  private told: 'nothing' | 'settled' | 'ended' = 'nothing';
  private followed = -Infinity;
  private readonly keepsTimeOpen: boolean;

  constructor(
    { plan, splits, keepsTimeOpen, context }: LeadParts,
    private readonly channels: readonly ControlChannel<Command, MemberReport>[],
  ) {
    this.keepsTimeOpen = keepsTimeOpen;
    this.reports = channels.map(() => ({ lowest: -Infinity, highest: -Infinity, splits: -1, isDone: false }));
    this.dealtTo = channels.map(() => 0);
    for (const split of splits) this.deal(split);
    this.dealt = splits.filter((split) => !split.isDone).length;
    const names = splits.map((split) => split.name);
    this.listing = new Listing(plan, names, context, (name) => {
      this.deal({ name, position: undefined, watermark: -Infinity, isDone: false });
    });
  }

  inject(barrier: Barrier): void {
    this.tellAll({ kind: 'barrier', barrier });
  }

  step(): boolean {
    let progress = false;
    for (const [member, channel] of this.channels.entries()) {
      progress = channel.pump() || progress;
      for (let report = channel.take(); report !== undefined; report = channel.take()) {
        this.reports[member] = report;
        progress = true;
      }
    }
    if (this.channels.some((channel) => channel.full)) return progress;
    progress = this.listing.step() || progress;
    const { isSettled } = this.listing;
    // With time kept open, an ended member would hold it back. So all follow the lead's watermark until all are done.
    const mayEnd = !this.keepsTimeOpen || (this.hasAllReports && this.reports.every(({ isDone }) => isDone));
    const isEnded = this.listing.isEnded && mayEnd;
    const stage = isEnded ? 'ended' : isSettled ? 'settled' : 'nothing';
    if (stage === this.told) return progress;
    if (isEnded && this.keepsTimeOpen) this.tellAll({ kind: 'follow', watermark: this.watermark });
    this.told = stage;
    this.tellAll({ kind: 'listed', isEnded });
    return true;
  }

  measure(): void {}

  flush(): void {
    if (this.told !== 'settled' || !this.hasAllReports) return;
    const { watermark } = this;
    if (watermark <= this.followed || this.channels.some((channel) => channel.full)) return;
    this.followed = watermark;
    this.tellAll({ kind: 'follow', watermark });
  }

  close(): Promise<void> {
    return this.listing.close();
  }

  private get hasAllReports(): boolean {
    return this.reports.every((report, member) => report.splits === this.dealtTo[member]);
  }

  private get watermark(): number {
    const { reports } = this;
    const lowest = Math.min(...reports.map((report) => report.lowest));
    return lowest === Infinity ? Math.max(...reports.map((report) => report.highest)) : lowest;
  }

  private deal(split: SplitSnapshot): void {
    const member = this.dealt++ % this.channels.length;
    this.dealtTo[member]!++;
    this.channels[member]!.post({ kind: 'split', split });
  }

  private tellAll(command: Command): void {
    for (const channel of this.channels) channel.post(command);
  }
}

export class SplitMember implements Actor {
  private readonly splits: SplitReader<Read<unknown, unknown>>;
  private readonly timestamps: TimestampAssigner;
  private readonly emitter: Emitter;
  private current: (SplitRead<Read<unknown, unknown>> & { readonly timed: TimestampedRead }) | undefined = undefined;
  private stage: 'listing' | 'live' | 'finite' | 'ended' = 'listing';
  private isStopped = false;
  private dealt = 0;
  private reported: MemberReport | undefined = undefined;

  constructor(
    source: Source<unknown>,
    private readonly parts: MemberParts,
    private readonly channel: ControlChannel<MemberReport, Command>,
  ) {
    const { plan, output, context } = parts;
    this.splits = new SplitReader(source, parts, 'in turn');
    // Pushed records are checked before they are stored. An error for a stored one would stop the job at every start.
    this.timestamps = new TimestampAssigner(plan, context, parts.watermark === -Infinity && !plan.isInput);
    this.emitter = new Emitter(plan, this.timestamps, output, context);
    this.emitter.raise(parts.watermark);
  }

  step(): boolean {
    const { output } = this.parts;
    let progress = output.pump();
    progress = this.channel.pump() || progress;
    if (this.current === undefined) {
      // A position is valid only between two reads, so a barrier is handled here, even if the output is blocked.
      for (let command = this.channel.take(); command !== undefined; command = this.channel.take()) {
        this.execute(command);
        progress = true;
      }
      if (!output.cursor.blocked && !this.isStopped) progress = this.beginRead() || progress;
    }
    if (this.current === undefined || !this.emitter.canEmit) return progress;
    if (this.emitter.resume()) {
      this.splits.apply(this.current.split, this.current.item, this.current.timed.jump);
      if (this.parts.plan.isInput) output.epoch.advanceTo((this.current.item as EpochRead).epoch);
      this.current = undefined;
      if (this.stage === 'finite') this.emitter.raise(this.splits.restingWatermark);
    }
    return true;
  }

  get wait(): Wait {
    return this.parts.output.wait;
  }

  measure(): void {
    this.emitter.showWatermark();
    this.splits.measure();
  }

  flush(): void {
    this.emitter.showWatermark();
    this.parts.output.flush();
    if (this.stage !== 'live' || this.channel.full) return;
    const report = {
      lowest: this.splits.watermark(),
      highest: this.splits.highest,
      splits: this.dealt,
      isDone: this.splits.isEmpty,
    };
    if (isDeepStrictEqual(report, this.reported)) return;
    this.reported = report;
    this.channel.post(report);
  }

  commit(): Promise<void> {
    return this.splits.commit();
  }

  close(): Promise<void> {
    return this.splits.close();
  }

  private execute(command: Command): void {
    const { plan, output, context } = this.parts;
    const { watermark } = output.cursor;
    if (command.kind === 'split') {
      // A split that is assigned late must not start behind the watermark that this member has already sent.
      this.dealt++;
      this.splits.add({ ...command.split, watermark: Math.max(command.split.watermark, watermark) });
    } else if (command.kind === 'listed') {
      this.stage = command.isEnded ? 'finite' : 'live';
    } else if (command.kind === 'follow') {
      if (!this.isStopped) this.emitter.raise(Math.min(command.watermark, this.splits.watermark()));
    } else {
      this.isStopped = command.barrier.isLast;
      if (command.barrier.drains) this.endTime();
      this.emitter.sendBarrier(command.barrier.checkpoint);
      const splits = this.splits.snapshot();
      context.report({ kind: 'source', id: plan.id, watermark: output.cursor.watermark, splits });
    }
  }

  private beginRead(): boolean {
    const { splits, emitter } = this;
    const { output, signals } = this.parts;
    const { cursor } = output;
    if (this.stage === 'listing' || this.stage === 'ended' || splits.isWithheld) return false;
    const read = splits.next(cursor.watermark);
    if (read !== undefined) {
      const { split, item, readAt } = read;
      this.current = { ...read, timed: this.timestamps.assign(split.name, item, readAt) };
      const othersWatermark = this.stage === 'live' ? cursor.watermark : splits.watermark(split);
      const start = { splitWatermark: split.watermark, othersWatermark, jump: split.jump };
      emitter.begin(this.current.timed, start);
      return true;
    }
    if (this.stage === 'finite' && (!splits.isEmpty || splits.isIdle)) emitter.raise(splits.restingWatermark);
    cursor.isIdle = splits.isIdle;
    if (!splits.isEmpty || this.stage === 'live') return false;
    if (!this.parts.keepsTimeOpen) this.endTime();
    this.stage = 'ended';
    signals.ended();
    return true;
  }

  private endTime(): void {
    this.emitter.raise(this.splits.highest);
    this.emitter.endTime();
  }
}
