import { invariant, placed, show } from '../../base/errors.js';
import type { RowWriter } from '../../data/rows/row-writer.js';
import { decodeKey, Key } from '../../data/stored/key.js';
import { decodeValue } from '../../data/stored/value.js';
import { BATCH_RECORDS } from '../../mailbox/batch.js';
import { DELETED_VALUE, doubleAt, entryKey, entryValue, type RunWriter } from '../stored/runs.js';
import type { PartitionStore, TableId } from '../stores/partition-store.js';
import { BANDS } from '../stores/store-order.js';
import { KeyTable } from './key-table.js';
import type { ListCursor } from './list-cursor.js';
import type { ObjectFormat } from './object-format.js';
import type { Residency } from './residency.js';
import { CLEARED_BY_CHANGE, moveTo, NEW, residencyOf, SENDING, STORED, UNSTORED } from './residency.js';
import { RowObjects } from './row-objects.js';
import { RowSet } from './row-set.js';

/** The row is a tombstone. It stays until both the log and the store have the deletion. */
const DELETED = 1;
/** The row has been used since the eviction hand last passed it. */
const RECENT = 2;
const HAS_OBJECT = 32;

const EMPTY_TABLE_BYTES = 1500;
const SHRINK_FROM_ROWS = 32;
/** How many rows one slice of a write-back looks at, in whole bands. */
const WRITE_BACK_ROWS = 500_000;

const scratchKey = new Key();
const warmedRows = new Int32Array(BATCH_RECORDS);

/** A read-only view of an entry. Read its columns before the table changes. */
export class Peeked {
  constructor(
    /** The entry's columns start at `at` in this array. */
    readonly numbers: ArrayLike<number>,
    readonly at: number,
    readonly object: unknown,
    /** The object is the row's own, and not a copy. */
    readonly isLive: boolean = false,
  ) {}

  /** Decodes an entry that was read from the store. */
  static of(entry: Int32Array, width: number): Peeked {
    const at = entryValue(entry, 0);
    const columns = Array.from({ length: width }, (_, i) => doubleAt(entry, at + i * 2));
    const bytes = objectBytesIn(entry, 0, width);
    return new Peeked(columns, 0, bytes && decodeValue(bytes));
  }

  column(index: number): number {
    return this.numbers[this.at + index]!;
  }
}

/** The resources and counters that the tables of one partition share. */
export interface TableHome {
  readonly store: PartitionStore;
  /** Changes on their way into the next checkpoint to be sealed. */
  readonly log: RunWriter;
  /** The total memory of all the tables. Each table keeps its own part up to date. */
  sizeBytes: number;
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
  /** How many keys have a value, cached or not. It is only for metrics, as `erase` assumes that its key existed. */
  entries = 0;
  sizeBytes = 0;
  /** This is called for each row that is about to be deleted. It may change only other tables. */
  beforeDelete: ((row: number) => void) | undefined = undefined;

  /** `sent`: the store has been sent some of it. `spilled`: the store has rows that the cache lacks. */
  private placement: 'cached' | 'sent' | 'spilled' = 'cached';
  private pins = 0;
  private objects: RowObjects;
  /** Rows changed since the last barrier. */
  private dirty = new RowSet();
  /** Rows changed before the last barrier, and not yet in the log. */
  private uncaptured = new RowSet();
  /** No uncaptured row is below this one. It is -1 when every row has been captured. */
  private captureFrom = -1;
  /** The eviction hand passes over the rows once for each band. */
  private band = 0;
  private hand = 0;
  private evicting: number[] = [];
  /** A write-back keeps its own position, apart from the eviction hand. */
  private backBand = 0;
  private backHand = 0;
  private writingBack: number[] = [];

  constructor(
    readonly slot: number,
    readonly namespace: number,
    public rows: KeyTable,
    private readonly home: TableHome,
    readonly format: ObjectFormat,
  ) {
    this.objects = new RowObjects(format);
    this.account();
  }

  /** Whether a miss must ask the store. */
  get spilled(): boolean {
    return this.placement === 'spilled';
  }

  /** Whether anything has been sent to the store, acknowledged or not. */
  get reachedStore(): boolean {
    return this.placement !== 'cached';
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

  /** For a restore, which gives the store rows without caching them. */
  noteSpilled(): void {
    this.placement = 'spilled';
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

  /** Prefetches the rows of a batch's hashes, and their objects, into the CPU cache. */
  warm(hashes: Int32Array, count: number): void {
    const { rows } = this;
    if (!rows.needsWarming) return;
    rows.warm(hashes, count, warmedRows);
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
    const stored = this.spilled ? this.home.store.get(this.slot, this.namespace, key) : undefined;
    return stored && Peeked.of(stored, this.rows.width);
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
    this.rows.changeFlags(row, DELETED | CLEARED_BY_CHANGE, RECENT);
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

  openList(row: number, cursor: ListCursor): ListCursor {
    return this.objects.openList(row, cursor);
  }

  /** Puts what `format.encode` gave at the end of the row's list, or in place of the item at `offset`. */
  putItem(row: number, item: RowWriter, stamp: number, hash: number = 0, offset: number = 0): void {
    this.objects.putItem(row, item, stamp, hash, offset);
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
  load(words: Int32Array, at: number, width: number = this.rows.width, residency: Residency = UNSTORED): number {
    const row = this.rows.insert(entryKey(words, at, scratchKey));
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
    while (this.captureFrom >= 0 && this.home.log.sizeBytes < limitBytes) {
      const row = this.uncaptured.first(this.captureFrom);
      this.captureFrom = row;
      if (row < 0) break;
      this.uncaptured.delete(row);
      this.log(row);
    }
    return this.captureFrom < 0;
  }

  /**
   * Moves the eviction hand on until `wantedBytes` are freed or sent to `out`, or it has seen every row. Returns
   * how many bytes are still wanted. No capture is running, and no earlier eviction is unacknowledged.
   */
  evict(wantedBytes: number, out: RunWriter): number {
    const { rows } = this;
    if (this.isPinned || rows.size === 0) return wantedBytes;
    invariant(this.captureFrom < 0, 'nothing is evicted during a capture');
    const rowBytes = rows.sizeBytes / rows.size;
    let remaining = wantedBytes;
    while (remaining > 0 && this.band < BANDS) {
      const row = rows.nextInBand(this.band, this.hand);
      this.hand = row + 1;
      if (row === rows.end) {
        this.band++;
        this.hand = 0;
        continue;
      }
      const residency = residencyOf(rows, row);
      if (residency === SENDING) continue;
      if ((rows.flagsOf(row) & RECENT) !== 0) {
        rows.changeFlags(row, RECENT, 0);
        continue;
      }
      remaining -= rowBytes + this.objects.heldBytesOf(row);
      if (residency === STORED) {
        this.remove(row);
        this.noteSpilled();
        continue;
      }
      this.send(row, out);
      this.evicting.push(row);
    }
    if (remaining > 0) this.band = 0;
    return remaining;
  }

  /**
   * Sends the rows that the store lacks to `out`, until that holds `limitBytes`, and keeps them cached. Returns true
   * when it completes a pass over all rows. It may run only when `evict` may.
   */
  writeBack(limitBytes: number, out: RunWriter): boolean {
    const { rows } = this;
    for (let seen = 0; this.backBand < BANDS; ) {
      if (out.sizeBytes >= limitBytes || seen > WRITE_BACK_ROWS) return false;
      const row = rows.nextInBand(this.backBand, this.backHand);
      this.backHand = row + 1;
      if (row === rows.end) {
        this.backBand++;
        this.backHand = 0;
        seen += rows.end;
      } else if (residencyOf(rows, row) === NEW || residencyOf(rows, row) === UNSTORED) {
        this.send(row, out);
        this.writingBack.push(row);
      }
    }
    this.backBand = 0;
    return true;
  }

  /** Handles the store's acknowledgement of a write: evicted rows that have not changed since leave the cache. */
  acknowledged(): void {
    for (const row of this.writingBack.splice(0)) {
      if (residencyOf(this.rows, row) === SENDING) moveTo(this.rows, row, STORED);
    }
    if (this.evicting.length === 0) return;
    this.noteSpilled();
    for (const row of this.evicting) {
      if (residencyOf(this.rows, row) !== SENDING) continue;
      if (this.isPinned) moveTo(this.rows, row, STORED);
      else this.remove(row);
    }
    this.evicting = [];
  }

  /** Gives memory back if most rows are free. It renumbers rows, so no capture or eviction may be running. */
  shrink(): void {
    const { rows: old, objects, dirty } = this;
    if (this.isPinned || old.end < SHRINK_FROM_ROWS || old.size * 3 > old.end) return;
    this.rows = new KeyTable(old.width);
    this.objects = new RowObjects(this.format);
    this.dirty = new RowSet();
    this.uncaptured = new RowSet();
    this.hand = this.backHand = 0;
    for (let from = 0; from < old.end; from++) {
      if (!old.isUsed(from)) continue;
      const row = this.rows.insert(old.keyOf(from, scratchKey));
      const columnsAt = old.columnsOf(from);
      this.rows.numbers.set(old.numbers.subarray(columnsAt, columnsAt + old.width), this.rows.columnsOf(row));
      this.rows.changeFlags(row, 0, old.flagsOf(from));
      if (dirty.has(from)) this.dirty.add(row);
      if (this.hasObject(row)) this.objects.adopt(row, objects, from);
    }
    objects.release();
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
    moveTo(this.rows, row, SENDING);
    if (this.placement === 'cached') this.placement = 'sent';
  }

  private fetch(key: Key): number {
    this.home.misses++;
    const entry = this.home.store.get(this.slot, this.namespace, key);
    if (entry === undefined) return -1;
    const row = this.load(entry, 0, this.rows.width, STORED);
    this.rows.changeFlags(row, 0, RECENT);
    return row;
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
    const sizeBytes = EMPTY_TABLE_BYTES + this.rows.sizeBytes + this.objects.sizeBytes;
    this.home.sizeBytes += sizeBytes - this.sizeBytes;
    this.sizeBytes = sizeBytes;
  }
}

function objectBytesIn(words: Int32Array, at: number, width: number): Uint8Array | undefined {
  const sizeBytes = words[at + 1]! - width * 8;
  const offset = words.byteOffset + entryValue(words, at) * 4 + width * 8;
  return sizeBytes > 0 ? new Uint8Array(words.buffer, offset, sizeBytes) : undefined;
}
