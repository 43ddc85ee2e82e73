import type { Key } from '../../data/stored/key.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import type { Upgrade } from '../../state/cache/restoration.js';
import { ChunkedLists } from '../../state/collections/chunked-lists.js';
import { Schedule } from '../../state/timers/schedule.js';
import type { RowPast } from './step.js';

/** Stands for a reader in event order, and returns the time up to which it has handled all its records. */
export type HistoryReader = () => number;

/**
 * Keeps the earlier versions of rows for lookups in event order, which may lag far behind the table. A change is kept,
 * stamped with its time, until all readers on this worker have passed it. The readers are downstream of the table, so
 * at a barrier they are at least as far on as the table knew them to be.
 */
export class History {
  readonly readers: HistoryReader[] = [];
  readonly schedule: Schedule;
  private readonly changes: ChunkedLists;
  private readonly output = { blocked: false, hash: 0 };

  /** `forgotten` is called when the last change of a key has been removed. */
  constructor(state: PartitionState, forgotten: (key: Key) => void) {
    this.schedule = new Schedule('history', state);
    this.changes = new ChunkedLists(state, '#history');
    this.changes.expireOn(this.schedule, (key) => {
      const { passed } = this;
      this.changes.removeOldest(key, this.standingAt(key, passed).made);
      // This removes nothing more, but sets the list's next internal timer.
      this.changes.removeThrough(key, passed);
      if (!this.has(key)) forgotten(key);
    });
  }

  /** Makes the restore pass the old rows through `upgrade`. */
  convert(state: PartitionState, upgrade: Upgrade): void {
    this.changes.convert(state, (before) => (before === undefined ? before : upgrade(before)));
  }

  has(key: Key): boolean {
    return this.changes.size(key) > 0;
  }

  /** Records a change. If all readers have passed its time, or it has none, the key's history is cleared instead. */
  note(key: Key, time: number, before: unknown): void {
    if (time > this.passed) this.changes.push(key, time, before);
    else this.changes.clear(key);
  }

  /** Returns the row after the last change at or before `time`, which is `current` if no change followed that one. */
  rowAt(key: Key, time: number, current: unknown): unknown {
    const { next } = this.standingAt(key, time);
    return next === undefined ? current : next.before;
  }

  changesOf(key: Key): RowPast['changes'] {
    const changes: [number, unknown][] = [];
    for (const chunk of this.changes.chunksOf(key)) {
      for (let i = 0; i < chunk.length; i += 2) changes.push([chunk[i] as number, chunk[i + 1]]);
    }
    return changes;
  }

  /** Drops some of the changes that all readers have passed, and reports whether there were any. */
  trim(): boolean {
    const { passed, schedule } = this;
    if (!(passed >= schedule.dueAt)) return false;
    schedule.run(passed, this.output);
    return true;
  }

  private get passed(): number {
    let lowest = Infinity;
    for (const reader of this.readers) lowest = Math.min(lowest, reader());
    return lowest;
  }

  /** Returns how many of the key's changes are visible at `time`, and the next one. Their times need not rise. */
  private standingAt(key: Key, time: number): { made: number; next: { before: unknown } | undefined } {
    let made = 0;
    let count = 0;
    let next: { before: unknown } | undefined;
    const beyond = time + this.changes.disorderOf(key);
    this.changes.scan(key, -Infinity, Infinity, (item) => {
      count++;
      if (item.stamp <= time) made = count;
      next = made === count ? undefined : (next ?? { before: item.value() });
      item.isStopped = item.stamp > beyond;
    });
    return { made, next };
  }
}
