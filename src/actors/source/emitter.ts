import { crc32 } from 'node:zlib';
import { placed } from '../../base/errors.js';
import { shownSplit } from '../../contracts/internal/following.js';
import type { SourceStep } from '../../plan/logical.js';
import type { ActorContext, WatermarkJump } from '../actor.js';
import { RECORDS_IN, WATERMARK } from '../meter/counters.js';
import type { Origin } from '../output/key-extractor.js';
import type { Output } from '../output/output.js';
import { positionIn, type TimestampAssigner, type TimestampedRead } from './timestamp-assigner.js';

/** Bounds the length of one step, however large a read is. */
const RECORDS_PER_STEP = 2048;
/** How often the emitter may write to a full channel to let one barrier through. Each time adds about a batch. */
const MAX_OVERRUNS = 128;

/** A source's watermarks just before a read. */
export interface ReadStart {
  readonly splitWatermark: number;
  /** The lowest watermark of the source's other splits. */
  readonly othersWatermark: number;
  /** The record that set the split's watermark. */
  readonly jump: WatermarkJump | undefined;
}

/** How many records one watermark jump has made late. */
interface LateRecords {
  readonly jump: WatermarkJump;
  late: number;
}

export function splitHash(name: string): number {
  return crc32(name) | 0;
}

/** Emits a read's records, moving the watermark after each. */
export class Emitter implements Origin {
  splitWatermark = -Infinity;

  private read: TimestampedRead | undefined = undefined;
  private index = 0;
  /** How many records have been rejected for an invalid or future event time. */
  private untimely = 0;
  private start: ReadStart = { splitWatermark: -Infinity, othersWatermark: -Infinity, jump: undefined };
  private readonly lagMs: number;

  /** The index in this read of the last record to raise the split's watermark, or -1, and the watermark before it. */
  private jumpIndex = -1;
  private jumpFrom = -Infinity;
  private latestJump: LateRecords | undefined = undefined;
  private worstJump: LateRecords | undefined = undefined;
  private reportedLate = 0;

  private lastBarrier = 0;
  private overruns = 0;

  constructor(
    private readonly plan: SourceStep,
    private readonly timestamps: TimestampAssigner,
    private readonly output: Output,
    private readonly context: ActorContext,
  ) {
    this.lagMs = (plan.time?.disorderMs ?? 0) + 1;
    output.origin = this;
  }

  get isBusy(): boolean {
    return this.read !== undefined;
  }

  /** Whether an unaligned barrier is waiting for this read to end. A barrier can only go between two reads. */
  get isHurried(): boolean {
    return this.context.hurried() > this.lastBarrier;
  }

  get canEmit(): boolean {
    return !this.output.cursor.blocked || (this.isHurried && this.overruns < MAX_OVERRUNS);
  }

  begin(read: TimestampedRead, start: ReadStart): void {
    const { output, plan } = this;
    const { records, rejects = [] } = read.decoded;
    this.read = read;
    this.index = 0;
    this.jumpIndex = -1;
    this.start = start;
    output.cursor.hash = splitHash(read.split);
    if (records.length > 0) output.cursor.isIdle = false;
    this.splitWatermark = start.splitWatermark;
    this.raise(Math.min(start.splitWatermark, start.othersWatermark));
    this.context.meter.taken.addAll(records, records.length);
    this.context.meter.counters[RECORDS_IN]! += rejects.length;
    for (const { message, record, position = shownSplit(plan.source, read.split) } of rejects) {
      output.reject({ step: plan.id, reason: 'decode', message, record, position });
    }
  }

  /** Emits records until the read ends or the output blocks. Returns true if the read has ended. */
  resume(): boolean {
    const { decoded, times } = this.read!;
    const end = Math.min(decoded.records.length, this.index + RECORDS_PER_STEP);
    const { cursor } = this.output;
    const isOverrun = cursor.blocked;
    const { index, untimely } = this;
    cursor.blocked = false;
    try {
      if (times === undefined) this.emitUntimed(decoded.records, end);
      else this.emitTimed(decoded.records, times, end);
    } catch (error) {
      throw placed(error, { position: this.position() });
    }
    this.context.meter.emitted.addAll(decoded.records, this.index - index - (this.untimely - untimely));
    if (isOverrun) this.overruns++;
    cursor.blocked ||= isOverrun;
    if (this.index < decoded.records.length) return false;
    this.timestamps.release(this.read!);
    this.read = undefined;
    return true;
  }

  /** Publishes the watermark to the metrics. */
  showWatermark(): void {
    const { isIdle, watermark } = this.output.cursor;
    this.context.meter.counters[WATERMARK] = isIdle ? Number.NaN : watermark;
  }

  raise(watermark: number): void {
    const { cursor } = this.output;
    if (watermark > cursor.watermark) cursor.watermark = watermark;
  }

  /** Sends the current watermark, and then ends event time. */
  endTime(): void {
    this.output.cursor.isIdle = false;
    this.output.epoch.advanceTo(Infinity);
    this.output.sendWatermark();
    this.raise(Infinity);
  }

  sendBarrier(checkpoint: number): void {
    const { worstJump, context } = this;
    this.lastBarrier = checkpoint;
    this.overruns = 0;
    this.output.sendBarrier(checkpoint);
    if (worstJump === undefined || worstJump.late === this.reportedLate) return;
    this.reportedLate = worstJump.late;
    context.notify({ kind: 'watermark jump', step: this.plan.id, worker: context.connector.worker, ...worstJump });
  }

  position(): string | undefined {
    return this.read && positionIn(this.read, this.index);
  }

  noteLate(): void {
    const { jumpIndex, read } = this;
    const to = jumpIndex < 0 ? this.start.jump?.to : read!.times![jumpIndex];
    if (to === undefined) return;
    // The jump is not to blame for a record that was behind the watermark even before it.
    if (read!.times![this.index]! <= (jumpIndex < 0 ? this.start.jump!.from - this.lagMs : this.jumpFrom)) return;
    if (this.latestJump?.jump.to !== to) {
      const jump =
        jumpIndex < 0
          ? this.start.jump!
          : { from: this.jumpFrom + this.lagMs, to, position: positionIn(read!, jumpIndex) };
      this.latestJump = this.worstJump?.jump.to === to ? this.worstJump : { jump, late: 0 };
    }
    if (++this.latestJump.late > (this.worstJump?.late ?? 0)) this.worstJump = this.latestJump;
  }

  private emitUntimed(records: readonly unknown[], end: number): void {
    const { cursor, emitUncounted: emit } = this.output;
    for (; this.index < end && !cursor.blocked; this.index++) emit(records[this.index]);
  }

  private emitTimed(records: readonly unknown[], times: Float64Array, end: number): void {
    const { cursor, emitUncounted: emit } = this.output;
    const { lagMs } = this;
    const { othersWatermark } = this.start;
    for (; this.index < end && !cursor.blocked; this.index++) {
      const { index } = this;
      const time = times[index]!;
      if (Number.isNaN(time)) {
        this.untimely++;
        this.output.reject(this.timestamps.rejectOf(records[index]));
        continue;
      }
      cursor.time = time;
      emit(records[index]);
      if (time - lagMs <= this.splitWatermark) continue;
      this.jumpIndex = index;
      this.jumpFrom = this.splitWatermark;
      this.splitWatermark = time - lagMs;
      cursor.watermark = Math.max(cursor.watermark, Math.min(time - lagMs, othersWatermark));
    }
  }
}
