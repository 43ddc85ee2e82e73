import { Key } from '../../../data/stored/key.js';
import { lateReject, type Operator, type OperatorContext } from '../../../plan/operator.js';
import type { StateSlot } from '../../../state/cache/partition-state.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import type { WindowStep } from '../step.js';
import { type AlignedWindows, alignedWindowsOf } from './bounds.js';
import { Aggregates, ROWS_SLOT } from './contents.js';
import { OpenWindows } from './open-windows.js';
import { eachCachedRow, eachSlice, eachStoredRow } from './row-visits.js';

/**
 * Cumulative aggregates that fire once. A record goes into the pane of its step. When a step ends, its pane is merged
 * into the running totals of its period, and those are emitted. Each total notes the end of the next window that it is
 * due in, so a barrier may pass while they are being emitted.
 */
export class CumulativeOperator implements Operator {
  /** This is true while a pane is being merged. */
  isUninterruptible = false;
  private readonly aligned: AlignedWindows;
  private readonly totals: Aggregates;
  private readonly paneSlot: StateSlot;
  /** The steps that have yet to fire. Each has its pane, which may be empty. */
  private readonly steps: OpenWindows<StateTable>;
  private firing: Iterator<void> | undefined = undefined;
  private lastTable: StateTable | undefined = undefined;
  private readonly key = new Key();

  constructor(
    private readonly step: WindowStep,
    private readonly context: OperatorContext,
  ) {
    this.aligned = alignedWindowsOf(step.window)!;
    this.totals = new Aggregates(step, context, ROWS_SLOT);
    this.paneSlot = this.totals.declare('#panes');
    this.steps = new OpenWindows(this.aligned, (start) => context.state.table(this.paneSlot, start));
  }

  get dueAt(): number {
    return this.steps.dueAt;
  }

  restored(): void {
    const { aligned } = this;
    const open = this.context.cursor.inputWatermark + 1;
    for (const start of [...this.paneSlot.tables.keys()]) this.steps.startingAt(start);
    for (const period of this.totals.slot.tables.keys())
      this.steps.startingAt(aligned.startOf(Math.min(Math.max(period, open), aligned.lastClosing(period))));
  }

  prepare(hashes: Int32Array, count: number): void {
    this.lastTable?.warm(hashes, count);
  }

  /** A record whose own step has closed counts from the first that is open. */
  onRecord(record: unknown, key: Key): void {
    const { aligned, totals } = this;
    const { cursor, reject } = this.context;
    const closed = Math.max(cursor.inputWatermark, cursor.splitWatermark);
    const hasMissed = cursor.time - 1 < closed && aligned.firstClosing(cursor.time) <= closed;
    if (hasMissed && aligned.lastClosing(cursor.time) <= closed) {
      reject(lateReject(this.step.id, record, cursor.time, closed));
      return;
    }
    const message = totals.check(record);
    if (message !== undefined) {
      reject({ step: this.step.id, reason: 'decode', message, record });
      return;
    }
    this.lastTable = this.steps.holding(hasMissed ? { time: closed + 1 } : cursor).contents;
    totals.add(this.lastTable, key, record);
  }

  onPartials(runs: Int32Array): void {
    this.totals.addPartials(runs, (start) => this.steps.startingAt(start).contents);
  }

  fire(watermark: number): boolean {
    this.firing ??= this.fireAll(watermark);
    if (!this.firing.next().done) return false;
    this.firing = undefined;
    return true;
  }

  private *fireAll(watermark: number): Generator<void> {
    const { aligned, totals, steps } = this;
    const { cursor, state } = this.context;
    this.lastTable = undefined;
    while (steps.dueAt <= watermark) {
      if (cursor.blocked) yield;
      const { start, end, contents: pane } = steps.takeDue(watermark)!;
      const table = state.table(totals.slot, aligned.shownStartOf(start));
      this.isUninterruptible = true;
      yield* eachSlice(state, pane, (page, from, to) => this.merge(page, from, to, table, end));
      state.drop(pane);
      this.isUninterruptible = false;

      const window = { start: table.namespace, end, final: true };
      const nextEnd = aligned.endOf(end);
      const fire = (row: number): void => {
        if (table.column(row, totals.dueColumn) > end) return;
        table.setColumn(table.edit(row), totals.dueColumn, nextEnd);
        table.changed(row);
        cursor.time = end - 1;
        totals.emit(table, row, window, true);
      };
      yield* eachCachedRow({ table, to: 0 }, cursor, fire);
      yield* eachStoredRow(table, cursor, fire);
      if (aligned.lastClosing(start) >= end) steps.startingAt(end);
      else state.drop(table);
      if (watermark !== Infinity) cursor.watermark = Math.max(cursor.watermark, end - 1);
    }
  }

  private merge(pane: StateTable, from: number, to: number, table: StateTable, end: number): void {
    const { totals } = this;
    for (let row = from; row < to; row++) {
      if (!pane.holdsValue(row)) continue;
      const total = totals.merge(pane, row, pane.rows.keyOf(row, this.key), table);
      if (Number.isNaN(table.column(total, totals.dueColumn))) table.setColumn(total, totals.dueColumn, end);
    }
  }
}
