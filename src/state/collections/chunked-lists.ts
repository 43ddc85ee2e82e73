import { weighValue } from '../../data/codec/weigh.js';
import { type Key, KeyExtender } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { Upgrade } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import type { Schedule, SetInternalTimer, TimerHandler } from '../timers/schedule.js';

/** Alternating stamps and values. A chunk may grow in place, but is replaced to shrink, so a reader can keep one. */
export type Chunk = readonly unknown[];

type Removed = (stamp: number, value: unknown) => void;

const NO_ITEMS: Chunk = [];
const NO_CHUNKS: readonly Chunk[] = [];
const CHUNK_ITEMS = 64;
const SHORT_ITEMS = 8;
const MAX_DELAY_MS = 1000;
const ITEM_BYTES = 32;
const EMPTY_CHUNK_BYTES = 48;
/** This is a prime, so that a pattern in the records seldom lines up with the sampling. */
const SAMPLE_EVERY = 13;

// These are the columns of a list's head row, whose object is the list's newest chunk.
/** Older chunks are numbered from here up to `END`. Some may have been emptied, and are gone. */
const FIRST = 0;
const END = 1;
const SIZE = 2;
const HIGHEST = 3;
/** No stamp is further below an earlier one than this, which bounds every search for low stamps. */
const DISORDER = 4;
const INTERNAL_TIMER = 5;
export const FLOOR = 6;
export const WIDTH = 7;

/**
 * One list for each key, of values with a stamp such as their time. A short list is one row. A long one is cut into
 * chunks, so that a change costs one chunk, and reading it needs one chunk in memory.
 */
export class ChunkedLists {
  private readonly heads: StateTable;
  private readonly chunks: StateTable;
  private readonly chunkKeys = new KeyExtender();
  private setInternalTimer: SetInternalTimer | undefined = undefined;
  private readonly weighEvery: number;
  private untilWeighing = 0;
  private itemBytes = 0;

  /** Pass `'each'` for users' values, since weighing also validates them. For records, a sample is enough. */
  constructor(state: PartitionState, name: string, weighing: 'each' | 'sample' = 'sample') {
    this.weighEvery = weighing === 'each' ? 1 : SAMPLE_EVERY;
    this.heads = state.declareTable(name, WIDTH);
    this.chunks = state.declareTable(`#chunks of ${name}`, 0);
  }

  /**
   * Makes the schedule call `due` when a list's lowest stamp is reached. `due` must remove the due items, or the list
   * gets no further internal timer. Without `due`, the items are simply removed.
   */
  expireOn(schedule: Schedule, due?: (key: Key, at: number) => void): void {
    this.registerOn(schedule, (key, row, at) => (due === undefined ? this.dropThrough(key, row, at) : due(key, at)));
  }

  /**
   * Like `expireOn`, but a long list loses its items in a few batches, since each removal copies a chunk. So an item
   * may outlast its stamp until `settle` is called. Such a list has a floor.
   */
  expireLazilyOn(schedule: Schedule): void {
    const { heads } = this;
    this.registerOn(schedule, (key, row, at) => {
      const delayMs = Math.floor(Math.min((heads.column(row, HIGHEST) - at) / 2, MAX_DELAY_MS));
      const isDelayed = heads.column(row, SIZE) > SHORT_ITEMS && delayMs > 0;
      heads.setColumn(row, FLOOR, isDelayed ? at + delayMs : -Infinity);
      this.dropThrough(key, row, at);
    });
  }

  /** Removes the items that have outlasted their stamps, by the schedule's `watermark`. */
  settle(key: Key, watermark: number): void {
    const { heads } = this;
    const row = heads.find(key);
    if (row < 0 || heads.column(row, FLOOR) === -Infinity) return;
    heads.setColumn(row, FLOOR, -Infinity);
    heads.changed(row);
    this.dropThrough(key, row, watermark);
  }

  /** Makes the restore pass every stored value through `upgrade`, and give every item the stamp from `restamp`. */
  convert(state: PartitionState, upgrade: Upgrade | undefined, restamp?: () => number): void {
    const adjust = (table: StateTable, row: number, key: Key): void => {
      const stamp = restamp?.();
      const chunk = table.objectOf(row) as Chunk;
      table.setObject(
        row,
        chunk.map((part, i) => (i % 2 === 0 ? (stamp ?? part) : upgrade ? upgrade(part) : part)),
      );
      if (stamp === undefined || table !== this.heads) return;
      table.setColumn(row, HIGHEST, stamp);
      table.setColumn(row, DISORDER, 0);
      table.setColumn(row, FLOOR, -Infinity);
      table.setColumn(row, INTERNAL_TIMER, Number.NaN);
      this.setInternalTimer?.(key, row, stamp);
    };
    for (const { slot } of [this.heads, this.chunks]) state.convert(slot, { adjust });
  }

  warm(hashes: Int32Array, count: number): void {
    this.heads.warm(hashes, count);
  }

  size(key: Key): number {
    const row = this.heads.find(key);
    return row < 0 ? 0 : this.heads.column(row, SIZE);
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

  push(key: Key, stamp: number, value: unknown): void {
    const { heads } = this;
    if (--this.untilWeighing <= 0) {
      this.itemBytes = weighValue(value) + ITEM_BYTES;
      this.untilWeighing = this.weighEvery;
    }
    const found = heads.find(key);
    const row = found < 0 ? this.create(key) : found;
    if (found < 0 || this.sealIfFull(key, row)) {
      heads.setObject(row, [stamp, value], EMPTY_CHUNK_BYTES + this.itemBytes);
    } else {
      heads.growObject(row, withItem(heads.objectOf(row) as unknown[], stamp, value), this.itemBytes);
    }
    const { numbers } = heads.rows;
    const at = heads.rows.columnsOf(row);
    numbers[at + SIZE]!++;
    if (stamp > numbers[at + HIGHEST]!) numbers[at + HIGHEST] = stamp;
    else if (stamp < numbers[at + HIGHEST]! - numbers[at + DISORDER]!)
      numbers[at + DISORDER] = numbers[at + HIGHEST]! - stamp;
    heads.changed(row);
    this.setInternalTimer?.(key, row, stamp);
  }

  /** Returns the list's items if they are all in one chunk, which saves a hot path from making iterators. */
  onlyChunkOf(key: Key): Chunk | undefined {
    const { heads } = this;
    const row = heads.find(key);
    if (row < 0) return NO_ITEMS;
    return heads.column(row, FIRST) === heads.column(row, END) ? (heads.objectOf(row) as Chunk) : undefined;
  }

  /** Returns the chunks oldest first, without items that are pushed meanwhile. `key` must not change meanwhile. */
  chunksOf(key: Key): Iterable<Chunk> {
    const { heads } = this;
    const row = heads.find(key);
    if (row < 0) return NO_CHUNKS;
    const newest = (heads.objectOf(row) as Chunk).slice();
    const first = heads.column(row, FIRST);
    const end = heads.column(row, END);
    return first === end ? [newest] : this.allChunks(key, first, end, newest);
  }

  /** Like `chunksOf`, but stops where no stamp at or below `limit` can follow. */
  *chunksThrough(key: Key, limit: number): Generator<Chunk> {
    const row = this.heads.find(key);
    const beyond = row < 0 ? 0 : limit + this.heads.column(row, DISORDER);
    for (const chunk of this.chunksOf(key)) {
      yield chunk;
      if ((chunk.at(-2) as number) > beyond) return;
    }
  }

  /** Yields the values whose stamp is above `limit`, or all of them if there is no limit. */
  *values(key: Key, limit: number = Number.NaN): Generator<unknown> {
    for (const chunk of this.chunksOf(key)) {
      for (let i = 0; i < chunk.length; i += 2) if (!((chunk[i] as number) <= limit)) yield chunk[i + 1];
    }
  }

  countThrough(key: Key, limit: number): number {
    let count = 0;
    for (const chunk of this.chunksThrough(key, limit)) {
      for (let i = 0; i < chunk.length; i += 2) if ((chunk[i] as number) <= limit) count++;
    }
    return count;
  }

  /** Removes the items whose stamp is at or below `limit`, and calls `removed` for each. */
  removeThrough(key: Key, limit: number, removed?: Removed): void {
    const head = this.heads.find(key);
    if (head < 0) return;
    if (removed === undefined) this.dropThrough(key, head, limit);
    else this.filterThrough(key, head, limit, removed);
  }

  removeOldest(key: Key, count: number): void {
    let left = count;
    this.filter(key, () => (left-- > 0 ? false : 'keep the rest'));
  }

  /** Calls `keep`, which must not touch this list, for each item, oldest first. Returns the list's row, or -1. */
  filter(key: Key, keep: (stamp: number, value: unknown) => boolean | 'keep the rest'): number {
    const { heads, chunks } = this;
    const head = heads.find(key);
    if (head < 0) return -1;
    let size = heads.column(head, SIZE);
    let first = heads.column(head, FIRST);
    const end = heads.column(head, END);
    for (let number = first, isDone = false; number <= end && !isDone; number++) {
      const chunk = (number === end ? heads.objectOf(head) : chunks.peek(this.chunkKeys.of(key, number))?.object) as
        | Chunk
        | undefined;
      const kept: unknown[] = [];
      for (let i = 0; chunk !== undefined && i < chunk.length; i += 2) {
        const verdict: ReturnType<typeof keep> = isDone || keep(chunk[i] as number, chunk[i + 1]);
        isDone ||= verdict === 'keep the rest';
        if (verdict) kept.push(chunk[i], chunk[i + 1]);
      }
      if (kept.length === 0 && number === first && number < end) first++;
      if (chunk === undefined || kept.length === chunk.length) continue;
      size -= (chunk.length - kept.length) / 2;
      if (number < end) this.replaceChunk(key, number, kept);
      else if (size > 0) heads.setObject(head, kept);
    }
    if (size === 0) {
      heads.delete(head);
      return -1;
    }
    heads.setColumn(head, FIRST, first);
    heads.setColumn(head, SIZE, size);
    heads.changed(head);
    return head;
  }

  /** Returns the time before which none of the list's items expires. It is -Infinity until it is raised. */
  floorOf(key: Key): number {
    const row = this.heads.find(key);
    return row < 0 ? -Infinity : this.heads.column(row, FLOOR);
  }

  /** No item expires before the floor, so raising it extends the life of every item without touching one. */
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

  private registerOn(schedule: Schedule, expire: TimerHandler): void {
    this.setInternalTimer = schedule.register(this.heads, INTERNAL_TIMER, (key, row, at) => {
      const floor = this.heads.column(row, FLOOR);
      if (floor > at) this.setInternalTimer!(key, row, floor);
      else expire(key, row, at);
    });
  }

  /** This runs for every list of a join, and most have one or two items, so short lists avoid closures. */
  private dropThrough(key: Key, head: number, limit: number): void {
    const { heads } = this;
    if (heads.column(head, HIGHEST) <= limit) {
      this.clearRow(key, head);
      return;
    }
    const chunk = heads.objectOf(head) as Chunk;
    if (heads.column(head, FIRST) < heads.column(head, END) || chunk.length > SHORT_ITEMS * 2) {
      this.filterThrough(key, head, limit, undefined);
      return;
    }
    let kept: unknown[] | undefined;
    let lowest = Infinity;
    for (let i = 0; i < chunk.length; i += 2) {
      const stamp = chunk[i] as number;
      if (stamp <= limit) continue;
      kept = kept === undefined ? [chunk[i], chunk[i + 1]] : withItem(kept, stamp, chunk[i + 1]);
      lowest = Math.min(lowest, stamp);
    }
    if (kept === undefined) {
      heads.delete(head);
      return;
    }
    const droppedBytes = (heads.weightOf(head) - EMPTY_CHUNK_BYTES) * (1 - kept.length / chunk.length);
    if (this.weighEvery === 1) heads.setObject(head, kept);
    else heads.growObject(head, kept, -Math.floor(droppedBytes));
    heads.setColumn(head, SIZE, kept.length / 2);
    heads.changed(head);
    this.setInternalTimer?.(key, head, lowest);
  }

  private filterThrough(key: Key, head: number, limit: number, removed: Removed | undefined): void {
    const disorder = this.heads.column(head, DISORDER);
    let lowest = Infinity;
    const row = this.filter(key, (stamp, value) => {
      if (stamp > lowest + disorder) return 'keep the rest';
      if (stamp > limit) lowest = Math.min(lowest, stamp);
      else removed?.(stamp, value);
      return stamp > limit;
    });
    if (row >= 0) this.setInternalTimer?.(key, row, lowest);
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

  private sealIfFull(key: Key, row: number): boolean {
    const { heads } = this;
    if ((heads.objectOf(row) as Chunk).length < CHUNK_ITEMS * 2) return false;
    const number = heads.column(row, END);
    this.replaceChunk(key, number, heads.objectOf(row) as Chunk);
    heads.setColumn(row, END, number + 1);
    return true;
  }

  private replaceChunk(key: Key, number: number, chunk: Chunk): void {
    const { chunks } = this;
    const chunkKey = this.chunkKeys.of(key, number);
    if (chunk.length === 0) {
      chunks.erase(chunkKey);
      return;
    }
    const row = chunks.findOrCreate(chunkKey);
    chunks.setObject(row, chunk);
    chunks.changed(row);
  }

  private *allChunks(key: Key, first: number, end: number, newest: Chunk): Generator<Chunk> {
    for (let number = first; number < end; number++) {
      const chunk = this.chunks.peek(this.chunkKeys.of(key, number))?.object;
      if (chunk !== undefined) yield chunk as Chunk;
    }
    yield newest;
  }
}

/** Appends an item. The first `Array.push` would allocate room for eight more, which most lists never need. */
function withItem(chunk: unknown[], stamp: number, value: unknown): unknown[] {
  if (chunk.length === 2) return [chunk[0], chunk[1], stamp, value];
  chunk.push(stamp, value);
  return chunk;
}
