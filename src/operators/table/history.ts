import type { Key } from '../../data/stored/key.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import type { Upgrade } from '../../state/cache/restoration.js';
import { ChunkedLists } from '../../state/collections/chunked-lists.js';
import { Schedule } from '../../state/timers/schedule.js';
import type { RowPast } from './step.js';

/** A lookup in event order: it gives a time up to which it has handled all its records. */
export type HistoryReader = () => number;

/**
 * What rows were before their latest changes, for lookups in event order, which the table may be far ahead of. A change
 * is kept, stamped with its time, until those on this worker have passed it. They come after the table, so a barrier
 * finds them at least as far on as the table knew them to be.
 */
export class History {
  readonly readers: HistoryReader[] = [];
  readonly schedule: Schedule;
  private readonly changes: ChunkedLists;
  private readonly output = { blocked: false, hash: 0 };

  /** `forgotten` is told when the last change of a key has gone. */
  constructor(state: PartitionState, forgotten: (key: Key) => void) {
    this.schedule = new Schedule('history', state);
    this.changes = new ChunkedLists(state, '#history');
    this.changes.expireOn(this.schedule, (key) => {
      const { passed } = this;
      this.changes.removeOldest(key, this.standingAt(key, passed).made);
      // It removes nothing more, but asks for the next reminder.
      this.changes.removeThrough(key, passed);
      if (!this.has(key)) forgotten(key);
    });
  }

  /** Has the restart pass the old rows through `upgrade`. */
  convert(state: PartitionState, upgrade: Upgrade): void {
    this.changes.convert(state, (before) => (before === undefined ? before : upgrade(before)));
  }

  has(key: Key): boolean {
    return this.changes.size(key) > 0;
  }

  /** A change that every later lookup is to see, as one without a time is, makes those before it needless too. */
  note(key: Key, time: number, before: unknown): void {
    if (time > this.passed) this.changes.push(key, time, before);
    else this.changes.clear(key);
  }

  /** The row after the last change that was made at or before `time`. If that is the very last, it is `current`. */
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

  /** Drops some of what has been passed, and reports whether there was any. */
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

  /** How many of the key's changes are to be seen at `time`, and the one after them. Their times need not rise. */
  private standingAt(key: Key, time: number): { made: number; next: { before: unknown } | undefined } {
    let made = 0;
    let next: { before: unknown } | undefined;
    let count = 0;
    for (const chunk of this.changes.chunksThrough(key, time)) {
      for (let i = 0; i < chunk.length; i += 2) {
        count++;
        if ((chunk[i] as number) <= time) made = count;
        next = made === count ? undefined : (next ?? { before: chunk[i + 1] });
      }
    }
    return { made, next };
  }
}
