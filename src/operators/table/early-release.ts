import { showTime } from '../../base/duration.js';
import type { Key } from '../../data/stored/key.js';
import { isBootstrap, mayIdle, timeOriginsOf } from '../../plan/logical.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { Schedule, type SetInternalTimer } from '../../state/timers/schedule.js';
import type { EventOrder } from '../shared/event-order.js';
import type { TableStep } from './step.js';

// The columns of a key's entry.
const WRITTEN_AT = 0;
const INTERNAL_TIMER = 1;

/** The object of a `patch` table's entry, which holds the event time at which each field was last set early. */
type FieldTimes = ReadonlyMap<string, number>;

/**
 * The watermark of a table in event order stays behind its latest record until the next, which may be months away. So
 * where later steps do not wait for that watermark, records are applied ahead of it: when the table's input goes idle,
 * and if only bootstrap sources feed it, when the bootstrap ends and then once the clock is `disorder` past their time.
 *
 * The watermark does not move for this, so it makes no record late for another key. Until the watermark gets there,
 * each key remembers the time of what was applied early, so that an older record cannot take a newer one's place.
 */
export class EarlyRelease {
  readonly schedule: Schedule;
  /** How long a record waits by the wall clock. It is set only if all the table's sources are bootstrap sources. */
  private readonly delayMs: number | undefined;
  private readonly isOrderKept: boolean;
  private readonly early: StateTable;
  private readonly setInternalTimer: SetInternalTimer;
  private readonly output = { blocked: false, hash: 0 };
  /** The latest time of any buffered record. Releases stop there, so that the wall clock expires no rows. */
  private latest = -Infinity;

  /** `waiting` is the schedule on which the records wait. */
  constructor(
    private readonly step: TableStep,
    private readonly context: OperatorContext,
    private readonly waiting: Schedule,
  ) {
    const origins = timeOriginsOf(step);
    const disorders = origins.filter(isBootstrap).map(({ time }) => time?.disorderMs ?? 0);
    this.delayMs = disorders.length < origins.length ? undefined : Math.max(0, ...disorders.filter(Number.isFinite));
    this.isOrderKept = step.merge.kind === 'patch' || (step.merge.kind === 'latest' && !step.merge.sequence);
    this.schedule = new Schedule('early', context.state);
    this.early = context.state.declareTable('#early', 2, 'index');
    this.setInternalTimer = this.schedule.register(this.early, INTERNAL_TIMER, (key, row, at) => {
      const writtenAt = this.early.column(row, WRITTEN_AT);
      if (writtenAt > at) this.setInternalTimer(key, row, writtenAt);
      else this.early.delete(row);
    });
  }

  /** The wall time of the next release, or NaN. */
  get wallDueAt(): number {
    const { dueAt } = this.waiting;
    return this.delayMs !== undefined && dueAt <= this.latest ? dueAt + this.delayMs : Number.NaN;
  }

  restored(order: EventOrder): void {
    this.schedule.restored();
    if (this.delayMs !== undefined || mayIdle(this.step)) this.latest = order.latestWaiting();
  }

  /** Checks the current record before it is buffered. Returns false if it has rejected the record as late. */
  admits(record: unknown, key: Key): boolean {
    const { cursor, reject } = this.context;
    const row = this.early.find(key);
    const writtenAt = row < 0 ? -Infinity : this.early.column(row, WRITTEN_AT);
    this.latest = Math.max(this.latest, cursor.time);
    if (!(cursor.time < writtenAt) || this.step.merge.kind === 'patch') return true;
    const message =
      `It came too late: its time is ${showTime(cursor.time)}, and its row already has a record of ` +
      `${showTime(writtenAt)}, which takes its place.`;
    reject({ step: this.step.id, reason: 'late', message, record });
    return false;
  }

  /** Returns what to apply of a record that is being released. A patch loses the fields that have a later value. */
  toApply(record: unknown, key: Key): unknown {
    const { early } = this;
    const { time, inputWatermark } = this.context.cursor;
    const found = this.isOrderKept ? early.find(key) : -1;
    if (!this.isOrderKept || (found < 0 && time <= inputWatermark)) return record;
    const row = found < 0 ? early.create(key) : found;
    if (found < 0) early.setColumn(row, INTERNAL_TIMER, Number.NaN);
    early.setColumn(row, WRITTEN_AT, found < 0 ? time : Math.max(time, early.column(row, WRITTEN_AT)));
    early.changed(row);
    this.setInternalTimer(key, row, time);
    return this.step.merge.kind === 'patch' ? this.newestOf(record as object, row) : record;
  }

  /** Returns false if it has not finished, and must be called again. */
  endBootstrap(): boolean {
    return this.releaseThrough(this.context.wall.now);
  }

  beforeIdle(): boolean {
    return this.waiting.run(this.latest, this.context.cursor);
  }

  fireWall(now: number): boolean {
    return this.releaseThrough(now - this.delayMs!);
  }

  /** Removes some of the entries that the watermark has passed, and reports whether there were any. */
  trim(): boolean {
    const { watermark } = this.context.cursor;
    if (!(watermark >= this.schedule.dueAt)) return false;
    this.schedule.run(watermark, this.output);
    return true;
  }

  private newestOf(patch: object, row: number): object {
    const { time } = this.context.cursor;
    const times = new Map(this.early.objectOf(row) as FieldTimes | undefined);
    const fields = Object.entries(patch).filter(([field]) => !(times.get(field)! > time));
    for (const [field, value] of fields) if (value !== null && value !== undefined) times.set(field, time);
    this.early.setObject(row, times);
    return Object.fromEntries(fields);
  }

  private releaseThrough(time: number): boolean {
    const { cursor } = this.context;
    return this.delayMs === undefined || this.waiting.run(Math.min(time, this.latest), cursor);
  }
}
