import { synchronous } from '../../base/callback.js';
import { placed, show } from '../../base/errors.js';
import { copyValue } from '../../data/rows/copy.js';
import { copyLeadingFields, type Key } from '../../data/stored/key.js';
import { LEFT, RIGHT } from '../../plan/logical.js';
import { lateReject, type Operator, type OperatorContext } from '../../plan/operator.js';
import { ChunkedLists } from '../../state/collections/chunked-lists.js';
import type { ListCursor } from '../../state/rows/list-cursor.js';
import { Cleaner } from '../../state/timers/cleaner.js';
import { Schedule } from '../../state/timers/schedule.js';
import type { JoinStep } from './step.js';

/** The records of one side that may still find a partner. Each is stamped with its time plus `keepMs`. */
interface JoinBuffer {
  readonly lists: ChunkedLists;
  readonly keepMs: number;
}

/** Pairs the records of two inputs that are close in time. A pair has the later of its two times. */
export class JoinOperator implements Operator {
  /** Only a record that gives a result when it expires has a timer. The others are left to the cleaner. */
  private readonly schedule: Schedule;
  private readonly cleaner: Cleaner;
  private readonly left: JoinBuffer;
  private readonly right: JoinBuffer;
  /** By side, in an outer join: the records that have had no partner yet. */
  private readonly unmatched: readonly (JoinBuffer | undefined)[];
  /** The record that is looking for partners. */
  private readonly probe = {
    record: undefined as unknown,
    time: Number.NaN,
    others: undefined as JoinBuffer | undefined,
    isMatched: false,
  };

  constructor(
    private readonly step: JoinStep,
    private readonly context: OperatorContext,
  ) {
    this.schedule = new Schedule('event', context.state);
    this.cleaner = new Cleaner(context.state);
    const buffer = (
      name: string,
      keepMs: number,
      expired?: (key: Key, at: number, record: unknown) => void,
    ): JoinBuffer => {
      const lists = new ChunkedLists(context.state, name);
      if (expired === undefined) lists.expireLazilyOn(this.cleaner.deadlinesOf());
      else
        lists.expireOn(this.schedule, (key, at) =>
          lists.removeThrough(key, at, (item) => {
            expired(key, item.stamp, item.value());
            item.remove();
          }),
        );
      return { lists, keepMs: Math.max(keepMs, 0) };
    };
    this.left = buffer('#left', step.toMs);
    this.right = buffer('#right', -step.fromMs);
    this.unmatched = [
      step.isOuter ? buffer('#lonely', step.toMs, (...args) => this.emitUnmatched(LEFT, ...args)) : undefined,
      step.isRightOuter
        ? buffer('#lonely right', -step.fromMs, (...args) => this.emitUnmatched(RIGHT, ...args))
        : undefined,
    ];
  }

  get dueAt(): number {
    return this.schedule.dueAt;
  }

  restored(): void {
    this.schedule.restored();
  }

  prepare(hashes: Int32Array, count: number): void {
    this.left.lists.warm(hashes, count);
    this.right.lists.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key, side: number): void {
    const { step, left, right, unmatched } = this;
    const { cursor, reject } = this.context;
    const { time } = cursor;
    if (step.rejectsLate && time < cursor.inputWatermark) {
      reject(lateReject(step.id, record, time, cursor.inputWatermark));
      return;
    }
    // Items that have outlasted their stamps could pair only with a record at or behind the watermark.
    const isBehind = time <= cursor.inputWatermark;
    if (isBehind) {
      left.lists.settle(key, cursor.inputWatermark);
      right.lists.settle(key, cursor.inputWatermark);
    }
    const others = side === LEFT ? right : left;
    const waiting = unmatched[1 - side];
    if (waiting !== undefined) this.moveMatched(waiting, others, key, record);
    const own = (this.pair(record, others, key) ? undefined : unmatched[side]) ?? (side === LEFT ? left : right);
    own.lists.push(key, time + own.keepMs, record);
    if (!isBehind) return;
    left.lists.keepAt(key, cursor.inputWatermark);
    right.lists.keepAt(key, cursor.inputWatermark);
  }

  tidy(): boolean {
    return this.cleaner.step(this.passed);
  }

  cleanAll(): void {
    this.cleaner.cleanAll(this.passed);
  }

  fire(watermark: number): boolean {
    return this.schedule.run(watermark, this.context.cursor);
  }

  beforeBarrier(): void {
    this.schedule.beforeBarrier();
  }

  /** The end of the input removes every record. A cleaner takes Infinity for never. */
  private get passed(): number {
    return Math.min(this.context.cursor.watermark, Number.MAX_VALUE);
  }

  /** Emits the record with each of its partners in `others`, and reports whether it had any. */
  private pair(record: unknown, others: JoinBuffer, key: Key): boolean {
    const { cursor } = this.context;
    const { probe, step } = this;
    const isLeft = others === this.right;
    probe.record = record;
    probe.time = cursor.time;
    probe.others = others;
    probe.isMatched = false;
    // The bounds are a millisecond wider, so that no rounding of fractional times can leave a partner out.
    const lowest = probe.time + (isLeft ? step.fromMs : -step.toMs) + others.keepMs - 1;
    others.lists.scan(key, lowest, lowest + step.toMs - step.fromMs + 2, this.pairWith);
    cursor.time = probe.time;
    return probe.isMatched;
  }

  /** The user's function may change both records, so each call has copies of its own. */
  private readonly pairWith = (item: ListCursor): void => {
    const { cursor, emit } = this.context;
    const { probe } = this;
    const { time } = probe;
    const isLeft = probe.others === this.right;
    const otherTime = item.stamp - probe.others!.keepMs;
    if (!this.isInBounds(isLeft ? otherTime - time : time - otherTime) || !this.matches(probe.record, item, isLeft))
      return;
    probe.isMatched = true;
    cursor.time = Math.max(time, otherTime);
    const record = copyValue(probe.record);
    const { join } = this.step;
    emit(synchronous(isLeft ? join(record, item.value()) : join(item.value(), record)));
  };

  /** Moves the unmatched records that one of the other side at `time` pairs with to the rest of their side. */
  private moveMatched({ lists, keepMs }: JoinBuffer, matched: JoinBuffer, key: Key, record: unknown): void {
    const { time } = this.context.cursor;
    const { fromMs, toMs } = this.step;
    const areLeft = matched === this.left;
    const lowest = time + (areLeft ? -toMs : fromMs) + keepMs - 1;
    lists.scan(key, lowest, lowest + toMs - fromMs + 2, (item) => {
      const ownTime = item.stamp - keepMs;
      if (!this.isInBounds(areLeft ? time - ownTime : ownTime - time) || !this.matches(record, item, !areLeft)) return;
      matched.lists.push(key, item.stamp, item.value());
      item.remove();
    });
  }

  private matches(record: unknown, item: ListCursor, isLeft: boolean): boolean {
    const { matches } = this.step;
    return matches === undefined || (isLeft ? matches(record, item.value()) : matches(item.value(), record));
  }

  private isInBounds(differenceMs: number): boolean {
    return differenceMs >= this.step.fromMs && differenceMs <= this.step.toMs;
  }

  private emitUnmatched(side: number, key: Key, at: number, record: unknown): void {
    const { cursor, emit, keys } = this.context;
    copyLeadingFields(key, keys.fields.length, keys.key);
    cursor.time = at;
    try {
      emit(synchronous(side === LEFT ? this.step.join(record, undefined) : this.step.join(undefined, record)));
    } catch (error) {
      throw placed(error, { step: this.step.id, record: show(record) });
    }
  }
}
