import type { Key } from '../../../data/stored/key.js';
import { lateReject, type Operator, type OperatorContext } from '../../../plan/operator.js';
import type { Firing } from '../../../plan/upserts.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import type { Bounds, RowWindow } from '../../shared/aggregation.js';
import type { WindowLayout } from '../schema.js';
import type { WindowStep } from '../step.js';
import { type EarlyTrigger, earlyFiringAfter } from '../triggers.js';
import { type AlignedWindows, alignedWindowsOf } from './bounds.js';
import { Aggregates, type Contents, Records, Reductions, ROWS_SLOT } from './contents.js';
import { EarlyKeys } from './early-keys.js';
import { KeyWindows } from './key-windows.js';
import { type OpenWindow, OpenWindows } from './open-windows.js';
import { Panes } from './panes.js';
import { eachCachedRow, eachStoredRow } from './row-visits.js';

/** How many rows are looked at before the actor gets a turn, to evict and to capture. */
const ROWS_PER_TURN = 4096;

// What a row's due column holds, if not the time of its next early firing. It is NaN once it has fired at its window's end.
const AT_END = Infinity;

/**
 * Tumbling, sliding and calendar windows, with any function, `lateness` and `early`. Their bounds are the same for every
 * key, so each window is one table with one due time, and is dropped whole.
 */
export class AlignedWindowOperator implements Operator {
  /** This is true while panes are being merged. */
  isUninterruptible = false;
  readonly lagMs: number;
  private readonly aligned: AlignedWindows;
  private readonly contents: Contents;
  /** A window's table is made when it gets its first row. */
  private readonly windows: OpenWindows<StateTable | undefined>;
  private readonly panes: Panes | undefined;
  /** With `lateness`, the windows that have yet to fire at their end. */
  private readonly unfired: OpenWindows<undefined>;
  private readonly earlyMs: number | undefined;
  private readonly early: EarlyKeys | undefined;
  private readonly hasOneWindow: boolean;
  private readonly firesAgain: boolean;
  private readonly earlier: KeyWindows | undefined;
  /** The firing that is under way. It yields whenever the actor needs a turn. */
  private firing: Iterator<void> | undefined = undefined;
  /** The cached rows of a window that have had their last firing, and are still in its table. */
  private emitted: { readonly table: StateTable; from: number; to: number } | undefined = undefined;
  /** The table of the latest record, which is probably that of the next one too. */
  private lastTable: StateTable | undefined = undefined;

  constructor(
    private readonly step: WindowStep,
    private readonly context: OperatorContext,
    storage: WindowLayout['storage'],
  ) {
    const { window, fn, latenessMs } = step;
    const aligned = alignedWindowsOf(window)!;
    this.aligned = aligned;
    this.lagMs = latenessMs;
    this.earlier = KeyWindows.of(step, context);
    const contents =
      fn.kind === 'aggregate'
        ? new Aggregates(step, context, storage === 'rows' ? ROWS_SLOT : '#windows')
        : new (fn.kind === 'reduce' ? Reductions : Records)(step, context);
    this.contents = contents;
    this.hasOneWindow = window.kind === 'sliding' ? window.sizeMs === window.everyMs : window.kind !== 'cumulative';
    this.earlyMs = (step.trigger as EarlyTrigger | undefined)?.intervalMs;
    this.early = this.earlyMs === undefined ? undefined : new EarlyKeys(context);
    this.firesAgain = latenessMs > 0 || this.early !== undefined;
    this.unfired = new OpenWindows(aligned, () => undefined);
    this.windows = new OpenWindows(aligned, (start) => {
      if (latenessMs > 0) this.unfired.startingAt(start);
      return this.panes === undefined ? context.state.table(contents.slot, start) : undefined;
    });
    this.panes =
      storage === 'panes'
        ? new Panes(aligned, contents as Aggregates, context, (start) => {
            for (const each of this.openStartsOf(start, context.cursor.inputWatermark)) this.windows.startingAt(each);
          })
        : undefined;
  }

  get dueAt(): number {
    let dueAt = this.windows.dueAt + this.lagMs;
    if (this.unfired.dueAt < dueAt) dueAt = this.unfired.dueAt;
    return this.early !== undefined && this.early.dueAt < dueAt ? this.early.dueAt : dueAt;
  }

  restored(): void {
    const { contents } = this;
    this.panes?.restored();
    this.early?.restored();
    if (contents instanceof Records) contents.restored(this.context.state);
    for (const start of contents.slot.tables.keys()) this.windows.startingAt(start);
  }

  async catchUp(): Promise<void> {
    const { contents } = this;
    await this.earlier?.moveTo(
      contents,
      (start) => this.tableOf(this.windows.startingAt(start)),
      (table, row, key, { end, timers, trigger }) => {
        const dueAt = (trigger as number | undefined) ?? (timers.length > 0 ? AT_END : Number.NaN);
        table.setColumn(row, contents.dueColumn, dueAt);
        if (dueAt < end - 1) this.early!.add(dueAt, key, table.namespace);
      },
    );
  }

  prepare(hashes: Int32Array, count: number): void {
    this.lastTable?.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key, side: number): void {
    const { cursor } = this.context;
    const closed = Math.max(cursor.inputWatermark, cursor.splitWatermark) - this.lagMs;
    // A record that has missed some of its windows cannot go into a pane, and is added to the others one by one.
    const hasMissed = cursor.time - 1 < closed && this.aligned.firstClosing(cursor.time) <= closed;
    if (hasMissed || (!this.hasOneWindow && this.panes === undefined)) {
      this.addToEach(record, key, side, closed);
    } else if (this.accepts(record)) {
      const window = (this.panes?.open ?? this.windows).holding(cursor);
      const table = window.contents!;
      const row = this.contents.add(table, key, record, side, false);
      this.lastTable = table;
      if (this.firesAgain) this.noteChange(window, table, row, key);
    }
  }

  /** A combiner sends a pane's partials before any watermark that closes one of its windows, so none is late. */
  onPartials(runs: Int32Array): void {
    (this.contents as Aggregates).addPartials(
      runs,
      (start) => (this.panes?.open ?? this.windows).startingAt(start).contents!,
    );
  }

  fire(watermark: number): boolean {
    this.firing ??= this.fireAll(watermark);
    if (!this.firing.next().done) return false;
    this.firing = undefined;
    return true;
  }

  beforeBarrier(): void {
    this.panes?.beforeBarrier();
    this.deleteEmitted();
  }

  private accepts(record: unknown): boolean {
    const message = this.contents.check(record);
    if (message !== undefined) this.context.reject({ step: this.step.id, reason: 'decode', message, record });
    return message === undefined;
  }

  /** A record in a gap between sliding windows is in none, and is late only if its own time is. */
  private addToEach(record: unknown, key: Key, side: number, closed: number): void {
    const { cursor, reject } = this.context;
    const { time } = cursor;
    const starts = this.openStartsOf(time, closed);
    if (starts.length === 0 && Math.floor(time) <= closed) {
      reject(lateReject(this.step.id, record, time, closed + this.lagMs));
    } else if (this.accepts(record)) {
      for (const start of starts) {
        const window = this.windows.startingAt(start);
        const table = this.tableOf(window);
        const row = this.contents.add(table, key, record, side, true);
        if (this.firesAgain) this.noteChange(window, table, row, key);
        cursor.time = time;
      }
    }
  }

  private openStartsOf(time: number, closed: number): number[] {
    const starts = this.aligned.startsOf(time);
    while (starts.length > 0 && this.aligned.endOf(starts.at(-1)!) - 1 <= closed) starts.pop();
    return starts;
  }

  private tableOf({ start, contents }: OpenWindow<StateTable | undefined>): StateTable {
    return contents ?? this.context.state.table(this.contents.slot, start);
  }

  /** A row fires at once if its window has ended. Otherwise it is due at that end, and perhaps early. */
  private noteChange({ start, end }: Bounds, table: StateTable, row: number, key: Key): void {
    const { cursor } = this.context;
    const { dueColumn } = this.contents;
    if (end - 1 <= cursor.inputWatermark) {
      this.emitRow('upsert', table, row, { start, end, final: false });
    } else if (this.early === undefined) {
      table.setColumn(row, dueColumn, AT_END);
    } else if (!(table.column(row, dueColumn) < AT_END)) {
      const dueAt = Math.min(earlyFiringAfter(cursor.time, cursor.inputWatermark, this.earlyMs!), end - 1);
      table.setColumn(row, dueColumn, dueAt);
      if (dueAt < end - 1) this.early.add(dueAt, key, start);
    }
  }

  private *fireAll(watermark: number): Generator<void> {
    const { cursor } = this.context;
    for (let dueAt = this.dueAt; dueAt <= watermark; dueAt = this.dueAt) {
      if (cursor.blocked) yield;
      if (dueAt === this.early?.dueAt) {
        yield* this.fireEarly(dueAt);
      } else if (dueAt === this.unfired.dueAt) {
        yield* this.fireAtEnd(this.unfired.takeDue(dueAt)!);
      } else {
        const window = this.windows.takeDue(Infinity)!;
        yield* this.fireLast(window);
        // After a watermark jump, later steps can close their windows while this one is still catching up. The end
        // of the input is no such jump, since it does not advance event time.
        if (watermark !== Infinity) cursor.watermark = Math.max(cursor.watermark, window.end - 1);
      }
    }
  }

  /** Each row notes that it has fired, so a barrier may pass at any time. The same holds for `fireAtEnd`. */
  private *fireEarly(dueAt: number): Generator<void> {
    const { cursor, keys } = this.context;
    let seen = 0;
    for (const start of this.early!.takeDue()) {
      const window = this.windows.find(start);
      const row = window?.contents?.find(keys.key) ?? -1;
      if (row >= 0 && window!.contents!.column(row, this.contents.dueColumn) === dueAt) {
        this.fireRow(window!.contents!, row, { start, end: window!.end, final: false }, AT_END);
      }
      if (cursor.blocked || ++seen % ROWS_PER_TURN === 0) yield;
    }
  }

  private *fireAtEnd({ start, end }: Bounds): Generator<void> {
    const table = this.windows.find(start)!.contents!;
    const window = { start, end, final: false };
    const fire = (row: number): void => {
      if (!Number.isNaN(table.column(row, this.contents.dueColumn))) this.fireRow(table, row, window, Number.NaN);
    };
    yield* eachCachedRow({ table, to: 0 }, this.context.cursor, fire);
    yield* eachStoredRow(table, this.context.cursor, fire);
  }

  /**
   * At a barrier the table must hold exactly the rows that are still to be emitted. Emitted rows are deleted from the
   * cache only if a barrier comes, or to keep the scan of the store from emitting them again.
   */
  private *fireLast(open: OpenWindow<StateTable | undefined>): Generator<void> {
    const table = this.tableOf(open);
    const window = { start: open.start, end: open.end, final: true };
    this.lastTable = undefined;
    if (this.panes !== undefined) {
      this.isUninterruptible = true;
      yield* this.panes.mergeInto(table, window);
      this.isUninterruptible = false;
    }
    // Only an aggregate's row can say that it is final. Other results are repeated only for steps that had no upserts.
    const kind = this.lagMs === 0 || this.step.fn.kind === 'aggregate' ? 'settled' : 'repeat';
    if (kind === 'settled' || this.context.firing !== undefined) {
      table.pin();
      this.emitted = { table, from: 0, to: 0 };
      yield* eachCachedRow(this.emitted, this.context.cursor, (row) => this.emitRow(kind, table, row, window));
      if (table.spilled) this.deleteEmitted();
      this.emitted = undefined;
      table.unpin();
      yield* eachStoredRow(table, this.context.cursor, (row) => {
        this.emitRow(kind, table, row, window);
        table.delete(row);
      });
    }
    this.contents.drop(table);
  }

  private fireRow(table: StateTable, row: number, window: RowWindow, nextDueAt: number): void {
    table.setColumn(table.edit(row), this.contents.dueColumn, nextDueAt);
    table.changed(row);
    this.emitRow('upsert', table, row, window);
  }

  private emitRow(kind: Firing['kind'], table: StateTable, row: number, window: RowWindow): void {
    const { cursor, firing } = this.context;
    if (firing !== undefined) firing.kind = kind;
    cursor.time = window.end - 1;
    const isCumulative = this.step.window.kind === 'cumulative';
    this.contents.emit(
      table,
      row,
      isCumulative ? { ...window, start: this.aligned.shownStartOf(window.start) } : window,
    );
  }

  private deleteEmitted(): void {
    const { emitted } = this;
    if (emitted === undefined) return;
    emitted.table.deleteRows(emitted.from, emitted.to);
    emitted.from = emitted.to;
  }
}
