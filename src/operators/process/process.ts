import { synchronous } from '../../base/callback.js';
import { placed, show } from '../../base/errors.js';
import { generate } from '../../base/generate.js';
import type { Scalar } from '../../data/stored/key.js';
import { copyLeadingFields, decodeKey, type Key } from '../../data/stored/key.js';
import { BROADCAST, type ClockName } from '../../plan/logical.js';
import { type Operator, type OperatorContext, shownWatermark, wallResultTime } from '../../plan/operator.js';
import type { StateSlot } from '../../state/cache/partition-state.js';
import { OperatorList } from '../../state/collections/operator-list.js';
import { Clocked } from '../shared/clocked.js';
import { EventOrder } from '../shared/event-order.js';
import type { TableChange, TableStep } from '../table/step.js';
import type { TableOperator } from '../table/table.js';
import { BroadcastCopy } from './broadcast-copy.js';
import { BroadcastTimeline } from './broadcast-timeline.js';
import type { KeyedHandle } from './handles.js';
import { createHandle, type HandleOptions } from './handles.js';
import { type ProcessStep, waitsForWatermark } from './step.js';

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
export class ProcessOperator extends Clocked implements Operator {
  private readonly values: KeyedHandle[] = [];
  private readonly tables: TableStep[];
  private readonly copies: BroadcastCopy[];
  /** Each broadcast table that is read as of a time has a timeline at its index. */
  private readonly timelines: (BroadcastTimeline | undefined)[];
  /** A restart would take no partition back before this watermark. */
  private checkpointedThrough = -Infinity;
  private readonly call: CallContext;
  private readonly eventOrder: EventOrder | undefined;
  /** While the input ends, it has the time of each key's last record, if timers may read state that has a TTL. */
  private readonly lastRecords: StateSlot | undefined;
  private isInTimer = false;
  /** These are generated for each step, so that V8 inlines its callback. */
  private readonly deliver: (record: unknown) => void;
  private readonly reset: () => void;
  private readonly timerFields: Scalar[] = [];

  constructor(
    private readonly step: ProcessStep,
    context: OperatorContext,
  ) {
    super(context, waitsForWatermark(step));
    const options: HandleOptions = {
      context,
      clocks: { event: this.event, wall: this.wall },
      values: this.values,
      fire: (...args) => this.onTimer(...args),
      deliverWaiting: (key, time) => this.eventOrder?.release(key, time),
      isTooLate: () => this.isInTimer && this.event.isEnding,
    };
    const slots = Object.entries(step.state);
    const handles = slots.map(([name, spec]) => [name, createHandle(name, spec, options)]);
    const hasTtl = slots.some(([, spec]) => spec.ttl !== undefined);
    const routes = step.inputs.filter(({ side }) => side >= BROADCAST);
    this.tables = routes.map(({ from }) => from as TableStep);
    this.copies = this.tables.map(({ key }) => new BroadcastCopy(key));
    this.timelines = this.tables.map(({ ttl }, i) =>
      routes[i]!.looksBack
        ? new BroadcastTimeline(this.copies[i]!, ttl?.clock === 'event' ? ttl.ttlMs : Infinity)
        : undefined,
    );
    const copies = step.broadcast.map((name, i) => [name, this.copies[i]]);
    this.call = new CallContext(Object.fromEntries(handles), Object.fromEntries(copies), context);
    const resets = this.values.map((handle, i) => (handle.reset ? `values[${i}].reset();` : '')).join('');
    const setClocks = (): void => this.setClocks(context.cursor.time, context.wall.now);
    const { values, call } = this;
    [this.reset, this.deliver] = generate<[() => void, (record: unknown) => void]>(
      { values, call, setClocks, synchronous, onRecord: step.onRecord, emit: context.emit },
      `return [
        () => { ${resets} },
        (record) => { ${resets} ${hasTtl ? 'setClocks();' : ''} synchronous(onRecord(record, call, emit)); },
      ];`,
    );
    const { warm } = this;
    if (step.onTimer !== undefined) this.event.schedule.warmKeysWith({ fields: step.key.length, warm });
    if (step.order === 'arrival') return;
    if (hasTtl && step.onTimer !== undefined) this.lastRecords = context.state.declare('#last records', 1, 'index');
    const deliver = (record: unknown): void => {
      if (this.event.isEnding) this.noteLastRecord(context.keys.key);
      this.seeTablesAt(context.cursor.time);
      this.deliver(record);
    };
    this.eventOrder = new EventOrder(step.id, context, this.event.schedule, { deliver, warm });
  }

  override restored(): void {
    super.restored();
    for (const handle of Object.values(this.call.state)) if (handle instanceof OperatorList) handle.restored();
    for (const [i, timeline] of this.timelines.entries()) {
      const table = this.context.operatorOf(this.tables[i]!.id) as TableOperator;
      if (timeline !== undefined) table.broadcastInTimeTo(() => this.checkpointedThrough);
    }
  }

  override fire(watermark: number): boolean {
    if (!super.fire(watermark)) return false;
    const table = this.lastRecords?.tables.get(0);
    if (table !== undefined) this.context.state.drop(table);
    return true;
  }

  checkpointed(watermark: number): void {
    this.checkpointedThrough = watermark;
  }

  prepare(hashes: Int32Array, count: number): void {
    if (this.eventOrder === undefined) this.warm(hashes, count);
  }

  private readonly warm = (hashes: Int32Array, count: number): void => {
    for (const { table } of this.values) table.warm(hashes, count);
  };

  onRecord(record: unknown, key: Key): void {
    if (this.eventOrder === undefined) this.deliver(record);
    else this.eventOrder.hold(record, key);
  }

  onBroadcast(change: TableChange, table: number, watermark: number): void {
    const [copy, timeline] = [this.copies[table]!, this.timelines[table]];
    const { before, after } = change;
    if (timeline !== undefined) {
      timeline.add(change, watermark);
      this.seeTablesAt(-Infinity);
    } else if ((after ?? before) !== undefined) {
      BroadcastCopy.put(copy, BroadcastCopy.nameOf(copy, after ?? before), after);
    }
  }

  private noteLastRecord(key: Key): void {
    if (this.lastRecords === undefined) return;
    const table = this.context.state.table(this.lastRecords, 0);
    const row = table.findOrCreate(key);
    table.setColumn(row, 0, this.context.cursor.time);
    table.changed(row);
  }

  private lastRecordTimeOf(key: Key): number {
    return this.lastRecords?.tables.get(0)?.peek(key)?.column(0) ?? -Infinity;
  }

  /** Advances the broadcast tables to `time`, or to the watermark if that is later and the input has not ended. */
  private seeTablesAt(time: number): void {
    const { timelines } = this;
    const { watermark } = this.context.cursor;
    const seenAt = watermark === Infinity ? time : Math.max(time, watermark);
    for (let i = 0; i < timelines.length; i++) timelines[i]?.advanceTo(seenAt);
  }

  private onTimer(name: string, clock: ClockName, timerKey: Key, at: number): void {
    const { step, context } = this;
    const { cursor, keys, wall } = context;
    copyLeadingFields(timerKey, step.key.length, keys.key);
    const tag = timerKey.length > keys.key.length ? decodeKey(timerKey, this.timerFields)[step.key.length] : undefined;
    const timer = { name, tag, at };
    this.reset();
    cursor.time = clock === 'event' ? at : wallResultTime(cursor, wall.now);
    // The end of the input fires timers, but does not advance time. A wall timer sees state as of its own time.
    // What had expired when the key's last waiting record was delivered stays expired.
    const eventTime = clock === 'event' && !this.event.isEnding ? at : this.lastRecordTimeOf(keys.key);
    this.setClocks(eventTime, clock === 'wall' ? at : wall.now);
    this.seeTablesAt(clock === 'event' ? at : -Infinity);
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
