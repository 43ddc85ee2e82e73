import { invariant, placed, show } from '../../base/errors.js';
import type { RowWriter } from '../../data/rows/row-writer.js';
import { decodeKey, Key } from '../../data/stored/key.js';
import { BATCH_RECORDS } from '../../mailbox/batch.js';
import { noteDiscarded, returnableWords } from '../memory/arrays.js';
import type { PagePool } from '../memory/page-pool.js';
import { KeyTable } from '../rows/key-table.js';
import type { ListCursor } from '../rows/list-cursor.js';
import type { ObjectFormat } from '../rows/object-format.js';
import { RowObjects } from '../rows/row-objects.js';
import { RowSet } from '../rows/row-set.js';
import type { StoredTable } from '../spill/stored-table.js';
import { DELETED_VALUE, entryKey, entryValue, type RunWriter } from '../stored/runs.js';
import type { TableId } from '../stores/partition-store.js';
import { EvictionHand } from './eviction-hand.js';
import { Peeked } from './peeked.js';
import type { Residency } from './residency.js';
import { CLEARED_BY_CHANGE, moveTo, NEW, residencyOf, STORED, UNSTORED } from './residency.js';

/** The row is a tombstone. It stays until both the log and the store have the deletion. */
const DELETED = 1;
/** The row has been used again since it came, or since the eviction hand last passed it. */
const RECENT = 2;
const HAS_OBJECT = 32;

const EMPTY_TABLE_BYTES = 1500;
/** What a row takes in the list of its objects' places, and in those of the eviction hand. */
const LISTED_BYTES = 8;
/** Eviction and capture prefetch this many rows at a time. */
const WARMED_ROWS = 32;
/** Passing a row counts as this much of a write-back's work, so that a slice ends though it finds nothing to write. */
const PASSED_BYTES = 4;

const scratchKey = new Key();
const warmedRows = new Int32Array(BATCH_RECORDS);

/** The resources and counters that the tables of one partition share. */
export interface TableHome {
  /** Changes on their way into the next checkpoint to be sealed. */
  readonly log: RunWriter;
  readonly pages: PagePool;
  /** The total memory of all the tables. Each table keeps its own part up to date. */
  cachedBytes: number;
  /** Every change to a table sets this. */
  isChanged: boolean;
  /** These count key lookups and cache misses, for metrics. */
  lookups: number;
  misses: number;
}

/**
 * The write-back cache of one table. A row is numeric columns and, optionally, one object.
 *
 * Every change reaches the log once per checkpoint: lazily after the barrier, or when its row is evicted. Row numbers
 * hold only while an actor handles one record.
 */
export class StateTable implements TableId {
  /** An upper bound on this table's entries in the log. */
  loggedEntries = 0;
  /** How many keys have a value, cached or not. It is an estimate, as `erase` assumes that its key existed. */
  entries = 0;
  sizeBytes = 0;
  /** This is called for each row that is about to be deleted. It may change only other tables. */
  beforeDelete: ((row: number) => void) | undefined = undefined;
  /** Its part of the store, once it has been given any row. */
  stored: StoredTable | undefined = undefined;
  /** Whether the store may have rows that the cache lacks, so that a miss must ask it. */
  spilled = false;
  readonly hand: EvictionHand = new EvictionHand();

  private pins = 0;
  private readonly objects: RowObjects;
  /** Rows changed since the last barrier. */
  private dirty = new RowSet();
  /** Rows changed before the last barrier, and not yet in the log. */
  private uncaptured = new RowSet();
  /** No uncaptured row is below this one. It is -1 when every row has been captured. */
  private captureFrom = -1;

  constructor(
    readonly slot: number,
    readonly namespace: number,
    public rows: KeyTable,
    private readonly home: TableHome,
    readonly format: ObjectFormat,
  ) {
    this.objects = new RowObjects(format, home.pages);
    this.account();
  }

  get reachedStore(): boolean {
    return this.stored !== undefined;
  }

  /** While a table is being scanned, no row may leave the cache or move. */
  get isPinned(): boolean {
    return this.pins > 0;
  }

  pin(): void {
    this.pins++;
  }

  unpin(): void {
    invariant(--this.pins >= 0, 'only a pinned table is unpinned');
  }

  /** Returns the row that holds the key's value, or -1. */
  find(key: Key): number {
    this.home.lookups++;
    const row = this.rows.find(key);
    if (row < 0) return this.spilled ? this.fetch(key) : -1;
    const isDeleted = (this.rows.flagsOf(row) & DELETED) !== 0;
    // The caller may change the row or its object, so the checkpoint must have it first.
    if (this.captureFrom >= 0 && this.uncaptured.delete(row)) this.log(row);
    if (isDeleted) return -1;
    this.rows.changeFlags(row, 0, RECENT);
    return row;
  }

  /** Prefetches the rows of a batch's hashes, and their objects, into the CPU cache. The store prepares for the misses. */
  warm(hashes: Int32Array, count: number): void {
    const { rows } = this;
    if (!rows.needsWarming && !this.spilled) return;
    rows.warm(hashes, count, warmedRows);
    if (this.spilled) {
      this.stored!.warm(hashes, count, warmedRows);
      rows.warmFree(warmedRows, count);
    }
    rows.warmed ^= this.objects.warm(warmedRows, count);
  }

  /** Creates a row for a key that `find` has just missed. The caller sets its columns and calls `changed`. */
  create(key: Key): number {
    this.entries++;
    const deleted = this.rows.find(key);
    if (deleted >= 0) return deleted;
    const row = this.rows.insert(key);
    this.account();
    return row;
  }

  /** The caller sets all the columns and the object, and calls `changed`. */
  findOrCreate(key: Key): number {
    const row = this.find(key);
    return row < 0 ? this.create(key) : row;
  }

  /** Reads a key's entry without caching it, so that one call can walk more state than the cache holds. */
  peek(key: Key): Peeked | undefined {
    const row = this.rows.find(key);
    if (row >= 0) return this.holdsValue(row) ? this.peekAt(row) : undefined;
    const at = this.spilled ? this.stored!.find(key) : -1;
    return at < 0 ? undefined : Peeked.of(this.stored!.block, at, this.rows.width);
  }

  peekAt(row: number): Peeked {
    const object = this.hasObject(row) ? this.objects.get(row) : undefined;
    return new Peeked(this.rows.numbers, this.rows.columnsOf(row), object, this.isLive(row));
  }

  /** Deletes a key without reading it from the store, unless `beforeDelete` must see it. */
  erase(key: Key): void {
    const isBlind = this.beforeDelete === undefined && this.rows.find(key) < 0;
    if (isBlind && !this.spilled) return;
    const row = isBlind ? this.create(key) : this.find(key);
    if (isBlind) {
      this.entries--;
      moveTo(this.rows, row, UNSTORED);
    }
    if (row >= 0) this.delete(row);
  }

  column(row: number, column: number): number {
    return this.rows.numbers[this.rows.columnsOf(row) + column]!;
  }

  setColumn(row: number, column: number, value: number): void {
    this.rows.numbers[this.rows.columnsOf(row) + column] = value;
  }

  changed(row: number): void {
    this.rows.changeFlags(row, DELETED | CLEARED_BY_CHANGE, 0);
    this.dirty.add(row);
    this.home.isChanged = true;
  }

  delete(row: number): void {
    this.beforeDelete?.(row);
    this.entries--;
    this.home.isChanged = true;
    if (residencyOf(this.rows, row) === NEW) {
      this.dirty.delete(row);
      this.remove(row);
      return;
    }
    this.clearObject(row);
    this.rows.changeFlags(row, CLEARED_BY_CHANGE | RECENT, DELETED);
    this.dirty.add(row);
  }

  /** Deletes the rows from `from` up to `to`. The table must be pinned. */
  deleteRows(from: number, to: number): void {
    invariant(this.isPinned, 'row numbers hold only while a table is pinned');
    for (let row = from; row < to; row++) if (this.holdsValue(row)) this.delete(this.edit(row));
  }

  /** Call this before changing a row that did not come from `find` or `create`. */
  edit(row: number): number {
    if (this.uncaptured.delete(row)) this.log(row);
    return row;
  }

  holdsValue(row: number): boolean {
    return this.rows.isUsed(row) && (this.rows.flagsOf(row) & DELETED) === 0;
  }

  hasObject(row: number): boolean {
    return (this.rows.flagsOf(row) & HAS_OBJECT) !== 0;
  }

  objectOf(row: number): unknown {
    return this.objects.get(row);
  }

  /** About the memory of the row's key, columns and object. It is NaN if the object is live. */
  sizeBytesOf(row: number): number {
    return this.isLive(row) ? Number.NaN : this.rows.sizeBytesOf(row) + this.objects.heldBytesOf(row);
  }

  /** Whether `objectOf` gives the very object that the row keeps, and not a copy. */
  isLive(row: number): boolean {
    return this.objects.liveBytesOf(row) > 0;
  }

  /** Call this also after changing the object in place. `own` makes what the row keeps of an object that stays live. */
  setObject(row: number, object: unknown, own?: (object: unknown, before: unknown) => unknown): void {
    this.objects.set(row, object, own);
    this.gainObject(row);
  }

  /** Gives the row the object of a row in another table of the same format. */
  copyObject(row: number, from: StateTable, fromRow: number): void {
    this.objects.adopt(row, from.objects, fromRow);
    this.gainObject(row);
  }

  /** Whether the row holds a list that stands for its object. One without an object gets an empty list. */
  ensurePacked(row: number): boolean {
    if (this.hasObject(row)) return this.objects.isPacked(row);
    this.objects.beginList(row, 1);
    this.gainObject(row);
    return true;
  }

  openList(row: number, cursor: ListCursor): ListCursor {
    return this.objects.openList(row, cursor);
  }

  /** Puts what `format.encode` gave at the end of the row's list, or in place of the item at `offset`. */
  putItem(row: number, item: RowWriter, stamp: number, hash: number = 0, offset: number = 0): void {
    this.objects.putItem(row, item, stamp, hash, offset, offset > 0);
    this.gainObject(row);
  }

  /** As `putItem`, but it goes before the item at `offset`. */
  insertItem(row: number, item: RowWriter, stamp: number, offset: number): void {
    this.objects.putItem(row, item, stamp, 0, offset, false);
    this.gainObject(row);
  }

  /** The table has been dropped, and nothing reads it any more. */
  release(): void {
    this.objects.release();
  }

  clearObject(row: number): void {
    if (!this.hasObject(row)) return;
    this.objects.clear(row);
    this.rows.changeFlags(row, HAS_OBJECT, 0);
    this.account();
  }

  /** Caches the entry at `at`, which has `width` columns. It must be in the log, and not yet in the cache. */
  load(words: Int32Array, at: number, width: number = this.rows.width): number {
    return this.insert(words, at, entryKey(words, at, scratchKey), width, UNSTORED);
  }

  /** Caches the store's entry of a key that the cache lacks. */
  fetched(words: Int32Array, at: number, key: Key): number {
    return this.insert(words, at, key, this.rows.width, STORED);
  }

  private insert(words: Int32Array, at: number, key: Key, width: number, residency: Residency): number {
    const row = this.rows.insert(key);
    const valueAt = entryValue(words, at);
    const objectBytes = words[at + 1]! - width * 8;
    this.rows.readColumns(row, words, valueAt, Math.min(width, this.rows.width));
    moveTo(this.rows, row, residency);
    if (objectBytes > 0) {
      this.objects.load(row, words, valueAt + width * 2, objectBytes);
      this.gainObject(row);
    } else {
      this.account();
    }
    return row;
  }

  get changedRows(): number {
    return this.dirty.size;
  }

  get unchangedObjectBytes(): number {
    const { dirty, objects, rows } = this;
    let sizeBytes = 0;
    for (let row = dirty.nextAbsent(0); row < rows.end; row = dirty.nextAbsent(row + 1))
      sizeBytes += objects.liveBytesOf(row);
    return sizeBytes;
  }

  /** Starts a capture at a barrier. The last one has ended, so an incremental capture only swaps two sets. */
  beginCapture(isWhole: boolean): void {
    const { dirty, rows } = this;
    invariant(this.captureFrom < 0, 'one capture runs at a time');
    if (isWhole) {
      for (let row = dirty.nextAbsent(0); row < rows.end; row = dirty.nextAbsent(row + 1))
        if (rows.isUsed(row)) dirty.add(row);
      this.loggedEntries = 0;
    }
    [this.dirty, this.uncaptured] = [this.uncaptured, this.dirty];
    this.captureFrom = 0;
  }

  /** Logs uncaptured rows until the log holds `limitBytes`. Returns true once none is left. */
  capture(limitBytes: number): boolean {
    const { rows, uncaptured } = this;
    const { log } = this.home;
    while (this.captureFrom >= 0 && log.sizeBytes < limitBytes) {
      let count = 0;
      for (let row = uncaptured.next(this.captureFrom); row >= 0 && count < WARMED_ROWS; row = uncaptured.next(row + 1))
        warmedRows[count++] = row;
      rows.warmRows(warmedRows, count);
      rows.warmed ^= this.objects.warm(warmedRows, count);
      if (count === 0) this.captureFrom = -1;
      for (; count > 0 && log.sizeBytes < limitBytes; count--) {
        this.captureFrom = uncaptured.next(this.captureFrom);
        this.edit(this.captureFrom);
      }
    }
    return this.captureFrom < 0;
  }

  /**
   * Moves the eviction hand on until it has done `wantedBytes` of work or ended its round, and returns how much is still
   * wanted. If it `evicts`, the work is freeing memory, and otherwise a write-back. The caller gives `out` to the store
   * before the table is used again.
   */
  sweep(wantedBytes: number, out: RunWriter, evicts: boolean): number {
    const { rows, hand } = this;
    if (evicts && (this.isPinned || rows.size === 0)) return wantedBytes;
    invariant(this.captureFrom < 0, 'nothing is evicted during a capture');
    const rowBytes = rows.sizeBytes / Math.max(rows.size, 1) + LISTED_BYTES;
    let remaining = wantedBytes;
    while (remaining > 0 && (evicts || hand.isWritingBack)) {
      if (hand.at % WARMED_ROWS === 0) this.warmListed();
      const row = hand.next(rows);
      if (row < 0) break;
      const leaves = evicts && (rows.flagsOf(row) & RECENT) === 0;
      const isSent = residencyOf(rows, row) !== STORED && (leaves || hand.isWritingBack);
      remaining -= leaves || isSent ? rowBytes + this.objects.heldBytesOf(row) : evicts ? 0 : PASSED_BYTES;
      if (isSent) this.send(row, out);
      if (leaves) this.remove(row);
      else if (evicts) rows.changeFlags(row, RECENT, 0);
      this.spilled ||= leaves;
    }
    return remaining;
  }

  get mayShrink(): boolean {
    return !this.isPinned && this.rows.spareBytes > EMPTY_TABLE_BYTES;
  }

  /** Gives back the memory of its free rows. It renumbers the others, so no capture may be running. */
  shrink(): void {
    const { rows: old, dirty } = this;
    invariant(this.captureFrom < 0 && !this.isPinned, 'rows move only while nothing holds their numbers');
    noteDiscarded(old.sizeBytes + old.spareBytes);
    this.rows = new KeyTable(old.width, old.size);
    const numbers = returnableWords(old.end);
    this.dirty = new RowSet();
    this.uncaptured = new RowSet();
    this.hand.forgetRows();
    for (let from = 0; from < old.end; from++) {
      if (!old.isUsed(from)) continue;
      const row = this.rows.insert(old.keyOf(from, scratchKey));
      for (let column = 0; column < old.width; column++)
        this.setColumn(row, column, old.numbers[old.columnsOf(from) + column]!);
      this.rows.changeFlags(row, 0, old.flagsOf(from));
      if (dirty.has(from)) this.dirty.add(row);
      numbers[from] = row;
    }
    this.objects.renumber(numbers, old.size);
    this.account();
  }

  private gainObject(row: number): void {
    this.rows.changeFlags(row, 0, HAS_OBJECT);
    this.account();
  }

  /** Sends a row to the store, and logs it if it is dirty, since a stored row may leave the cache at any time. */
  private send(row: number, out: RunWriter): void {
    const entryAt = this.write(row, out);
    if (this.dirty.delete(row)) {
      this.home.log.copyEntry(this, out.words, entryAt);
      this.loggedEntries++;
    }
    moveTo(this.rows, row, STORED);
  }

  private warmListed(): void {
    const { rows, hand } = this;
    const count = Math.min(hand.listed.count - hand.at, WARMED_ROWS);
    rows.warm(hand.listed.hashes.subarray(hand.at), count, warmedRows);
    rows.warmed ^= this.objects.warm(warmedRows, count);
  }

  private fetch(key: Key): number {
    this.home.misses++;
    const at = this.stored!.find(key);
    return at < 0 ? -1 : this.fetched(this.stored!.block, at, key);
  }

  private log(row: number): void {
    this.write(row, this.home.log);
    this.loggedEntries++;
    if (residencyOf(this.rows, row) === NEW) moveTo(this.rows, row, UNSTORED);
    // If the store has no value for it to hide, a tombstone is not needed once it is logged.
    if ((this.rows.flagsOf(row) & DELETED) !== 0 && !this.reachedStore) this.remove(row);
  }

  /** Appends the row's entry, and returns where it starts. */
  private write(row: number, out: RunWriter): number {
    const flags = this.rows.flagsOf(row);
    const entryAt = out.reserve(this, 0);
    if ((flags & HAS_OBJECT) === 0) {
      this.rows.writeEntry(row, this, (flags & DELETED) === 0 ? 0 : DELETED_VALUE, out);
      return entryAt;
    }
    try {
      this.objects.store(row, out, this.reserveEntry);
      return entryAt;
    } catch (error) {
      const fields = decodeKey(this.rows.keyOf(row, scratchKey), []);
      throw placed(error, { key: fields.map(show).join(', ') });
    }
  }

  private readonly reserveEntry = (row: number, objectBytes: number, out: RunWriter): number =>
    this.rows.writeEntry(row, this, objectBytes, out);

  private remove(row: number): void {
    this.clearObject(row);
    this.rows.remove(row);
    this.account();
  }

  private account(): void {
    const { rows } = this;
    const sizeBytes = EMPTY_TABLE_BYTES + rows.sizeBytes + rows.size * LISTED_BYTES + this.objects.sizeBytes;
    this.home.cachedBytes += sizeBytes - this.sizeBytes;
    this.sizeBytes = sizeBytes;
  }
}
