import { MAX_TIME_MS, showTime } from '../../base/duration.js';
import { MillraceError, placed, show } from '../../base/errors.js';
import { generate, quote } from '../../base/generate.js';
import type { Decoded } from '../../contracts/connector.js';
import type { Reject } from '../../contracts/reject.js';
import { eventTimeIn, timeProblemIn, timeSubject } from '../../formats/cells/event-time.js';
import type { EventTime, SourceStep } from '../../plan/logical.js';
import type { ActorClock, ActorContext, WatermarkJump } from '../actor.js';
import { readThrough } from './before-time.js';

/** Seconds from 1973 to 2286, which as milliseconds are the first four months of 1970. */
const SECONDS_FROM = 1e8;
const SECONDS_TO = 1e10;
/** The year 2001 in seconds. */
const RECENT_SECONDS_FROM = 1e9;
const SPARE_TIMES = 1024;

/** A read with its records' times. */
export interface TimestampedRead {
  readonly split: string;
  readonly decoded: Decoded<unknown>;
  /** NaN for a record that is to be rejected. Undefined if the source has no event time. */
  readonly times: Float64Array | undefined;
  /** The read's record with the highest event time, and the highest time before it in the read. */
  readonly jump: WatermarkJump | undefined;
}

export function positionIn({ split, decoded }: Pick<TimestampedRead, 'split' | 'decoded'>, index: number): string {
  return decoded.locate?.(index) ?? split;
}

/** Reads the event times of a source's records. */
export class TimestampAssigner {
  private readonly timeOf: (record: unknown) => unknown;
  private readonly beforeTime: ReturnType<typeof readThrough> | undefined;
  private hasCheckedUnit = false;
  private spare: Float64Array | undefined = undefined;

  constructor(
    private readonly plan: SourceStep,
    private readonly context: Pick<ActorContext, 'notify'> & { readonly clock: Pick<ActorClock, 'now'> },
    /** True if the source has produced no event time yet, in this run or an earlier one. */
    private readonly isNew: boolean,
  ) {
    const of = plan.time?.of ?? '';
    this.timeOf = typeof of === 'string' ? generate({}, `return (record) => record?.[${quote(of)}];`) : of;
    this.beforeTime = plan.beforeTime && readThrough(plan.beforeTime);
  }

  /** `readAt` is the time that records get if the source uses ingestion time. */
  assign(split: string, decoded: Decoded<unknown>, readAt: number): TimestampedRead {
    if (!Array.isArray(decoded?.records)) {
      throw new MillraceError(`The source gave ${show(decoded)}, which has no array of records.`, { position: split });
    }
    const { time } = this.plan;
    if (time !== undefined && time.of === undefined) {
      const times = this.timesFor(decoded.records).fill(readAt, 0, decoded.records.length);
      return { split, decoded, times, jump: { from: readAt, to: readAt, position: split } };
    }
    return time === undefined
      ? { split, decoded, times: undefined, jump: undefined }
      : this.timed(split, this.beforeTime?.(split, decoded) ?? decoded, time);
  }

  /** Takes back the array of times for reuse, once the read has been emitted. */
  release({ times }: TimestampedRead): void {
    this.spare = times;
  }

  /** Builds the reject for a record whose time was set to NaN. */
  rejectOf(record: unknown): Reject {
    const step = this.plan.id;
    const time = eventTimeIn(record, this.timeOf);
    if (Number.isFinite(time) && time > 0) {
      const message =
        `Its time, ${showTime(time)}, is further ahead of the clock than maxFuture allows. ` +
        'Check that times are in milliseconds, or raise `maxFuture`.';
      return { step, reason: 'future', message, record };
    }
    return { step, reason: 'time', message: timeProblemIn(record, this.timeOf, this.subject), record };
  }

  private get subject(): string {
    return timeSubject(this.plan.time?.of);
  }

  /** Returns a reused array, which may be too long. Allocating one for each read would cost as much as filling it. */
  private timesFor({ length }: readonly unknown[]): Float64Array {
    const { spare } = this;
    this.spare = undefined;
    const fits = spare !== undefined && spare.length >= length && spare.length <= length * 2 + SPARE_TIMES;
    return fits ? spare : new Float64Array(length);
  }

  private timed(split: string, decoded: Decoded<unknown>, { maxFutureMs }: EventTime): TimestampedRead {
    const { timeOf } = this;
    const { records } = decoded;
    const times = this.timesFor(records);
    const limit = Math.min(this.context.clock.now() + maxFutureMs, MAX_TIME_MS);
    let from = -Infinity;
    let to = -Infinity;
    let latest = -1;
    let i = 0;
    try {
      for (; i < records.length; i++) {
        const time = eventTimeIn(records[i], timeOf);
        if (!(time <= limit && time >= -MAX_TIME_MS)) {
          times[i] = Number.NaN;
          continue;
        }
        times[i] = time;
        if (time <= to) continue;
        from = to;
        to = time;
        latest = i;
      }
    } catch (error) {
      throw placed(error, { record: show(records[i]), position: positionIn({ split, decoded }, i) });
    }
    if (latest < 0) return { split, decoded, times, jump: undefined };
    const position = positionIn({ split, decoded }, latest);
    if (!this.hasCheckedUnit) this.checkUnit(times.subarray(0, records.length), { from, to, position });
    return { split, decoded, times, jump: { from, to, position } };
  }

  /** Tests often use times near 1970, so the job fails only if the times are almost certainly in seconds. */
  private checkUnit(times: Float64Array, { to, position }: WatermarkJump): void {
    this.hasCheckedUnit = to < SECONDS_FROM || to >= SECONDS_TO;
    if (this.hasCheckedUnit) return;
    const message =
      `${this.subject} looks like seconds, but is read as milliseconds, which puts it in 1970. ` +
      "Declare its column as 'time:s', or give `time` a function that multiplies by 1000.";
    const isRecent = times.every((time) => !(time < RECENT_SECONDS_FROM)) && to * 1000 < 2 * this.context.clock.now();
    if (this.isNew && isRecent && times.some((time) => time % 1000 > 0))
      throw new MillraceError(`${message} If they are milliseconds since another start, add the time of that.`, {
        position,
      });
    this.hasCheckedUnit = true;
    this.context.notify({ kind: 'warning', step: this.plan.id, message });
  }
}
