import { synchronous } from '../core/callback.js';
import { placed, show } from '../core/errors.js';
import { decodeKey, Key, type Scalar } from '../core/key.js';
import type { WindowStep } from '../core/plan.js';
import type { StateSlot } from '../state/partition-state.js';
import { doubleAt, entryKey, entryValue, nextEntry, runsIn } from '../state/runs.js';
import type { StateTable } from '../state/state-table.js';
import { type Aggregation, compileAggregation } from './aggregation.js';
import { closingTime, lateReject, type OpenWindow, OpenWindows } from './open-windows.js';
import type { Operator, OperatorContext } from './operator.js';

/** A window whose rows are being emitted, and how far that has got. */
interface Firing {
  readonly window: OpenWindow<StateTable>;
  readonly pages: Iterator<StateTable>;
  page: StateTable | undefined;
  row: number;
}

/** Aggregates by key and tumbling window. Each window is a table of its own, dropped whole when it has fired. */
export class WindowOperator implements Operator {
  private readonly aggregation: Aggregation;
  private readonly slot: StateSlot;
  private readonly windows: OpenWindows<StateTable>;
  private firing: Firing | undefined;
  private readonly key = new Key();
  private readonly keyFields: Scalar[] = [];

  constructor(
    private readonly step: WindowStep,
    private readonly context: OperatorContext,
  ) {
    this.aggregation = compileAggregation(step);
    this.slot = context.state.declare('windows', this.aggregation.width);
    this.windows = new OpenWindows(step.window, (start) => context.state.table(this.slot, start));
  }

  get dueAt(): number {
    return this.firing === undefined ? this.windows.dueAt : -Infinity;
  }

  restored(): void {
    for (const start of this.slot.tables.keys()) this.windows.startingAt(start);
  }

  prepare(): void {}

  onRecord(record: unknown, key: Key): void {
    const { aggregation, step, context } = this;
    const { cursor } = context;
    if (closingTime(step.window, cursor.time) <= cursor.watermark) {
      context.reject(lateReject(step.id, record, cursor.time, cursor.watermark));
      return;
    }
    const message = aggregation.lift(record);
    if (message !== undefined) {
      context.reject({ step: step.id, reason: 'decode', message, record });
      return;
    }
    const table = this.windows.holding(cursor).contents;
    const row = this.addLifted(table, key);
    if (aggregation.folds.length > 0) this.fold(table, row, record);
  }

  /** A combiner sends a window's partials before any watermark that closes it, so none is late. */
  onPartials(runs: Int32Array): void {
    const { lifted } = this.aggregation;
    for (const run of runsIn(runs)) {
      const table = this.windows.startingAt(run.namespace).contents;
      for (let at = run.start; at < run.end; at = nextEntry(runs, at)) {
        const valueAt = entryValue(runs, at);
        for (let i = 0; i < lifted.length; i++) lifted[i] = doubleAt(runs, valueAt + i * 2);
        this.addLifted(table, entryKey(runs, at, this.key));
      }
    }
  }

  fire(watermark: number): boolean {
    const { cursor, state } = this.context;
    for (;;) {
      if (this.firing === undefined) {
        const window = this.windows.takeDue(watermark);
        if (window === undefined) return true;
        const pages = state.drain(window.contents);
        this.firing = { window, pages, page: pages.next().value, row: 0 };
      }
      const { firing } = this;
      cursor.time = firing.window.end - 1;
      for (; firing.page !== undefined; firing.page = firing.pages.next().value, firing.row = 0) {
        if (!this.emitPage(firing, firing.page)) return false;
      }
      // After a long jump, later steps can close their windows while this one is still catching up.
      cursor.watermark = Math.max(cursor.watermark, cursor.time);
      this.firing = undefined;
    }
  }

  private addLifted(table: StateTable, key: Key): number {
    let row = table.find(key);
    if (row < 0) {
      row = table.create(key);
      this.aggregation.clear(table.rows.numbers, table.rows.columnsOf(row));
    }
    this.aggregation.add(table.rows.numbers, table.rows.columnsOf(row));
    table.changed(row);
    return row;
  }

  private fold(table: StateTable, row: number, record: unknown): void {
    const { folds } = this.aggregation;
    const folded = table.hasObject(row)
      ? (table.objectOf(row) as unknown[])
      : folds.map((fold) => synchronous(fold.init()));
    for (let i = 0; i < folds.length; i++) folded[i] = synchronous(folds[i]!.add(folded[i], record));
    table.setObject(row, folded);
  }

  private emitPage(firing: Firing, page: StateTable): boolean {
    const { cursor, emit } = this.context;
    const { rows } = page;
    try {
      for (; firing.row < rows.end; firing.row++) {
        const { row } = firing;
        if (cursor.blocked) return false;
        if (!page.holdsValue(row)) continue;
        const fields = decodeKey(rows.keyOf(row, this.key), this.keyFields);
        emit(this.aggregation.result(fields, firing.window, rows.numbers, rows.columnsOf(row), page.objectOf(row)));
      }
    } catch (error) {
      const key = Object.fromEntries(this.step.key.map((field, i) => [field, this.keyFields[i]]));
      throw placed(error, { key: show(key) });
    }
    return true;
  }
}
