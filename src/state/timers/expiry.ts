import type { Key } from '../../data/stored/key.js';
import type { Peeked } from '../cache/peeked.js';
import type { Conversion, StateMigration, Upgrade } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import type { Cleaner } from './cleaner.js';
import type { Deadlines, Schedule } from './schedule.js';

/** The event-time clock or the wall clock, as state sees it. */
export interface StateClock {
  /** The time of the callback that is running. */
  readonly now: number;
  /** The time from which a write's TTL runs. It equals `now`, but is finite even before the first watermark. */
  readonly writeTime: number;
  /** Whether the input has ended. Timers then still fire, but the final watermark expires no state. */
  readonly isEnding: boolean;
  /** No callback will see state as of an earlier time than this. */
  readonly passed: number;
  readonly schedule: Schedule;
  readonly cleaner: Cleaner;
}

export interface Ttl {
  readonly ttlMs: number;
  readonly refreshesOnRead: boolean;
  readonly clock: StateClock;
  readonly deadlines: Deadlines;
}

/** The columns that a table with a TTL has after its own. */
export const EXPIRY_COLUMNS = 2;

/**
 * Builds the conversion for a table with one column of its own. A newly added TTL runs from the restart. A row that
 * has expired under an earlier TTL goes to `expired`.
 */
export function conversionOf(
  { upgrade, ttl }: StateMigration,
  expiry: Expiry | undefined,
  expired: (row: number) => void,
  upgradeRow: (row: number, upgrade: Upgrade) => void,
): Conversion {
  return {
    width: ttl && (ttl.before ? 1 + EXPIRY_COLUMNS : 1),
    adjust(_table, row, key, storedColumn) {
      if (ttl !== undefined) expiry?.written(key, row, true);
      if (ttl?.before !== undefined && storedColumn(1) <= ttl.before.passed) expired(row);
      else if (upgrade !== undefined) upgradeRow(row, upgrade);
    },
  };
}

/**
 * The TTL of one table's rows. An expired row is hidden at once, but removed only once its clock has passed
 * it: a record may be ahead of the watermark, and a timer before it must still see the row.
 */
export class Expiry {
  private readonly setInternalTimer: (key: Key, row: number, dueAt: number) => void;
  private readonly column: number;

  constructor(
    private readonly table: StateTable,
    private readonly ttl: Ttl,
    remove: (key: Key, row: number) => void,
  ) {
    this.column = table.rows.width - EXPIRY_COLUMNS;
    this.setInternalTimer = ttl.deadlines.register(table, this.column + 1, (key, row, dueAt) => {
      const expiresAt = table.column(row, this.column);
      if (expiresAt <= dueAt) remove(key, row);
      else this.setInternalTimer(key, row, expiresAt);
    });
  }

  get refreshesOnRead(): boolean {
    return this.ttl.refreshesOnRead;
  }

  expiresAt(entry: Peeked): number {
    return entry.column(this.column);
  }

  writtenAt(entry: Peeked): number {
    return this.expiresAt(entry) - this.ttl.ttlMs;
  }

  hasExpired(entry: Peeked): boolean {
    return this.expiresAt(entry) <= this.ttl.clock.now;
  }

  /** Whether no callback will see the entry again, so that it may be removed. */
  hasPassed(entry: Peeked): boolean {
    return this.expiresAt(entry) <= this.ttl.clock.passed;
  }

  hasExpiredAt(row: number): boolean {
    return this.table.column(row, this.column) <= this.ttl.clock.now;
  }

  /** Returns whether the row is still live, and restarts its TTL if reads refresh it. */
  read(key: Key, row: number): boolean {
    if (this.hasExpiredAt(row)) return false;
    if (this.ttl.refreshesOnRead) this.written(key, row, false);
    return true;
  }

  renewInternalTimer(key: Key, row: number): void {
    this.setInternalTimer(key, row, this.table.column(row, this.column));
  }

  /** Restarts the row's TTL. An out-of-order write never brings the expiry forward. */
  written(key: Key, row: number, isNew: boolean, at?: number): void {
    const { table, column, ttl } = this;
    const expiresAt = Math.max((at ?? ttl.clock.writeTime) + ttl.ttlMs, isNew ? -Infinity : table.column(row, column));
    if (isNew) table.setColumn(row, column + 1, Number.NaN);
    table.setColumn(row, column, expiresAt);
    table.changed(row);
    this.setInternalTimer(key, row, expiresAt);
  }
}
