import { synchronous } from '../../core/callback.js';
import { placed, show } from '../../core/errors.js';
import { copyLeadingFields, decodeKey, type Key, KeyExtender } from '../../core/key.js';
import type { ClockName, ProcessStep } from '../../core/plan.js';
import { ChunkedLists } from '../../state/chunked-lists.js';
import { OperatorList } from '../../state/operator-list.js';
import type { TableValueState } from '../../state/value-state.js';
import {
  HIGHEST_WATERMARK,
  lateReject,
  type Operator,
  type OperatorContext,
  shownWatermark,
  wallResultTime,
} from '../operator.js';
import type { TableChange } from '../table.js';
import { BroadcastCopy } from './broadcast-copy.js';
import { ProcessClock } from './clocks.js';
import { createHandle, type HandleOptions } from './handles.js';

/** The `context` of a user's callback. One object serves every call. */
class CallContext {
  readonly #operator: OperatorContext;

  constructor(
    readonly state: Readonly<Record<string, unknown>>,
    readonly broadcast: Readonly<Record<string, unknown>>,
    operator: OperatorContext,
  ) {
    this.#operator = operator;
  }

  get key(): Record<string, unknown> {
    return this.#operator.keys.current();
  }

  get time(): number {
    return this.#operator.cursor.time;
  }

  get watermark(): number {
    return shownWatermark(this.#operator.cursor.inputWatermark);
  }

  get now(): number {
    return this.#operator.wall.now;
  }
}

/** Calls the user's functions for each record and timer, with the state of its key. */
export class ProcessOperator implements Operator {
  private readonly event: ProcessClock;
  private readonly wall: ProcessClock;
  private readonly values: TableValueState[] = [];
  private readonly copies: BroadcastCopy[];
  private readonly call: CallContext;
  private readonly hasTtl: boolean;
  /** With `order: 'event'`, the records of each key and time that wait for the watermark. */
  private readonly waiting: ChunkedLists | undefined;
  private readonly waitingKeys = new KeyExtender();
  private isInTimer = false;
  /** The time of the last waiting record to be delivered. What had expired by then stays expired. */
  private deliveredThrough = -Infinity;

  constructor(
    private readonly step: ProcessStep,
    private readonly context: OperatorContext,
  ) {
    this.event = new ProcessClock('event', context.state);
    this.wall = new ProcessClock('wall', context.state);
    const options: HandleOptions = {
      step,
      context,
      clocks: { event: this.event, wall: this.wall },
      values: this.values,
      fire: (...args) => this.onTimer(...args),
      deliverWaiting: (key, time) => this.deliverWaiting(key, time),
      isTooLate: () => this.isInTimer && this.event.isEnding,
    };
    const slots = Object.entries(step.state);
    const handles = slots.map(([name, spec]) => [name, createHandle(name, spec, options)]);
    this.hasTtl = slots.some(([, spec]) => spec.ttl !== undefined);
    this.copies = step.broadcast.map(({ key }) => new BroadcastCopy(key));
    const copies = step.broadcast.map(({ name }, i) => [name, this.copies[i]]);
    this.call = new CallContext(Object.fromEntries(handles), Object.fromEntries(copies), context);
    if (step.order === 'arrival') return;
    this.waiting = new ChunkedLists(context.state, '#waiting');
    this.waiting.expireOn(this.event.schedule, options.deliverWaiting);
  }

  get dueAt(): number {
    return this.event.schedule.dueAt;
  }

  get wallDueAt(): number {
    return this.wall.schedule.dueAt;
  }

  /** A TTL that is new runs from here. Without a watermark the clock stands in, which errs towards keeping state. */
  restoring(): void {
    const { cursor, wall } = this.context;
    this.wall.writeTime = wall.now;
    this.event.writeTime = Math.abs(cursor.inputWatermark) < HIGHEST_WATERMARK ? cursor.inputWatermark : wall.now;
  }

  restored(): void {
    this.event.schedule.restored();
    this.wall.schedule.restored();
    for (const handle of Object.values(this.call.state)) if (handle instanceof OperatorList) handle.restored();
  }

  prepare(hashes: Int32Array, count: number): void {
    for (const { table } of this.values) table.rows.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key): void {
    const { waiting } = this;
    const { cursor, reject } = this.context;
    if (waiting === undefined) this.deliver(record);
    else if (cursor.time > cursor.inputWatermark)
      waiting.push(this.waitingKeys.of(key, cursor.time), cursor.time, record);
    else reject(lateReject(this.step.id, record, cursor.time, cursor.inputWatermark));
  }

  onBroadcast(change: unknown, table: number): void {
    BroadcastCopy.apply(this.copies[table]!, change as TableChange);
  }

  fire(watermark: number): boolean {
    this.event.isEnding = watermark === Infinity;
    const isDone = this.event.schedule.run(watermark, this.context.cursor);
    if (isDone) this.event.isEnding = false;
    return isDone;
  }

  fireWall(now: number): boolean {
    return this.wall.schedule.run(now, this.context.cursor);
  }

  beforeBarrier(): void {
    this.event.schedule.beforeBarrier();
    this.wall.schedule.beforeBarrier();
  }

  private deliver(record: unknown): void {
    const { values, context } = this;
    for (let i = 0; i < values.length; i++) values[i]!.reset();
    if (this.hasTtl) this.setClocks(context.cursor.time, context.wall.now);
    synchronous(this.step.onRecord(record, this.call, context.emit));
  }

  /** The cursor's watermark is still the one from before the rise, so state is seen as it was at each time. */
  private setClocks(eventTime: number, wallTime: number): void {
    const { watermark, time } = this.context.cursor;
    this.event.now = watermark === Infinity ? eventTime : Math.max(eventTime, watermark);
    this.event.writeTime = this.event.now === -Infinity ? time : this.event.now;
    this.wall.now = this.wall.writeTime = wallTime;
  }

  private deliverWaiting(extendedKey: Key, time: number): void {
    const { cursor, keys, guard } = this.context;
    if (this.waiting === undefined) return;
    copyLeadingFields(extendedKey, keys.fields.length, keys.key);
    const waitingKey = this.waitingKeys.of(keys.key, time);
    for (const record of this.waiting.values(waitingKey)) {
      cursor.time = this.deliveredThrough = time;
      try {
        if (guard === undefined) this.deliver(record);
        else guard(record, () => this.deliver(record));
      } catch (error) {
        throw placed(error, { step: this.step.id, key: show(keys.current()), record: show(record) });
      }
    }
    this.waiting.clear(waitingKey);
  }

  private onTimer(name: string, clock: ClockName, timerKey: Key, at: number): void {
    const { step, context } = this;
    const { cursor, keys, wall } = context;
    copyLeadingFields(timerKey, step.key.length, keys.key);
    const timer = { name, tag: decodeKey(timerKey, [])[step.key.length], at };
    for (const value of this.values) value.reset();
    cursor.time = clock === 'event' ? at : wallResultTime(cursor, wall.now);
    // The end of the input fires timers, but takes no time. A wall timer sees state as of its own time.
    const eventTime = clock === 'event' && !this.event.isEnding ? at : this.deliveredThrough;
    this.setClocks(eventTime, clock === 'wall' ? at : wall.now);
    this.isInTimer = true;
    try {
      synchronous(step.onTimer!(timer, this.call, context.emit));
    } catch (error) {
      throw placed(error, { step: step.id, key: show(keys.current()), record: show(timer) });
    } finally {
      this.isInTimer = false;
    }
  }
}
