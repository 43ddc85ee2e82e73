import { placed, show } from '../../base/errors.js';
import type { SessionSpec } from '../../contracts/windows.js';
import { copyLeadingFields, decodeKey, Key, type Scalar } from '../../data/stored/key.js';
import { lateReject, type Operator, type OperatorContext } from '../../plan/operator.js';
import type { Conversion } from '../../state/cache/restoration.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import { Schedule, type SetInternalTimer } from '../../state/timers/schedule.js';
import type { AggregateChange } from '../shared/aggregate-change.js';
import { type Aggregation, compileAggregation, needsObject } from '../shared/aggregation.js';
import { aggregateChangeOf } from './changed-aggregates.js';
import { gapOf } from './session-gap.js';
import { SessionObjects } from './session-objects.js';
import { columnsOf, type WindowStep } from './step.js';
import { finisherOf } from './window-function.js';

// A session is its bounds and then its aggregates' columns. A row is an internal timer and the key's latest session.
export const START = 0;
export const END = 1;
export const AGGREGATES = 2;
const INTERNAL_TIMER = 0;
export const LATEST = 1;

/**
 * Sessions with numeric aggregates and one firing. Most records extend their key's latest session, which is numeric
 * columns of its row. Earlier ones that still wait for the watermark are the row's object: their numbers, in order.
 */
export class SessionOperator implements Operator {
  private readonly aggregation: Aggregation;
  private readonly width: number;
  private readonly table: StateTable;
  private readonly objects: SessionObjects;
  private readonly schedule: Schedule;
  private readonly setInternalTimer: SetInternalTimer;
  private readonly finish: ReturnType<typeof finisherOf>;
  /** The session that is being built or fired. */
  private readonly session: Float64Array;
  private readonly keyFields: Scalar[] = [];

  constructor(
    private readonly step: WindowStep,
    private readonly spec: SessionSpec,
    private readonly context: OperatorContext,
  ) {
    this.aggregation = compileAggregation(step.key, columnsOf(step), context);
    this.width = AGGREGATES + this.aggregation.width;
    this.session = new Float64Array(this.width);
    this.table = context.state.declareTable(
      '#sessions',
      LATEST + this.width,
      'entries',
      new ObjectFormat('accumulators'),
    );
    this.schedule = new Schedule('event', context.state);
    this.setInternalTimer = this.schedule.register(this.table, INTERNAL_TIMER, (key, row, at) =>
      this.onInternalTimer(key, row, at),
    );
    this.finish = finisherOf(step, context);
    const change = aggregateChangeOf(this.aggregation, context);
    this.objects = new SessionObjects(this.aggregation, context.state, change);
    if (change !== undefined) context.state.convert(this.table.slot, this.conversionOf(change));
  }

  get dueAt(): number {
    return this.schedule.dueAt;
  }

  restored(): void {
    this.schedule.restored();
  }

  prepare(hashes: Int32Array, count: number): void {
    this.table.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key): void {
    const { table, aggregation, step } = this;
    const { cursor, reject } = this.context;
    const message = aggregation.lift(record);
    if (message !== undefined) {
      reject({ step: step.id, reason: 'decode', message, record });
      return;
    }
    const { time } = cursor;
    const end = time + gapOf(this.spec, record);
    const watermark = Math.max(cursor.inputWatermark, cursor.splitWatermark);
    const row = table.find(key);
    const { numbers } = table.rows;
    const at = table.rows.columnsOf(row) + LATEST;
    if (row >= 0 && time >= numbers[at + START]! && time <= numbers[at + END]! && end - 1 > watermark) {
      numbers[at + END] = Math.max(numbers[at + END]!, end);
      aggregation.add(numbers, at + AGGREGATES);
      table.changed(row);
      if (needsObject(aggregation)) this.objects.add(key, numbers[at + START]!, numbers[at + END]!, record);
    } else if (!this.insert(key, row, end, watermark)) {
      reject(lateReject(step.id, record, time, watermark));
    } else if (needsObject(aggregation)) {
      this.objects.add(key, this.session[START]!, this.session[END]!, record);
    }
  }

  fire(watermark: number): boolean {
    return this.schedule.run(watermark, this.context.cursor);
  }

  beforeBarrier(): void {
    this.schedule.beforeBarrier();
  }

  private conversionOf(change: AggregateChange): Conversion {
    const { table, objects, width, context } = this;
    const storedWidth = AGGREGATES + change.storedWidth;
    return {
      width: LATEST + storedWidth,
      adjust: (_table, row, _key, column) => {
        const latest = Array.from({ length: storedWidth }, (_, i) => column(LATEST + i));
        const stored = [...((table.objectOf(row) as number[] | undefined) ?? []), ...latest];
        const all: number[] = [];
        for (let at = 0; at < stored.length; at += storedWidth) {
          all.push(stored[at + START]!, stored[at + END]!);
          change.convertColumns((i) => stored[at + AGGREGATES + i], all, all.length);
        }
        this.store(row, all);
      },
      *finish() {
        const key = new Key();
        for (const page of change.addsAny ? context.state.scan(table) : []) {
          for (let row = 0; row < page.rows.end; row++) {
            if (!page.holdsValue(row)) continue;
            const earlier = ((page.objectOf(row) as number[] | undefined) ?? []).filter((_, i) => i % width === START);
            for (const start of [...earlier, page.column(row, LATEST + START)])
              objects.put(page.rows.keyOf(row, key), start, change.convertObject());
            yield;
          }
        }
      },
    };
  }

  /** Merges the lifted record's session with those that it touches. Returns false if the result is closed. */
  private insert(key: Key, found: number, end: number, watermark: number): boolean {
    const { table, aggregation, session, width } = this;
    const { time } = this.context.cursor;
    const all = found < 0 ? [] : this.sessionsOf(found);
    const to = this.countStartingBy(all, end) * width;
    let from = to;
    while (from > 0 && all[from - width + END]! >= time) from -= width;
    session[START] = from < to ? Math.min(time, all[from + START]!) : time;
    session[END] = from < to ? Math.max(end, all[to - width + END]!) : end;
    if (session[END]! - 1 <= watermark) {
      all.length = Math.max(all.length - width, 0);
      return false;
    }

    aggregation.clear(session, AGGREGATES);
    aggregation.add(session, AGGREGATES);
    for (let at = from; at < to; at += width) {
      for (let i = AGGREGATES; i < width; i++) aggregation.lifted[i - AGGREGATES] = all[at + i]!;
      aggregation.add(session, AGGREGATES);
    }
    if (to === all.length) {
      all.length = from;
      for (let i = 0; i < width; i++) all.push(session[i]!);
    } else all.splice(from, to - from, ...session);
    const row = found < 0 ? table.create(key) : found;
    if (found < 0) table.setColumn(row, INTERNAL_TIMER, Number.NaN);
    this.store(row, all);
    this.setInternalTimer(key, row, session[END]! - 1);
    return true;
  }

  private countStartingBy(all: readonly number[], time: number): number {
    let [low, high] = [0, all.length / this.width];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (all[middle * this.width + START]! <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** A key's many sessions are changed in place, so the caller must `store` them, or take the latest off again. */
  private sessionsOf(row: number): number[] {
    const { table, width } = this;
    const all = table.hasObject(row) ? (table.objectOf(row) as number[]) : [];
    for (let i = 0; i < width; i++) all.push(table.column(row, LATEST + i));
    return all;
  }

  /** Takes over `all`, which holds at least one session. */
  private store(row: number, all: number[]): void {
    const { table, width } = this;
    for (let i = width - 1; i >= 0; i--) table.setColumn(row, LATEST + i, all.pop()!);
    if (all.length > 0) table.setObject(row, all);
    else table.clearObject(row);
    table.changed(row);
  }

  private earliestEnd(row: number): number {
    const { table } = this;
    return table.hasObject(row) ? (table.objectOf(row) as number[])[END]! : table.column(row, LATEST + END);
  }

  private onInternalTimer(key: Key, row: number, at: number): void {
    const { table, session, width } = this;
    if (this.earliestEnd(row) - 1 <= at) {
      const all = this.sessionsOf(row);
      const isLast = all.length === width;
      for (let i = 0; i < width; i++) session[i] = all.shift()!;
      if (isLast) table.delete(row);
      else this.store(row, all);
      this.emitSession(key);
      if (isLast) return;
    }
    this.setInternalTimer(key, row, this.earliestEnd(row) - 1);
  }

  private emitSession(key: Key): void {
    const { session } = this;
    const { cursor, keys } = this.context;
    const window = { start: session[START]!, end: session[END]!, final: true };
    const fields = decodeKey(key, this.keyFields);
    cursor.time = window.end - 1;
    try {
      this.finish(
        this.aggregation.result(fields, window, session, AGGREGATES, this.objects.take(key, window.end)),
        fields,
        window,
      );
    } catch (error) {
      copyLeadingFields(key, keys.fields.length, keys.key);
      throw placed(error, { key: show(keys.current()) });
    }
  }
}
