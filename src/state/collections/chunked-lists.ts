import { Key, KeyExtender } from '../../data/stored/key.js';
import { PAGE_END, rowsWhere } from '../cache/ordered-scan.js';
import type { PartitionState, StateSlot } from '../cache/partition-state.js';
import type { Upgrade } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import { ListCursor } from '../rows/list-cursor.js';
import { ObjectFormat } from '../rows/object-format.js';
import type { Deadlines, SetInternalTimer } from '../timers/schedule.js';

/** A copy of some items, as stamp, value, stamp, value. */
export type Chunk = readonly unknown[];

/** Is shown one item, which it may remove. It must leave the lists alone otherwise. */
export type Visit = (item: ListCursor) => void;

const NO_ITEMS: readonly never[] = [];
const CHUNK_ITEMS = 64;
const CHUNK_BYTES = 4096;
/** Version 2 of the segments has other floors in lists that expire lazily. They are whole times, so this sets ours apart. */
const KEPT_BELOW_MS = 0.25;

// The columns of a list's own row, whose object is its newest chunk.
/** Older chunks are numbered from here up to `END`. Some may have been emptied, and are gone. */
const FIRST = 0;
const END = 1;
const SIZE = 2;
const HIGHEST = 3;
/** No stamp is further below an earlier one than this, which bounds every search by stamp. */
const DISORDER = 4;
/** Lists that do not expire leave this column to their owner. It starts as NaN. */
export const INTERNAL_TIMER = 5;
export const FLOOR = 6;
export const WIDTH = 7;

const remove: Visit = (item) => item.remove();

/** Marks the lists that a restore has yet to renew, in place of their internal timer. */
const TO_RENEW = -Infinity;

interface Renewal {
  readonly passed: number;
  readonly stamp: number;
}

/** The two slots of a state of lists. */
export interface ListSlots {
  readonly heads: StateSlot;
  readonly chunks: StateSlot;
}

export function declareLists(state: PartitionState, name: string): ListSlots {
  const format = new ObjectFormat('lists');
  return {
    heads: state.declare(name, WIDTH, 'entries', format),
    chunks: state.declare(`#chunks of ${name}`, 0, 'entries', format),
  };
}

/**
 * One list for each key, of encoded values with a stamp such as their time. A short list is one row. A long one is cut
 * into chunks, so that a change costs one chunk, and reading it needs one chunk in memory.
 */
export class ChunkedLists {
  readonly heads: StateTable;
  readonly chunks: StateTable;
  private readonly chunkKeys = new KeyExtender();
  private readonly cursor = new ListCursor();
  private setInternalTimer: SetInternalTimer | undefined = undefined;

  constructor(state: PartitionState, slots: string | ListSlots, namespace: number = 0) {
    const { heads, chunks } = typeof slots === 'string' ? declareLists(state, slots) : slots;
    this.heads = state.table(heads, namespace);
    this.chunks = state.table(chunks, namespace);
  }

  /** From now on `due` is called when a list's lowest stamp has come. It removes those items, or is not called again. */
  expireOn(deadlines: Deadlines, due: (key: Key, at: number) => void): void {
    this.setInternalTimer = deadlines.register(this.heads, INTERNAL_TIMER, (key, row, at) => {
      const floor = this.heads.column(row, FLOOR);
      if (floor > at) this.setInternalTimer!(key, row, floor);
      else due(key, at);
    });
  }

  /**
   * Removes items some time after their stamps, so a reader that could see those must `settle` the list first. As with a
   * timer, an item that is pushed behind the watermark stays until that rises. The list's floor stands for that watermark.
   */
  expireLazilyOn(deadlines: Deadlines): void {
    this.setInternalTimer = deadlines.register(this.heads, INTERNAL_TIMER, (key, row, passed) => {
      const keptAt = this.heads.column(row, FLOOR) + KEPT_BELOW_MS;
      if (keptAt >= passed) this.setInternalTimer!(key, row, keptAt + 1);
      else this.dropThrough(key, row, passed, remove);
    });
  }

  /** Removes the items that had expired when the watermark rose to this one. */
  settle(key: Key, watermark: number): void {
    const row = this.heads.find(key);
    if (row >= 0 && this.heads.column(row, FLOOR) !== watermark - KEPT_BELOW_MS)
      this.dropThrough(key, row, watermark, remove);
  }

  /** Says that the list has been settled, and keeps what has been pushed since until the watermark rises. */
  keepAt(key: Key, watermark: number): void {
    const row = this.heads.find(key);
    if (row < 0) return;
    this.heads.setColumn(row, FLOOR, watermark - KEPT_BELOW_MS);
    this.heads.changed(row);
  }

  /**
   * Makes the restore pass every stored value through `upgrade`. With `renewal`, it removes the items that have expired
   * by `passed`, and gives the others a new stamp.
   */
  convert(state: PartitionState, upgrade: Upgrade | undefined, renewal?: () => Renewal): void {
    const { heads, chunks } = this;
    const adjust = (table: StateTable, row: number): void => {
      if (renewal !== undefined && table === heads) heads.setColumn(row, INTERNAL_TIMER, TO_RENEW);
      const chunk = table.objectOf(row) as Chunk;
      if (upgrade !== undefined)
        table.setObject(
          row,
          chunk.map((part, i) => (i % 2 === 0 ? part : upgrade(part))),
        );
    };
    state.convert(chunks.slot, { adjust });
    state.convert(heads.slot, { adjust, finish: () => (renewal === undefined ? [] : this.renewAll(renewal())) });
  }

  warm(hashes: Int32Array, count: number): void {
    this.heads.warm(hashes, count);
  }

  size(key: Key): number {
    const row = this.heads.find(key);
    return row < 0 ? 0 : this.heads.column(row, SIZE);
  }

  sizeAt(head: number): number {
    return this.heads.column(head, SIZE);
  }

  /** No stamp in the list is further below an earlier one than this. */
  disorderOf(key: Key): number {
    const row = this.heads.find(key);
    return row < 0 ? 0 : this.heads.column(row, DISORDER);
  }

  /** Returns the highest stamp that the list has had, or -Infinity. */
  highestStamp(key: Key): number {
    const row = this.heads.find(key);
    return row < 0 ? -Infinity : this.heads.column(row, HIGHEST);
  }

  highestStampOfAll(state: PartitionState): number {
    let highest = -Infinity;
    for (const page of state.scan(this.heads)) {
      for (let row = 0; row < page.rows.end; row++) {
        if (page.holdsValue(row)) highest = Math.max(highest, page.column(row, HIGHEST));
      }
    }
    return highest;
  }

  /** Returns the list's row in `heads`. A value that is refused leaves the list as it was. */
  push(key: Key, stamp: number, value: unknown, isOwnArray: boolean = false): number {
    const { heads } = this;
    // Finding a row may encode another, so the item is encoded last.
    const found = heads.find(key);
    if (found >= 0) this.sealIfFull(key, found);
    const item = heads.format.encode(value, undefined, isOwnArray);
    const row = found < 0 ? this.create(key) : found;
    heads.putItem(row, item, stamp);
    const { numbers } = heads.rows;
    const at = heads.rows.columnsOf(row);
    numbers[at + SIZE]!++;
    if (stamp > numbers[at + HIGHEST]!) numbers[at + HIGHEST] = stamp;
    else if (stamp < numbers[at + HIGHEST]! - numbers[at + DISORDER]!)
      numbers[at + DISORDER] = numbers[at + HIGHEST]! - stamp;
    heads.changed(row);
    this.setInternalTimer?.(key, row, stamp);
    return row;
  }

  /** The chunks come oldest first, and without what is pushed meanwhile. `key` must stay as it is. */
  chunksOf(key: Key): Iterable<Chunk> {
    const { heads } = this;
    const row = heads.find(key);
    if (row < 0) return NO_ITEMS;
    return this.allChunks(key, heads.column(row, FIRST), heads.column(row, END), heads.objectOf(row) as Chunk);
  }

  /**
   * Returns the values whose stamp is above `limit`, or all of them, as `chunksOf` does. With `first`, the values are
   * pairs, and it returns the second parts of those that start with it.
   */
  values(key: Key, limit: number = Number.NaN, first?: number): Iterable<unknown> {
    const { heads } = this;
    const row = heads.find(key);
    if (row < 0) return NO_ITEMS;
    if (heads.column(row, FIRST) < heads.column(row, END)) return valuesIn(this.chunksOf(key), limit, first);
    const values: unknown[] = [];
    for (const item = heads.openList(row, this.cursor); item.next(); ) {
      if (item.stamp <= limit) continue;
      if (first === undefined) values.push(item.value());
      else if (item.first() === first) values.push(item.second());
    }
    return values;
  }

  countThrough(key: Key, limit: number): number {
    let count = 0;
    this.scan(key, -Infinity, limit, () => count++);
    return count;
  }

  /** Removes the items whose stamp is at or below `limit`. `visit`, if it is given, must remove each of them itself. */
  removeThrough(key: Key, limit: number, visit: Visit = remove): void {
    const head = this.heads.find(key);
    if (head >= 0) this.dropThrough(key, head, limit, visit);
  }

  removeOldest(key: Key, count: number): void {
    let left = count;
    if (left <= 0) return;
    this.scan(key, -Infinity, Infinity, (item) => {
      item.remove();
      item.isStopped = --left === 0;
    });
  }

  /** Shows `visit` the items with stamps from `lowest` to `highest`, oldest first. Returns the list's row, or -1. */
  scan(key: Key, lowest: number, highest: number, visit: Visit): number {
    const head = this.heads.find(key);
    return head < 0 ? -1 : this.scanRow(key, head, lowest, highest, visit);
  }

  /** It starts at -Infinity. */
  floorOf(key: Key): number {
    const row = this.heads.find(key);
    return row < 0 ? -Infinity : this.heads.column(row, FLOOR);
  }

  /** Nothing expires before the floor, so raising it keeps every item that long without touching one. */
  raiseFloor(key: Key, floor: number): void {
    const { heads } = this;
    const row = heads.find(key);
    if (row < 0 || floor <= heads.column(row, FLOOR)) return;
    heads.setColumn(row, FLOOR, floor);
    heads.changed(row);
  }

  clear(key: Key): void {
    const row = this.heads.find(key);
    if (row >= 0) this.clearRow(key, row);
  }

  private *renewAll({ passed, stamp }: Renewal): Generator<void> {
    const { heads, chunks } = this;
    const [key, view] = [new Key(), new Key()];
    for (const head of rowsWhere(heads, INTERNAL_TIMER, (mark) => mark === TO_RENEW)) {
      if (head === PAGE_END) continue;
      key.copyOf(heads.rows.keyOf(head, view));
      if (heads.column(head, FLOOR) <= passed && this.scanRow(key, head, -Infinity, passed, remove) < 0) continue;
      for (const item = heads.openList(head, this.cursor); item.next(); ) item.restamp(stamp);
      heads.setColumn(head, HIGHEST, stamp);
      heads.setColumn(head, DISORDER, 0);
      heads.setColumn(head, FLOOR, -Infinity);
      heads.setColumn(head, INTERNAL_TIMER, Number.NaN);
      heads.changed(head);
      this.setInternalTimer?.(key, head, stamp);
      for (let number = heads.column(head, FIRST), end = heads.column(head, END); number < end; number++) {
        const row = chunks.find(this.chunkKeys.of(key, number));
        if (row < 0) continue;
        for (const item = chunks.openList(row, this.cursor); item.next(); ) item.restamp(stamp);
        yield chunks.changed(row);
      }
      yield;
    }
  }

  private scanRow(key: Key, head: number, lowest: number, highest: number, visit: Visit): number {
    const { heads, chunks, cursor: item } = this;
    const end = heads.column(head, END);
    const beyond = highest + heads.column(head, DISORDER);
    for (let number = this.firstChunkFrom(key, head, lowest), isDone = false; number <= end && !isDone; number++) {
      const table = number === end ? heads : chunks;
      const row = number === end ? head : chunks.find(this.chunkKeys.of(key, number));
      if (row >= 0) {
        const { count } = table.openList(row, item);
        while (!isDone && item.next()) {
          if (item.stamp >= lowest && item.stamp <= highest) visit(item);
          isDone = item.isStopped || item.stamp > beyond;
        }
        if (item.count === count) continue;
        heads.setColumn(head, SIZE, heads.column(head, SIZE) - count + item.count);
        heads.changed(head);
        table.changed(row);
        if (item.count > 0 || number === end) continue;
        chunks.delete(row);
      }
      if (number !== heads.column(head, FIRST)) continue;
      heads.setColumn(head, FIRST, number + 1);
      heads.changed(head);
    }
    if (heads.column(head, SIZE) > 0) return head;
    heads.delete(head);
    return -1;
  }

  /** Searches for the first chunk that may hold a stamp of `lowest` or more. */
  private firstChunkFrom(key: Key, head: number, lowest: number): number {
    const { heads, chunks, cursor } = this;
    let first = heads.column(head, FIRST);
    for (let last = heads.column(head, END); first < last && lowest > -Infinity; ) {
      const middle = first + Math.ceil((last - first) / 2);
      const table = middle === heads.column(head, END) ? heads : chunks;
      const row = table === heads ? head : chunks.find(this.chunkKeys.of(key, middle));
      const isAfter =
        row >= 0 && table.openList(row, cursor).next() && cursor.stamp + heads.column(head, DISORDER) < lowest;
      if (isAfter) first = middle;
      else last = middle - 1;
    }
    return first;
  }

  private dropThrough(key: Key, head: number, limit: number, visit: Visit): void {
    const { heads } = this;
    if (visit === remove && heads.column(head, HIGHEST) <= limit) this.clearRow(key, head);
    else if (this.scanRow(key, head, -Infinity, limit, visit) >= 0)
      this.setInternalTimer?.(key, head, this.lowestStamp(key, head));
  }

  private lowestStamp(key: Key, head: number): number {
    const disorder = this.heads.column(head, DISORDER);
    let lowest = Infinity;
    this.scanRow(key, head, -Infinity, Infinity, (item) => {
      lowest = Math.min(lowest, item.stamp);
      item.isStopped = item.stamp >= lowest + disorder;
    });
    return lowest;
  }

  private clearRow(key: Key, row: number): void {
    const { heads } = this;
    for (let number = heads.column(row, FIRST); number < heads.column(row, END); number++) {
      this.chunks.erase(this.chunkKeys.of(key, number));
    }
    heads.delete(row);
  }

  private create(key: Key): number {
    const { heads } = this;
    const row = heads.create(key);
    const { numbers } = heads.rows;
    const at = heads.rows.columnsOf(row);
    numbers[at + FIRST] = numbers[at + END] = numbers[at + SIZE] = numbers[at + DISORDER] = 0;
    numbers[at + HIGHEST] = numbers[at + FLOOR] = -Infinity;
    numbers[at + INTERNAL_TIMER] = Number.NaN;
    return row;
  }

  private sealIfFull(key: Key, head: number): void {
    const { heads, chunks } = this;
    const newest = heads.openList(head, this.cursor);
    if (newest.count < CHUNK_ITEMS && newest.sizeBytes < CHUNK_BYTES) return;
    const number = heads.column(head, END);
    const row = chunks.findOrCreate(this.chunkKeys.of(key, number));
    chunks.copyObject(row, heads, head);
    chunks.changed(row);
    heads.openList(head, this.cursor).removeAll();
    heads.setColumn(head, END, number + 1);
    heads.changed(head);
  }

  private *allChunks(key: Key, first: number, end: number, newest: Chunk): Generator<Chunk> {
    for (let number = first; number < end; number++) {
      const chunk = this.chunks.peek(this.chunkKeys.of(key, number))?.object;
      if (chunk !== undefined) yield chunk as Chunk;
    }
    yield newest;
  }
}

function* valuesIn(chunks: Iterable<Chunk>, limit: number, first: number | undefined): Generator<unknown> {
  for (const chunk of chunks) {
    for (let i = 0; i < chunk.length; i += 2) {
      const value = chunk[i + 1] as unknown[];
      if ((chunk[i] as number) <= limit) continue;
      if (first === undefined) yield value;
      else if (value[0] === first) yield value[1];
    }
  }
}
