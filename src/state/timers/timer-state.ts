import { MAX_TIME_MS } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { type Key, KeyExtender, type Scalar } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import type { Schedule, SetInternalTimer } from './schedule.js';

/** The current key's timers, one for each tag. Tagging a timer with its own time gives Flink's timers. */
export interface Timer<Tag> {
  /** Sets the tag's timer, or moves it. */
  set(at: number, tag: Tag): void;
  has(tag: Tag): boolean;
  clear(tag: Tag): void;
}

export const DUE_AT = 0;
const INTERNAL_TIMER = 1;

interface TimerOptions {
  readonly schedule: Schedule;
  /** Runs the work that must precede the key's timers at that time. That work may still move or clear them. */
  readonly beforeFiring: (timerKey: Key, at: number) => void;
  /** `timerKey` is the key and then the tag, if there is one. The timer is already gone. */
  readonly fire: (timerKey: Key, at: number) => void;
  /** Whether a timer that is set now would keep a job that has ended from finishing. */
  readonly isTooLate: () => boolean;
}

export class KeyedTimers implements Timer<Scalar | undefined> {
  readonly table: StateTable;
  private readonly setInternalTimer: SetInternalTimer;
  private readonly timerKeys = new KeyExtender();

  constructor(
    state: PartitionState,
    name: string,
    private readonly key: Key,
    private readonly options: TimerOptions,
  ) {
    this.table = state.declareTable(name, 2, 'timers');
    this.setInternalTimer = options.schedule.register(this.table, INTERNAL_TIMER, (timerKey, _row, now) =>
      this.onInternalTimer(timerKey, now),
    );
  }

  set(at: number, tag: Scalar | undefined): void {
    checkTimerTime(at);
    if (this.options.isTooLate()) return;
    const { table } = this;
    const key = this.keyOf(tag);
    let row = table.find(key);
    if (row < 0) {
      row = table.create(key);
      table.setColumn(row, INTERNAL_TIMER, Number.NaN);
    }
    table.setColumn(row, DUE_AT, at);
    table.changed(row);
    this.setInternalTimer(key, row, at);
  }

  has(tag: Scalar | undefined): boolean {
    return this.table.find(this.keyOf(tag)) >= 0;
  }

  clear(tag: Scalar | undefined): void {
    const row = this.table.find(this.keyOf(tag));
    if (row >= 0) this.table.delete(row);
  }

  private onInternalTimer(timerKey: Key, now: number): void {
    const { table, options } = this;
    options.beforeFiring(timerKey, now);
    const row = table.find(timerKey);
    if (row < 0) return;
    const dueAt = table.column(row, DUE_AT);
    if (dueAt > now) {
      this.setInternalTimer(timerKey, row, dueAt);
    } else {
      table.delete(row);
      options.fire(timerKey, dueAt);
    }
  }

  private keyOf(tag: Scalar | undefined): Key {
    return tag === undefined ? this.key : this.timerKeys.of(this.key, tag);
  }
}

export function checkTimerTime(at: unknown): void {
  if (typeof at === 'number' && Math.abs(at) <= MAX_TIME_MS) return;
  const hint = Number.isNaN(at) ? ' Without event time, `context.time` is NaN.' : '';
  throw new MillraceError(`A timer was set for ${show(at)}. Give it a time in milliseconds since 1970.${hint}`);
}
