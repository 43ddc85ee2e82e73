import { Key } from '../../data/stored/key.js';
import { grown } from '../memory/arrays.js';
import { entryHasKey, entryKey, isDeleted, nextEntry } from '../stored/runs.js';
import { type Blocks, PAGE_WORDS } from './blocks.js';
import { type Extent, FIRST_ENTRY } from './extent.js';
import type { IndexMemory } from './index-memory.js';
import { END_OF_ORDER, orderOf } from './store-order.js';

/** A cursor reads twice as much each time, up to its share of a batch within these limits. A remote read is a round trip. */
const LEAST_READ_BYTES = 16 * 1024;
const READ_BYTES = 64 * 1024;
const READ_SHARE = 1 / 8;

/** Takes entries in store order. */
export interface EntrySink {
  add(hash: number, words: Int32Array, at: number): void;
}

/** Walks one extent's entries, through a copy of a few of its blocks. */
class Cursor {
  words: Int32Array = new Int32Array(PAGE_WORDS);
  /** The offset of the hash of the next entry. */
  at = 0;
  end = 0;
  private extent!: Extent;
  private nextBlock = 0;
  private readBlocks = 0;

  constructor(private readonly blocks: Blocks) {}

  /** Returns what `moveTo` does, for the first entry whose order is `from` or more. */
  open(extent: Extent, from: number): number {
    this.extent = extent;
    this.nextBlock = from > extent.lowest ? extent.blockAt(from) : 0;
    this.readBlocks = 2;
    this.end = 0;
    let order = this.moveTo(0);
    while (order < from) order = this.moveTo(nextEntry(this.words, this.at + 1));
    return order;
  }

  /** Returns the order of the entry there, or `END_OF_ORDER` after the last. */
  moveTo(at: number): number {
    this.at = at;
    if (at === this.end) this.readMore();
    return this.end === 0 ? END_OF_ORDER : orderOf(this.words[this.at]!);
  }

  /** Whether one of the entries of the present order has the key. */
  has(key: Key): boolean {
    const { words, end } = this;
    for (let { at } = this; at < end && orderOf(words[at]!) === orderOf(key.hash); at = nextEntry(words, at + 1)) {
      if (words[at] === key.hash && entryHasKey(words, at + 1, key)) return true;
    }
    return false;
  }

  private readMore(): void {
    const { first, dataBlocks, sizeBytes } = this.extent;
    const readBytes = Math.min(Math.max(this.blocks.batchWords() * 4 * READ_SHARE, LEAST_READ_BYTES), READ_BYTES);
    const count = Math.min(
      this.readBlocks,
      Math.ceil((readBytes * dataBlocks) / sizeBytes),
      dataBlocks - this.nextBlock,
    );
    this.at = this.end = 0;
    if (this.words.byteLength > READ_BYTES * 4) this.words = new Int32Array(PAGE_WORDS);
    this.blocks.read(first + this.nextBlock, count, this.append);
    this.nextBlock += count;
    this.readBlocks = count * 2;
  }

  private readonly append = (block: Int32Array): void => {
    const { words, end } = this;
    this.end += block[0]! - FIRST_ENTRY;
    if (this.end > words.length) this.words = grown(words, this.end + end);
    this.words.set(block.subarray(FIRST_ENTRY, block[0]), end);
  };
}

/** Reads some extents as one sequence, with the newest entry of each key. It does one merge at a time. */
export class ExtentMerger {
  /** The bytes of all the entries that it has passed since `open`. */
  passedBytes = 0;
  private readonly cursors: Cursor[] = [];
  /** The order at each cursor, newest extent first. */
  private readonly orders: number[] = [];
  private readonly key = new Key();

  constructor(
    private readonly blocks: Blocks,
    private readonly indexes: IndexMemory,
  ) {}

  /** The extents come oldest first. */
  open(extents: readonly Extent[], from: number): void {
    const { cursors, orders } = this;
    this.passedBytes = orders.length = 0;
    for (const extent of extents.toReversed()) {
      if (extent.highest < from) continue;
      if (from > extent.lowest && !extent.hasFilter) this.indexes.load(extent);
      cursors[orders.length] ??= new Cursor(this.blocks);
      orders.push(cursors[orders.length]!.open(extent, from));
    }
  }

  /**
   * Gives `sink` the entries below the order `to`, until it has passed `limitBytes`. Returns the order to go on from,
   * which is `END_OF_ORDER` after the last entry.
   */
  copy(sink: EntrySink, keepsDeletions: boolean, limitBytes: number, to: number = END_OF_ORDER): number {
    const { cursors, orders } = this;
    for (let isFirst = true; ; isFirst = false) {
      let order = END_OF_ORDER;
      let newest = 0;
      let oldest = 0;
      for (let i = 0; i < orders.length; i++) {
        if (orders[i]! < order) newest = i;
        if (orders[i]! <= order) oldest = i;
        order = Math.min(order, orders[i]!);
      }
      if (order >= to || (this.passedBytes >= limitBytes && !isFirst)) return order;
      // The oldest goes first, so that the newer cursors still show what they hide.
      for (let i = oldest; i >= newest; i--) {
        if (orders[i] !== order) continue;
        const cursor = cursors[i]!;
        const { words, end } = cursor;
        let { at } = cursor;
        do {
          const isWanted = keepsDeletions || !isDeleted(words, at + 1);
          if (isWanted && (i === newest || !this.isHidden(words, at, newest, i))) sink.add(words[at]!, words, at + 1);
          at = nextEntry(words, at + 1);
        } while (at < end && orderOf(words[at]!) === order);
        this.passedBytes += (at - cursor.at) * 4;
        orders[i] = cursor.moveTo(at);
      }
    }
  }

  /** Whether one of the cursors from `newest` up to `own` has the key of the entry whose hash is at `at`. */
  private isHidden(words: Int32Array, at: number, newest: number, own: number): boolean {
    const { cursors, orders } = this;
    const key = entryKey(words, at + 1, this.key, words[at]!);
    for (let i = newest; i < own; i++) if (orders[i] === orders[own] && cursors[i]!.has(key)) return true;
    return false;
  }
}
