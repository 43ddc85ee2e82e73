import { copyChanges } from '../../data/rows/copy.js';
import {
  copyLeadingFields,
  decodeKey,
  Key,
  KeyExtender,
  KeyReader,
  type Keys,
  type Scalar,
} from '../../data/stored/key.js';
import { PAGE_END, rowsWhere } from '../cache/ordered-scan.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateMigration } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import type { Chore } from '../timers/cleaner.js';
import { conversionOf, EXPIRY_COLUMNS, Expiry, type Ttl } from '../timers/expiry.js';
import { MapOrder } from './map-order.js';
import { lend } from './value-state.js';

/** An entry's first column holds the number of the link that has its name. */
export const LINK = 0;
// These are the columns of a map that has been cleared: the first and the last of its links that are yet to be removed.
const CLEARED_FROM = 0;
export const CLEARED_THROUGH = 1;
/** Removing this many entries counts as a page of cleaning. */
const PAGE_ENTRIES = 2048;
/** An iteration removes up to this many expired entries before each live one, so the next need not pass them. */
const PASSED_ENTRIES = 256;

/**
 * The maps that have outgrown one row. Each entry has its own row. Clearing a map only cuts its links from its order,
 * which hides their entries, and cleaning removes both later.
 */
export class LargeMaps implements Chore {
  /** A restart does not know whether any cleared map is left. */
  dueAt = -Infinity;
  private readonly entries: StateTable;
  private readonly cleared: StateTable;
  private readonly order: MapOrder;
  private readonly expiry: Expiry | undefined;
  private readonly entryKeys = new KeyExtender();
  private readonly key: Key;
  private readonly fields: number;
  private readonly owner: Key;
  /** The lowest link of the current key's map. Entries with lower ones have been cleared. */
  private firstLink = Infinity;

  constructor(state: PartitionState, name: string, keys: Keys, ttl: Ttl | undefined) {
    this.key = keys.key;
    this.fields = keys.fields.length;
    this.owner = new KeyReader(keys.fields).key;
    this.entries = state.declareTable(name, ttl === undefined ? 1 : 1 + EXPIRY_COLUMNS);
    this.order = new MapOrder(state, name);
    this.cleared = state.declareTable(`#cleared of ${name}`, 2, 'index');
    this.expiry = ttl && new Expiry(this.entries, ttl, (entryKey, row) => this.expire(entryKey, row));
  }

  /** An entry that has expired is marked by the sign of its link, and removed once its link has been restored too. */
  convert(state: PartitionState, change: StateMigration): void {
    const { entries } = this;
    const mark = (row: number): void => entries.setColumn(row, LINK, -entries.column(row, LINK));
    const conversion = conversionOf(change, this.expiry, mark, (row, upgrade) =>
      entries.setObject(row, upgrade(entries.objectOf(row))),
    );
    const removeMarked = function* (this: LargeMaps): Generator<void> {
      for (const row of rowsWhere(entries, LINK, (link) => link < 0)) {
        if (row === PAGE_END) continue;
        mark(row);
        yield this.expire(entries.rows.keyOf(row, new Key()), row);
      }
    };
    state.convert(entries.slot, { ...conversion, finish: removeMarked.bind(this) });
  }

  /** The key has changed. */
  reset(): void {
    this.order.reset();
  }

  /** Whether the current key has a large map. Ask this before any other use for a key. */
  isInUse(): boolean {
    this.firstLink = this.order.first(this.key);
    return this.firstLink < Infinity;
  }

  get(name: Scalar): unknown {
    const row = this.liveRow(name);
    return row < 0 ? undefined : lend(this.entries, row);
  }

  has(name: Scalar): boolean {
    return this.liveRow(name) >= 0;
  }

  set(name: Scalar, value: unknown, writtenAt?: number): void {
    const { entries, key } = this;
    const entryKey = this.entryKeys.of(key, name);
    const found = entries.find(entryKey);
    const row = found < 0 ? entries.create(entryKey) : found;
    try {
      entries.setObject(row, value, copyChanges);
    } catch (error) {
      // User code may catch a refusal and carry on.
      if (found < 0) entries.delete(row);
      throw error;
    }
    const isListed = found >= 0 && entries.column(row, LINK) >= this.firstLink;
    const isNew = !isListed || this.expiry?.hasExpiredAt(row) === true;
    if (isNew) {
      if (isListed) this.order.remove(key, entries.column(row, LINK), name);
      entries.setColumn(row, LINK, this.order.append(key, name));
      this.firstLink = Math.min(this.firstLink, entries.column(row, LINK));
    }
    entries.changed(row);
    this.expiry?.written(entryKey, row, isNew, writtenAt);
  }

  delete(name: Scalar): void {
    const row = this.entries.find(this.entryKeys.of(this.key, name));
    if (row >= 0) this.remove(this.key, name, row);
  }

  clear(): void {
    const { cleared, key } = this;
    const found = cleared.find(key);
    const row = found < 0 ? cleared.create(key) : found;
    if (found < 0) cleared.setColumn(row, CLEARED_FROM, this.firstLink);
    cleared.setColumn(row, CLEARED_THROUGH, this.order.cut(key));
    cleared.changed(row);
    this.firstLink = Infinity;
    this.dueAt = -Infinity;
  }

  /** Yields the entries that exist at the start and are not removed meanwhile. */
  *[Symbol.iterator](): Generator<[Scalar, unknown]> {
    const passed: Scalar[] = [];
    for (const [link, name] of this.order.walk(this.key)) {
      const entry = this.entries.peek(this.entryKeys.of(this.key, name));
      if (entry?.column(LINK) !== link) continue;
      if (this.expiry?.hasExpired(entry)) {
        if (passed.length < PASSED_ENTRIES && this.expiry.hasPassed(entry)) passed.push(name);
        continue;
      }
      // This live entry stays, so the map does not become empty.
      while (passed.length > 0) this.delete(passed.pop()!);
      if (this.expiry?.refreshesOnRead) this.liveRow(name);
      yield [name, entry.isLive ? this.get(name) : entry.object];
    }
  }

  /** Removes what has been cleared. */
  *walk(): Generator<number> {
    const { cleared } = this;
    const key = new Key();
    this.dueAt = Infinity;
    let removed = 0;
    for (const found of rowsWhere(cleared, CLEARED_FROM, () => true)) {
      if (found === PAGE_END) continue;
      key.copyOf(cleared.rows.keyOf(found, new Key()));
      for (let row = found; row >= 0; row = cleared.find(key)) {
        removed += 1 + this.removeLink(key, row);
        yield removed < PAGE_ENTRIES ? row : PAGE_END;
        removed %= PAGE_ENTRIES;
      }
    }
  }

  /** Removes the next link of a cleared map, with its entries, and returns their number. */
  private removeLink(key: Key, row: number): number {
    const { cleared, entries, order } = this;
    const link = cleared.column(row, CLEARED_FROM);
    const isEmpty = order.first(key) === Infinity;
    const names = order.take(key, link);
    for (const name of names) {
      const entryKey = this.entryKeys.of(key, name);
      // Only a map that has been filled again may have the name in a newer link.
      if (isEmpty || entries.peek(entryKey)?.column(LINK) === link) entries.erase(entryKey);
    }
    cleared.setColumn(row, CLEARED_FROM, link + 1);
    cleared.changed(row);
    if (link < cleared.column(row, CLEARED_THROUGH)) return names.length;
    cleared.delete(row);
    if (isEmpty) order.forget(key);
    return names.length;
  }

  private liveRow(name: Scalar): number {
    const { entries } = this;
    const entryKey = this.entryKeys.of(this.key, name);
    const row = entries.find(entryKey);
    return row >= 0 && entries.column(row, LINK) >= this.firstLink && this.expiry?.read(entryKey, row) !== false
      ? row
      : -1;
  }

  private expire(entryKey: Key, row: number): void {
    const name = decodeKey(entryKey, [])[this.fields]!;
    this.remove(copyLeadingFields(entryKey, this.fields, this.owner), name, row);
  }

  private remove(key: Key, name: Scalar, row: number): void {
    const { entries, order } = this;
    const link = entries.column(row, LINK);
    entries.delete(row);
    if (link >= order.first(key) && order.remove(key, link, name) && this.cleared.find(key) < 0) order.forget(key);
  }
}
