import { synchronous } from '../../base/callback.js';
import { MillraceError, placed, show } from '../../base/errors.js';
import type { SessionSpec, Trigger, TriggerAction, TriggerContext } from '../../contracts/windows.js';
import { copyValue } from '../../data/rows/copy.js';
import { copyLeadingFields, type Key, KeyExtender } from '../../data/stored/key.js';
import { type Cursor, lateReject, type Operator, type OperatorContext, shownWatermark } from '../../plan/operator.js';
import type { Firing } from '../../plan/upserts.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import { Schedule, type SetInternalTimer } from '../../state/timers/schedule.js';
import { checkTimerTime } from '../../state/timers/timer-state.js';
import { type AlignedWindows, alignedWindowsOf } from './aligned/bounds.js';
import { convertWindows } from './changed-aggregates.js';
import { Accumulated, Buffered, type Contents, type LiveWindow, type WindowRow } from './contents.js';
import { gapOf } from './session-gap.js';
import type { WindowStep } from './step.js';
import { EVENT_TIME_TRIGGER } from './triggers.js';
import { type CompiledFunction, compileFunction } from './window-function.js';

const INTERNAL_TIMER = 0;

/** The context that a trigger is given. One object serves every call. */
class WindowView implements TriggerContext<unknown> {
  window!: LiveWindow;
  time = Number.NaN;

  constructor(private readonly cursor: Cursor) {}

  get start(): number {
    return this.window.start;
  }

  get end(): number {
    return this.window.end;
  }

  get watermark(): number {
    return shownWatermark(this.cursor.inputWatermark);
  }

  get state(): unknown {
    return this.window.trigger;
  }

  set state(state: unknown) {
    this.window.trigger = state;
  }

  setTimer(at: number): void {
    checkTimerTime(at);
    if (!this.window.timers.includes(at)) this.window.timers.push(at);
  }

  clearTimer(at: number): void {
    this.window.timers = this.window.timers.filter((timer) => timer !== at);
  }
}

/**
 * Flink's general window: each key and window has its own contents, trigger state and timers, and lives until the
 * watermark reaches `end - 1 + lateness`. A key's sessions share one row, in order of their starts, so that a record
 * can merge them. Any other window has a row to itself.
 */
export class TriggeredWindowOperator implements Operator {
  readonly lagMs: number;
  private readonly table: StateTable;
  private readonly schedule: Schedule;
  private readonly setInternalTimer: SetInternalTimer;
  private readonly aligned: AlignedWindows | undefined;
  private readonly fn: CompiledFunction;
  private readonly contents: Contents;
  private readonly trigger: Trigger;
  /** The window fires at its end, and perhaps `early`. */
  private readonly hasDefaultTrigger: boolean;
  private readonly view: WindowView;
  private readonly rowKeys = new KeyExtender();

  constructor(
    private readonly step: WindowStep,
    private readonly context: OperatorContext,
  ) {
    this.lagMs = step.latenessMs;
    this.table = context.state.declareTable('#windows', 1, 'entries', new ObjectFormat('live'));
    this.schedule = new Schedule('event', context.state);
    this.setInternalTimer = this.schedule.register(this.table, INTERNAL_TIMER, (key, row, at) =>
      this.onInternalTimer(key, row, at),
    );
    this.aligned = alignedWindowsOf(step.window);
    this.fn = compileFunction(step, context);
    const { incremental } = this.fn;
    this.contents =
      incremental && !step.evictor ? new Accumulated(incremental) : new Buffered(this.fn, step.evictor, context);
    convertWindows(step, context, this.table);
    this.trigger = step.trigger ?? EVENT_TIME_TRIGGER;
    this.hasDefaultTrigger = (step.trigger?.kind ?? 'early') === 'early';
    this.view = new WindowView(context.cursor);
  }

  get dueAt(): number {
    return this.schedule.dueAt;
  }

  restored(): void {
    this.schedule.restored();
  }

  prepare(hashes: Int32Array, count: number): void {
    if (this.aligned === undefined) this.table.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key, side: number): void {
    const { step, aligned } = this;
    const { cursor, reject } = this.context;
    const { time } = cursor;
    const message = this.fn.incremental?.check(record);
    if (message !== undefined) {
      reject({ step: step.id, reason: 'decode', message, record });
      return;
    }
    const watermark = Math.max(cursor.inputWatermark, cursor.splitWatermark);
    let hasEntered = false;
    if (aligned === undefined) {
      hasEntered = this.enter(key, time, time + gapOf(step.window as SessionSpec, record), record, side);
    } else {
      for (const start of aligned.startsOf(time)) {
        hasEntered = this.enter(this.rowKeys.of(key, start), start, aligned.endOf(start), record, side) || hasEntered;
      }
    }
    if (!hasEntered && time + step.latenessMs <= watermark) reject(lateReject(step.id, record, time, watermark));
  }

  fire(watermark: number): boolean {
    return this.schedule.run(watermark, this.context.cursor);
  }

  beforeBarrier(): void {
    this.schedule.beforeBarrier();
  }

  /** Adds the record to `[start, end)`, merged with the row's windows that touch it. Returns false if that is closed. */
  private enter(key: Key, start: number, end: number, record: unknown, side: number): boolean {
    const { table, view } = this;
    const { cursor } = this.context;
    const { time } = cursor;
    const found = table.find(key);
    const windows = found < 0 ? [] : (table.objectOf(found) as LiveWindow[]);
    let to = windows.length;
    while (to > 0 && windows[to - 1]!.start > end) to--;
    let from = to;
    while (from > 0 && windows[from - 1]!.end >= start) from--;
    const mergedStart = from < to ? Math.min(start, windows[from]!.start) : start;
    const mergedEnd = from < to ? Math.max(end, windows[to - 1]!.end) : end;
    if (mergedEnd - 1 + this.step.latenessMs <= Math.max(cursor.inputWatermark, cursor.splitWatermark)) return false;

    const row = { key, windows };
    view.time = time;
    let window = windows[from];
    if (from === to || window!.start !== mergedStart || window!.end !== mergedEnd) {
      window = { start: mergedStart, end: mergedEnd, timers: [], trigger: undefined, contents: undefined };
      const merged = windows.splice(from, to - from, window);
      if (merged.length > 0) this.merge(merged, window, record);
    }
    view.window = window!;
    // The function, a user's trigger and the record's other windows may each keep or change the record.
    const shown = this.hasDefaultTrigger ? record : copyValue(record);
    this.contents.add(row, view.window, this.aligned === undefined ? record : copyValue(record), side);
    this.act(this.trigger.onRecord(shown, view), row, view.window, false);
    cursor.time = time;
    this.save(row, found, this.dueTimeOf(view.window));
    return true;
  }

  private merge(parts: readonly LiveWindow[], window: LiveWindow, record: unknown): void {
    const states = [];
    for (const { contents, trigger } of parts) {
      if (contents !== undefined)
        window.contents = window.contents ? this.contents.merge(window.contents, contents) : contents;
      if (trigger !== undefined) states.push(trigger);
    }
    if (parts.some(({ isOwed }) => isOwed)) window.isOwed = true;
    // Merging accumulators has overwritten the record's lifted form.
    if (parts.length > 1) this.fn.incremental?.check(record);
    this.view.window = window;
    synchronous(this.trigger.onMerge!(states, this.view));
  }

  private act(action: TriggerAction, row: WindowRow, window: LiveWindow, final: boolean): void {
    if (action === undefined) return;
    if (action !== 'fire' && action !== 'purge' && action !== 'fire-and-purge') {
      throw new MillraceError(
        `The trigger returned ${show(synchronous(action))}. Return 'fire', 'purge', 'fire-and-purge' or nothing.`,
      );
    }
    if (action !== 'purge') this.emit(action === 'fire' && !final ? 'upsert' : 'settled', row, window, final);
    if (action !== 'fire') this.purge(row, window);
  }

  private emit(kind: Firing['kind'], row: WindowRow, window: LiveWindow, final: boolean): void {
    const { cursor, firing } = this.context;
    if (window.contents === undefined) return;
    if (firing !== undefined) {
      firing.kind = kind;
      window.isOwed = kind === 'upsert';
    }
    cursor.time = window.end - 1;
    this.contents.fire(row, window, { start: window.start, end: window.end, final });
  }

  private purge(row: WindowRow, window: LiveWindow): void {
    if (window.isOwed && this.context.firing !== undefined) this.emit('repeat', row, window, true);
    this.contents.purge(row, window);
  }

  private onInternalTimer(key: Key, found: number, at: number): void {
    const { keys } = this.context;
    const row = { key, windows: this.table.objectOf(found) as LiveWindow[] };
    copyLeadingFields(key, keys.fields.length, keys.key);
    try {
      const { windows } = row;
      const count = this.countReachedBy(windows, at);
      const left = windows.slice(0, count).filter((window) => this.survives(row, window, at));
      for (let i = left.length; i < count; i++) windows.shift();
      for (const [i, window] of left.entries()) windows[i] = window;
      const dueAt = windows
        .slice(0, left.length + 1)
        .reduce((first, each) => Math.min(first, this.dueTimeOf(each)), Infinity);
      this.save(row, found, dueAt);
    } catch (error) {
      throw placed(error, { key: show(keys.current()) });
    }
  }

  /** Calls the trigger if the window has a timer at `at`. Purges the window and returns false if it has expired. */
  private survives(row: WindowRow, window: LiveWindow, at: number): boolean {
    const { view, step } = this;
    const isLast = window.end - 1 + step.latenessMs === at;
    if (!isLast && !window.timers.includes(at)) return true;
    view.window = window;
    view.time = at;
    view.clearTimer(at);
    const action = this.trigger.onTimer?.(view);
    // Only an aggregate's row has a `final` field, so only an aggregate fires once more to set it.
    this.act(isLast && step.fn.kind === 'aggregate' ? (action ?? 'fire') : action, row, window, isLast);
    if (isLast) this.purge(row, window);
    return !isLast;
  }

  /** The built-in trigger sets no timer before its window starts, so a key's later sessions need not be looked at. */
  private countReachedBy(windows: readonly LiveWindow[], at: number): number {
    const count = this.hasDefaultTrigger ? windows.findIndex(({ start }) => start - 1 > at) : -1;
    return count < 0 ? windows.length : count;
  }

  private dueTimeOf({ end, timers }: LiveWindow): number {
    return timers.reduce((first, timer) => Math.min(first, timer), end - 1 + this.step.latenessMs);
  }

  /** The row's internal timer stays if it is before `dueAt`. */
  private save({ key, windows }: WindowRow, found: number, dueAt: number): void {
    const { table } = this;
    if (windows.length === 0) {
      table.delete(found);
      return;
    }
    const row = found < 0 ? table.create(key) : found;
    if (found < 0) table.setColumn(row, INTERNAL_TIMER, Number.NaN);
    table.setObject(row, windows);
    table.changed(row);
    this.setInternalTimer(key, row, dueAt);
  }
}
