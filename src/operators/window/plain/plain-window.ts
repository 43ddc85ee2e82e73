import { placed, show } from '../../../base/errors.js';
import { decodeKey, Key, type Scalar } from '../../../data/stored/key.js';
import { lateReject, type Operator, type OperatorContext } from '../../../plan/operator.js';
import type { StateSlot } from '../../../state/cache/partition-state.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import { doubleAt, entryKey, entryValue, nextEntry, runsIn } from '../../../state/stored/runs.js';
import {
  type Aggregation,
  addToFolds,
  compileAggregation,
  initFolds,
  mergeFolds,
  type RowWindow,
} from '../../shared/aggregation.js';
import { migrateFolds } from '../../shared/fold-versions.js';
import { type AlignedWindows, alignedWindowsOf } from '../aligned-windows.js';
import { columnsOf, type WindowStep } from '../step.js';
import { finisherOf } from '../window-function.js';
import { MergedWindows } from './merged-windows.js';
import { type OpenWindow, OpenWindows } from './open-windows.js';

/** How many rows are merged, or fetched from the store, before the actor gets a turn, to evict and to capture. */
const MERGE_ROWS = 4096;

const partialHashes = new Int32Array(64);

/**
 * Aggregates by key and aligned window, with one firing. A record goes into the table of its pane. Where windows do
 * not overlap that is the window's own table. Otherwise a window's panes are merged into its table when it fires,
 * so a record costs the same whatever the overlap. A table is dropped whole.
 */
export class PlainWindowOperator implements Operator {
  /** This is true while panes are being merged. */
  isUninterruptible = false;
  private readonly aggregation: Aggregation;
  private readonly aligned: AlignedWindows;
  private readonly windowSlot: StateSlot;
  private readonly paneSlot: StateSlot;
  private readonly windows: OpenWindows<undefined>;
  private readonly panes: OpenWindows<StateTable>;
  private readonly emitRow: (row: unknown, key: readonly Scalar[], window: RowWindow) => void;
  /** The firing that is under way. It yields whenever the actor needs a turn. */
  private firing: Iterator<void> | undefined = undefined;
  /** The cached rows of the firing window that have been emitted, and are still in its table. */
  private emitted: { readonly table: StateTable; from: number; to: number } | undefined = undefined;
  /** This is undefined if the windows do not overlap. */
  private readonly merged: MergedWindows | undefined;
  /** The table of the latest record, which is probably that of the next one too. */
  private lastTable: StateTable | undefined = undefined;
  private readonly key = new Key();
  private readonly keyFields: Scalar[] = [];

  constructor(
    private readonly step: WindowStep,
    private readonly context: OperatorContext,
  ) {
    const { state } = context;
    this.aggregation = compileAggregation(step.key, columnsOf(step));
    this.aligned = alignedWindowsOf(step.window)!;
    this.emitRow = finisherOf(step, context);
    this.windowSlot = state.declare('#windows', this.aggregation.width);
    const overlaps = step.window.kind === 'sliding' && step.window.sizeMs > step.window.everyMs;
    this.paneSlot = overlaps ? state.declare('#panes', this.aggregation.width) : this.windowSlot;
    this.merged = overlaps ? new MergedWindows(state, context.groups) : undefined;
    migrateFolds(columnsOf(step), context, [this.windowSlot.number, this.paneSlot.number]);
    this.windows = new OpenWindows(this.aligned, () => undefined);
    this.panes = new OpenWindows(this.aligned.panes, (start) => {
      for (const windowStart of this.openStartsOf(start, context.cursor.inputWatermark))
        this.windows.startingAt(windowStart);
      return state.table(this.paneSlot, start);
    });
  }

  get dueAt(): number {
    return this.windows.dueAt;
  }

  restored(): void {
    this.merged?.restored();
    for (const start of this.paneSlot.tables.keys()) this.panes.startingAt(start);
    for (const start of this.windowSlot.tables.keys()) this.windows.startingAt(start);
  }

  prepare(hashes: Int32Array, count: number): void {
    this.lastTable?.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key): void {
    const { step, context } = this;
    const { cursor } = context;
    const watermark = Math.max(cursor.inputWatermark, cursor.splitWatermark);
    // A record that has missed some of its windows cannot go into a pane, and is added to the others one by one.
    const hasMissed = cursor.time - 1 < watermark && this.aligned.firstClosing(cursor.time) <= watermark;
    const starts = hasMissed ? this.openStartsOf(cursor.time, watermark) : undefined;
    if (starts?.length === 0) {
      context.reject(lateReject(step.id, record, cursor.time, watermark));
      return;
    }
    const message = this.aggregation.lift(record);
    if (message !== undefined) {
      context.reject({ step: step.id, reason: 'decode', message, record });
    } else if (starts === undefined) {
      this.lastTable = this.panes.holding(cursor).contents;
      this.addRecord(this.lastTable, key, record);
    } else {
      for (const start of starts) {
        this.windows.startingAt(start);
        this.addRecord(context.state.table(this.windowSlot, start), key, record);
      }
    }
  }

  /** A combiner sends a pane's partials before any watermark that closes one of its windows, so none is late. */
  onPartials(runs: Int32Array): void {
    for (const { namespace, start, end } of runsIn(runs)) {
      const table = this.panes.startingAt(namespace).contents;
      for (let at = start; at < end; ) at = this.addPartials(table, runs, at, end);
    }
  }

  fire(watermark: number): boolean {
    this.firing ??= this.fireWindows(watermark);
    if (!this.firing.next().done) return false;
    this.firing = undefined;
    return true;
  }

  beforeBarrier(): void {
    this.merged?.beforeBarrier();
    this.deleteEmitted();
  }

  private openStartsOf(time: number, watermark: number): number[] {
    return this.aligned.startsOf(time).filter((start) => this.aligned.endOf(start) - 1 > watermark);
  }

  /** Adds one batch of partial aggregates, and returns the offset of the rest. */
  private addPartials(table: StateTable, runs: Int32Array, start: number, end: number): number {
    const { key } = this;
    const { lifted } = this.aggregation;
    let count = 0;
    let at = start;
    for (; at < end && count < partialHashes.length; at = nextEntry(runs, at))
      partialHashes[count++] = entryKey(runs, at, key).hash;
    table.warm(partialHashes, count);
    at = start;
    for (let n = 0; n < count; n++, at = nextEntry(runs, at)) {
      const valueAt = entryValue(runs, at);
      for (let i = 0; i < lifted.length; i++) lifted[i] = doubleAt(runs, valueAt + i * 2);
      this.addLifted(table, entryKey(runs, at, key));
    }
    return at;
  }

  private addRecord(table: StateTable, key: Key, record: unknown): void {
    const row = this.addLifted(table, key);
    if (this.aggregation.folds.length === 0) return;
    const folded = this.foldsOf(table, row);
    addToFolds(this.aggregation, folded, 0, record);
    table.setObject(row, folded);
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

  private foldsOf(table: StateTable, row: number): unknown[] {
    return table.hasObject(row) ? (table.objectOf(row) as unknown[]) : initFolds(this.aggregation);
  }

  private *fireWindows(watermark: number): Generator<void> {
    const { cursor, state } = this.context;
    for (let window = this.windows.takeDue(watermark); window; window = this.windows.takeDue(watermark)) {
      const { start, end } = window;
      if (cursor.blocked) yield;
      this.lastTable = undefined;
      const table = state.table(this.windowSlot, start);
      if (this.merged === undefined) this.panes.takeDue(end - 1);
      else yield* this.mergePanes(window, table, this.merged);
      yield* this.emitWindow(table, { start, end, final: true });
      state.drop(table);
      // After a watermark jump, later steps can close their windows while this one is still catching up. The end
      // of the input is no such jump, since it does not advance event time.
      if (watermark !== Infinity) cursor.watermark = Math.max(cursor.watermark, end - 1);
    }
  }

  /**
   * At a barrier the table must hold exactly the rows that are still to be emitted. Emitted rows are deleted from the
   * cache only if a barrier comes, or to keep the scan of the store from emitting them again.
   */
  private *emitWindow(table: StateTable, window: RowWindow): Generator<void> {
    const { cursor, state } = this.context;
    const emitted = { table, from: 0, to: 0 };
    this.emitted = emitted;
    table.isPinned = true;
    while (emitted.to < table.rows.end) {
      if (cursor.blocked) yield;
      emitted.to = this.emitRows(table, emitted.to, table.rows.end, window);
    }
    if (table.spilled) this.deleteEmitted();
    this.emitted = undefined;
    table.isPinned = false;
    const key = new Key();
    let fetched = 0;
    for (const entry of table.spilled ? state.store.scan(table.slot, table.namespace) : []) {
      const row = table.find(entryKey(entry, 0, key));
      if (row >= 0) {
        this.emitRows(table, row, row + 1, window);
        table.delete(row);
      }
      if (cursor.blocked || ++fetched % MERGE_ROWS === 0) yield;
    }
  }

  private deleteEmitted(): void {
    const { emitted } = this;
    if (emitted === undefined) return;
    emitted.table.deleteRows(emitted.from, emitted.to);
    emitted.from = emitted.to;
  }

  /** Merges the window's panes into `target`, and then drops the panes that no later window needs. */
  private *mergePanes(window: OpenWindow<undefined>, target: StateTable, merged: MergedWindows): Generator<void> {
    const { state } = this.context;
    const { panes, aligned } = this;
    this.isUninterruptible = true;
    for (let start = window.start; start < window.end; start = aligned.panes.endOf(start)) {
      const pane = panes.find(start);
      if (pane === undefined) continue;
      for (const page of state.scan(pane.contents)) {
        for (let row = 0; row < page.rows.end; row += MERGE_ROWS) {
          if (page !== pane.contents || page.rows.end > MERGE_ROWS) yield;
          this.mergeRows(page, row, Math.min(row + MERGE_ROWS, page.rows.end), target);
        }
      }
    }
    const before = window.start + aligned.strideMs - 1;
    for (let pane = panes.takeDue(before); pane; pane = panes.takeDue(before)) state.drop(pane.contents);
    if (Number.isNaN(panes.dueAt)) merged.clear();
    else merged.add(window.start);
    this.isUninterruptible = false;
  }

  private mergeRows(page: StateTable, from: number, to: number, target: StateTable): void {
    const { aggregation } = this;
    const { lifted } = aggregation;
    const { rows } = page;
    for (let row = from; row < to; row++) {
      if (!page.holdsValue(row)) continue;
      const key = rows.keyOf(row, this.key);
      if (this.merged!.has(target.namespace, key.hash)) continue;
      const at = rows.columnsOf(row);
      for (let i = 0; i < lifted.length; i++) lifted[i] = rows.numbers[at + i]!;
      const merged = this.addLifted(target, key);
      if (aggregation.folds.length === 0) continue;
      const folded = this.foldsOf(target, merged);
      mergeFolds(aggregation, folded, 0, page.objectOf(row) as unknown[]);
      target.setObject(merged, folded);
    }
  }

  /** Emits at least one row, and goes on until the output blocks. Returns the next row to emit. */
  private emitRows(page: StateTable, from: number, to: number, window: RowWindow): number {
    const { cursor } = this.context;
    const { rows } = page;
    let row = from;
    cursor.time = window.end - 1;
    try {
      for (; row < to && (row === from || !cursor.blocked); row++) {
        if (!page.holdsValue(row)) continue;
        const key = decodeKey(rows.keyOf(row, this.key), this.keyFields);
        cursor.hash = this.key.hash;
        this.emitRow(
          this.aggregation.result(key, window, rows.numbers, rows.columnsOf(row), page.objectOf(row)),
          key,
          window,
        );
      }
    } catch (error) {
      const key = Object.fromEntries(this.step.key.map((field, i) => [field, this.keyFields[i]]));
      throw placed(error, { key: show(key) });
    }
    return row;
  }
}
