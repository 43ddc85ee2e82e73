import { synchronous } from '../../base/callback.js';
import { placed, show } from '../../base/errors.js';
import { copyLeadingFields, type Key } from '../../data/stored/key.js';
import { LEFT } from '../../plan/logical.js';
import { lateReject, type Operator, type OperatorContext } from '../../plan/operator.js';
import { type Chunk, ChunkedLists } from '../../state/collections/chunked-lists.js';
import { Schedule } from '../../state/timers/schedule.js';
import type { JoinStep } from './step.js';

/** The records of one side that may still find a partner. Each is stamped with its time plus `keepMs`. */
interface JoinBuffer {
  readonly lists: ChunkedLists;
  readonly keepMs: number;
}

/** Pairs the records of two inputs that are close in time. A pair has the later of its two times. */
export class JoinOperator implements Operator {
  private readonly schedule: Schedule;
  private readonly left: JoinBuffer;
  private readonly right: JoinBuffer;
  /** In a left join, the left records that have had no partner yet. */
  private readonly unmatched: JoinBuffer | undefined;

  constructor(
    private readonly step: JoinStep,
    private readonly context: OperatorContext,
  ) {
    this.schedule = new Schedule('event', context.state);
    const buffer = (
      name: string,
      keepMs: number,
      expired?: (key: Key, at: number, record: unknown) => void,
    ): JoinBuffer => {
      const lists = new ChunkedLists(context.state, name);
      if (expired === undefined) lists.expireLazilyOn(this.schedule);
      else
        lists.expireOn(this.schedule, (key, at) =>
          lists.removeThrough(key, at, (stamp, record) => expired(key, stamp, record)),
        );
      return { lists, keepMs: Math.max(keepMs, 0) };
    };
    this.left = buffer('#left', step.toMs);
    this.right = buffer('#right', -step.fromMs);
    this.unmatched = step.isOuter ? buffer('#lonely', step.toMs, (...args) => this.emitUnmatched(...args)) : undefined;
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
    if (time <= cursor.inputWatermark) {
      left.lists.settle(key, cursor.inputWatermark);
      right.lists.settle(key, cursor.inputWatermark);
    }
    let own = right;
    if (side === LEFT) {
      const isMatched = this.pair(record, right, key);
      own = isMatched || unmatched === undefined ? left : unmatched;
    } else {
      if (unmatched !== undefined) this.moveMatched(unmatched, key, time);
      this.pair(record, left, key);
    }
    own.lists.push(key, time + own.keepMs, record);
  }

  fire(watermark: number): boolean {
    return this.schedule.run(watermark, this.context.cursor);
  }

  beforeBarrier(): void {
    this.schedule.beforeBarrier();
  }

  /** Emits the record with each of its partners in `others`, and reports whether it had any. */
  private pair(record: unknown, others: JoinBuffer, key: Key): boolean {
    const only = others.lists.onlyChunkOf(key);
    if (only !== undefined) return only.length > 0 && this.pairWith(record, others, only);
    let isMatched = false;
    const latest = this.context.cursor.time + (others === this.right ? this.step.toMs : -this.step.fromMs);
    for (const chunk of others.lists.chunksThrough(key, latest + others.keepMs))
      isMatched = this.pairWith(record, others, chunk) || isMatched;
    return isMatched;
  }

  private pairWith(record: unknown, others: JoinBuffer, chunk: Chunk): boolean {
    const { cursor, emit } = this.context;
    const { time } = cursor;
    const { join } = this.step;
    const isLeft = others === this.right;
    let isMatched = false;
    for (let i = 0; i < chunk.length; i += 2) {
      const otherTime = (chunk[i] as number) - others.keepMs;
      if (!this.isInBounds(isLeft ? otherTime - time : time - otherTime)) continue;
      isMatched = true;
      cursor.time = Math.max(time, otherTime);
      emit(synchronous(isLeft ? join(record, chunk[i + 1]) : join(chunk[i + 1], record)));
    }
    cursor.time = time;
    return isMatched;
  }

  /** Moves the unmatched left records that pair with a right record at `time` to the buffer of matched ones. */
  private moveMatched(unmatched: JoinBuffer, key: Key, time: number): void {
    unmatched.lists.filter(key, (stamp, record) => {
      const isPartner = this.isInBounds(time - (stamp - unmatched.keepMs));
      if (isPartner) this.left.lists.push(key, stamp, record);
      return !isPartner;
    });
  }

  private isInBounds(differenceMs: number): boolean {
    return differenceMs >= this.step.fromMs && differenceMs <= this.step.toMs;
  }

  private emitUnmatched(key: Key, at: number, record: unknown): void {
    const { cursor, emit, keys } = this.context;
    copyLeadingFields(key, keys.fields.length, keys.key);
    cursor.time = at;
    try {
      emit(synchronous(this.step.join(record, undefined)));
    } catch (error) {
      throw placed(error, { step: this.step.id, record: show(record) });
    }
  }
}
