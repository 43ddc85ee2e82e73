/**
 * Removes expired and cleared state in the background. Readers already take such state for gone, so no result depends on
 * when it leaves, and a record pays nothing for it: there is no timer for each key, only a walk of the table now and then.
 */
import { Key } from '../../data/stored/key.js';
import { PAGE_END, rowsWhere } from '../cache/ordered-scan.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import type { Deadlines, TimerHandler } from './schedule.js';

/** A table is walked once in this share of its TTL, so a row is looked at a few times for each write to it. */
const TTL_SHARE = 1 / 4;
/** A table without a TTL is walked once it has had this many writes for each entry. */
const WRITTEN_SHARE = 1 / 2;
/** A table with fewer entries is walked that much more often. */
const SMALL_ENTRIES = 1024;
/** A slice looks at several times as many rows as the records of one step can write, so cleaning keeps up. */
const SLICE_PAGES = 3;
const CHECKED_ROWS = 64;

/** Something that may need a walk. */
export interface Chore {
  /** The time of the cleaner's clock from which a walk is worth its cost, or Infinity. */
  readonly dueAt: number;
  /** The time from which a walk may find anything, if that can be before `dueAt`. */
  readonly earliest?: number;
  /** Yields for each row that it has dealt with, and `PAGE_END` after each page of work. */
  walk(passed: number): IterableIterator<number>;
}

/** The chores of one clock. It does one at a time. */
export class Cleaner {
  private readonly chores: Chore[] = [];
  private walk: Iterator<number> | undefined = undefined;

  constructor(private readonly state: PartitionState) {}

  get dueAt(): number {
    return this.chores.reduce((earliest, { dueAt }) => Math.min(earliest, dueAt), Infinity);
  }

  add(chore: Chore): void {
    this.chores.push(chore);
  }

  /**
   * Deadlines that are looked at up to a part of `ttlMs` late. Without a TTL, that is once the table has had enough writes
   * to pay for a walk, or about half of its deadlines have passed. Their handlers get the time that has passed.
   */
  deadlinesOf(ttlMs?: number): Deadlines {
    return {
      register: (table, column, handle) => {
        const chore = new Expiring(table, column, ttlMs, handle);
        this.add(chore);
        return (_key, row, dueAt) => {
          chore.writes++;
          if (table.column(row, column) <= dueAt) return;
          table.setColumn(row, column, dueAt);
          table.changed(row);
          if (dueAt < chore.earliest) chore.earliest = dueAt;
        };
      },
    };
  }

  cleanAll(passed: number): void {
    this.walk = undefined;
    for (const chore of this.chores) for (const _ of chore.walk(passed));
  }

  /**
   * Does a slice of work, and reports whether there was any. Nobody will see state as of a time before `passed`. If it
   * `isUrgent`, no walk waits until it is worth its cost.
   */
  step(passed: number, isUrgent: boolean = false): boolean {
    const { chores } = this;
    for (let i = 0; i < chores.length && this.walk === undefined; i++) {
      const { dueAt, earliest = dueAt } = chores[i]!;
      if ((isUrgent ? earliest : dueAt) > passed) continue;
      this.walk = chores[i]!.walk(passed);
      chores.push(...chores.splice(i, 1));
    }
    if (this.walk === undefined) return false;
    for (let pages = 0, rows = 1; pages < SLICE_PAGES && (rows % CHECKED_ROWS > 0 || !this.state.isFull); rows++) {
      const { done, value } = this.walk.next();
      if (value === PAGE_END) pages++;
      if (!done) continue;
      this.walk = undefined;
      break;
    }
    return true;
  }
}

/** A table whose rows have their next deadline in a column. */
class Expiring implements Chore {
  /** No deadline is before this. A restart does not know them. */
  earliest = -Number.MAX_VALUE;
  /** How often a deadline has been set since the last walk. */
  writes = 0;
  /** The mean of the deadlines that the last walk left. */
  private usual = -Infinity;
  private walkedAt = -Infinity;

  constructor(
    private readonly table: StateTable,
    private readonly column: number,
    private readonly ttlMs: number | undefined,
    private readonly handle: TimerHandler,
  ) {}

  get dueAt(): number {
    if (this.ttlMs === undefined)
      return this.writes >= this.table.entries * WRITTEN_SHARE ? this.earliest : Math.max(this.earliest, this.usual);
    const share = TTL_SHARE * Math.min(Math.max(this.table.entries - 1, 0) / SMALL_ENTRIES, 1);
    return Math.max(this.earliest, this.walkedAt + this.ttlMs * share);
  }

  *walk(passed: number): Generator<number> {
    const { table, column } = this;
    const [view, key] = [new Key(), new Key()];
    this.walkedAt = passed;
    this.earliest = Infinity;
    let [left, leftMs] = [0, 0];
    const note = (dueAt: number): void => {
      if (!(dueAt > passed)) return;
      if (dueAt < this.earliest) this.earliest = dueAt;
      left++;
      leftMs += dueAt - passed;
    };
    const isDue = (dueAt: number): boolean => {
      note(dueAt);
      // A row without a deadline, which version 2 of the segments may have, gets one from its handler.
      return !(dueAt > passed);
    };
    for (const row of rowsWhere(table, column, isDue)) {
      if (row !== PAGE_END) {
        table.setColumn(row, column, Number.NaN);
        table.changed(row);
        this.handle(key.copyOf(table.rows.keyOf(row, view)), row, passed);
        if (table.holdsValue(row)) note(table.column(row, column));
      }
      yield row;
    }
    this.writes = 0;
    this.usual = passed + leftMs / Math.max(left, 1);
  }
}
