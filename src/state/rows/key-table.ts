import type { Key } from '../../data/stored/key.js';
import { grown, newWords } from '../memory/arrays.js';
import { END_OF_ORDER, type HashList, orderOf } from '../spill/store-order.js';
import { copyWords, DELETED_VALUE, ENTRY_HEADER_WORDS, type RunWriter } from '../stored/runs.js';
import type { TableId } from '../stores/partition-store.js';
import { doubled, homeOf, link, unlink } from './hash-index.js';
import { RowSet } from './row-set.js';

// These are the first words of a row. The numeric columns follow them.
/** Holds the owner's flags in the low byte, and the key's length above it. It is 0 in a free row. */
const META = 0;
const HASH = 1;
/** Holds a short key inline, or the offset of a longer key in the arena. */
const KEY = 2;
/** With a longer key, and in a free row: how many words of the arena the row has. */
const KEY_ROOM = 3;
const INLINE_KEY_WORDS = 2;
const HEADER_DOUBLES = 2;

const INITIAL_ROWS = 8;
const WARM_FROM_ROWS = 2048;
const SMALL_INDEX_WORDS = 256;
/** A list of rows is sized from a sample that has about this many of them. */
const SAMPLED_ROWS = 64;
/** The index is at least a quarter full, and the arena two thirds, unless rows have been removed. */
const INDEX_BYTES_PER_ROW = 32;
const ARENA_BYTES_PER_WORD = 6;
const NO_WORDS = new Int32Array(0);

/**
 * Maps keys to rows of `width` numbers, wholly in typed arrays, so the garbage collector never walks it.
 *
 * A row keeps its number until it is removed. The index holds (hash, row + 1) pairs, so a lookup touches one index line and one row.
 */
export class KeyTable {
  /** The rows, viewed as doubles. `columnsOf` gives a row's offset here. Any insert may replace the array. */
  numbers: Float64Array;
  size = 0;
  /** No row at or above this is in use. */
  end = 0;
  /** Keeps the loads of `warm` from being optimised away. */
  warmed = 0;

  private words: Int32Array;
  private readonly strideWords: number;
  private index: Int32Array;
  /** The free rows below `end`, as a stack. */
  private free: Int32Array = NO_WORDS;
  private arena: Int32Array = NO_WORDS;
  private arenaEnd = 0;
  private arenaLiveWords = 0;
  /** The most words of rows and keys that it had before they were last recycled or compacted. */
  private earlierWords = 0;

  constructor(
    readonly width: number,
    expectedRows: number = 0,
  ) {
    const rows = Math.max(expectedRows, INITIAL_ROWS);
    this.strideWords = (HEADER_DOUBLES + width) * 2;
    this.index = newWords(2 ** Math.ceil(Math.log2(rows * 4)));
    this.words = newWords(rows * this.strideWords);
    this.numbers = new Float64Array(this.words.buffer, 0, this.words.length / 2);
  }

  /** The most memory that the rows in use would take in a table of their own. */
  get sizeBytes(): number {
    return this.size * (this.strideWords * 4 + INDEX_BYTES_PER_ROW) + this.arenaLiveWords * ARENA_BYTES_PER_WORD;
  }

  /** The memory that it holds beyond that, for rows that have been removed. */
  get spareBytes(): number {
    return Math.max((this.touchedWords + this.index.length + this.free.length) * 4 - this.sizeBytes, 0);
  }

  sizeBytesOf(row: number): number {
    return (this.strideWords + (this.words[row * this.strideWords + META]! >>> 8)) * 4;
  }

  columnsOf(row: number): number {
    return ((row * this.strideWords) >> 1) + HEADER_DOUBLES;
  }

  isUsed(row: number): boolean {
    return this.words[row * this.strideWords + META] !== 0;
  }

  flagsOf(row: number): number {
    return this.words[row * this.strideWords + META]! & 0xff;
  }

  changeFlags(row: number, clear: number, set: number): void {
    const at = row * this.strideWords + META;
    this.words[at] = (this.words[at]! & ~clear) | set;
  }

  hashOf(row: number): number {
    return this.words[row * this.strideWords + HASH]!;
  }

  /** Lists, sorted, about `wanted` rows that come next in store order from `from`. Returns the order that they go up to. */
  listFrom(from: number, wanted: number, list: HashList): number {
    const { index } = this;
    // A row's place in the index has nothing to do with its order, so any part of the index is a fair sample.
    const sampleWords = Math.min(index.length, Math.ceil((index.length * SAMPLED_ROWS) / wanted / 2) * 2);
    listRange(index.subarray(0, sampleWords), from, END_OF_ORDER, list);
    const sampled = Math.ceil((wanted * sampleWords) / index.length);
    const to = sampled < list.count ? orderOf(list.hashes[sampled]!) + 1 : END_OF_ORDER;
    listRange(index, from, to, list);
    return to;
  }

  /** Points `key` at the row's key, until the next insert. */
  keyOf(row: number, key: Key): Key {
    const at = row * this.strideWords;
    key.length = this.words[at + META]! >>> 8;
    key.hash = this.words[at + HASH]!;
    const isInline = key.length <= INLINE_KEY_WORDS;
    key.words = isInline ? this.words : this.arena;
    key.at = isInline ? at + KEY : this.words[at + KEY]!;
    return key;
  }

  /** Returns the key's row, or -1. */
  find(key: Key): number {
    const { index } = this;
    const { hash } = key;
    const mask = index.length - 1;
    for (let at = homeOf(hash, mask); ; at = (at + 2) & mask) {
      const row = index[at + 1]! - 1;
      if (row < 0 || (index[at] === hash && this.hasKey(row, key))) return row;
    }
  }

  /** Below this size a table stays in the CPU cache by itself. */
  get needsWarming(): boolean {
    return this.size >= WARM_FROM_ROWS;
  }

  /**
   * Prefetches what lookups of these hashes will need, and puts the likely row of each, or -1, in `rows`. The loads of
   * one pass are independent, so the CPU overlaps their cache misses, which the lookups themselves would suffer one by
   * one.
   */
  warm(hashes: Int32Array, count: number, rows: Int32Array): void {
    const { index } = this;
    const mask = index.length - 1;
    let sum = 0;
    for (let i = 0; i < count; i++) sum ^= index[homeOf(hashes[i]!, mask)]!;
    for (let i = 0; i < count; i++) {
      const hash = hashes[i]!;
      let at = homeOf(hash, mask);
      while (index[at] !== hash && index[at + 1] !== 0) at = (at + 2) & mask;
      rows[i] = index[at + 1]! - 1;
    }
    this.warmed = sum;
    this.warmRows(rows, count);
  }

  /** Replaces each -1 in `rows` by one of the free rows that the next inserts will get, and prefetches those. */
  warmFree(rows: Int32Array, count: number): void {
    for (let i = 0, top = this.end - this.size; i < count && top > 0; i++)
      if (rows[i]! < 0) rows[i] = this.free[--top]!;
    this.warmRows(rows, count);
  }

  warmRows(rows: Int32Array, count: number): void {
    const { words, arena, strideWords } = this;
    let sum = 0;
    for (let i = 0; i < count; i++) {
      const at = Math.max(rows[i]!, 0) * strideWords;
      sum ^= words[at]! ^ words[at + strideWords - 1]!;
    }
    for (let i = 0; i < count && this.arenaLiveWords > 0; i++) {
      const at = Math.max(rows[i]!, 0) * strideWords;
      if (words[at + META]! >>> 8 > INLINE_KEY_WORDS) sum ^= arena[words[at + KEY]!]!;
    }
    this.warmed ^= sum;
  }

  /** Adds a key that is not there. The row has no flags, and its columns are the caller's to set. */
  insert(key: Key): number {
    if (this.size * 4 >= this.index.length) this.index = doubled(this.index);
    const isInline = key.length <= INLINE_KEY_WORDS;
    const row = this.allocateRow();
    const { words } = this;
    const at = row * this.strideWords;
    if (isInline) {
      copyWords(key.words, key.at, key.length, words, at + KEY);
    } else {
      // A full cache replaces its keys all the time. Reusing their room spares it one new arena after another.
      if (words[at + KEY_ROOM]! < key.length) this.allocateKey(at, key.length);
      this.arenaLiveWords += key.length;
      copyWords(key.words, key.at, key.length, this.arena, words[at + KEY]!);
    }
    words[at + META] = key.length << 8;
    words[at + HASH] = key.hash;
    link(this.index, key.hash, row + 1);
    this.size++;
    return row;
  }

  /**
   * Removes every row and keeps the memory. Windows that follow each other are about the same size, and fresh memory
   * costs page faults and full collections. Returns false, doing nothing, if most of the memory was going unused.
   */
  recycle(): boolean {
    if (this.end * 16 < this.index.length && this.index.length > SMALL_INDEX_WORDS) return false;
    this.index.fill(0);
    this.earlierWords = this.touchedWords;
    this.size = this.end = this.arenaEnd = this.arenaLiveWords = 0;
    return true;
  }

  remove(row: number): void {
    const { words } = this;
    const at = row * this.strideWords;
    unlink(this.index, words[at + HASH]!, row + 1);
    const keyWords = words[at + META]! >>> 8;
    if (keyWords > INLINE_KEY_WORDS) this.arenaLiveWords -= keyWords;
    else words[at + KEY_ROOM] = 0;
    words[at + META] = 0;
    const count = this.end - this.size--;
    if (count === this.free.length) this.free = grown(this.free, grownSize(count + 8));
    this.free[count] = row;
  }

  /**
   * Appends the row as an entry whose value is its columns and then `extraBytes`, or as a deletion if that is
   * `DELETED_VALUE`. Returns the word at which the caller writes the extra bytes.
   */
  writeEntry(row: number, table: TableId, extraBytes: number, out: RunWriter): number {
    const { words } = this;
    const at = row * this.strideWords;
    const keyWords = words[at + META]! >>> 8;
    const columnWords = extraBytes === DELETED_VALUE ? 0 : this.width * 2;
    const entryAt = out.reserve(table, ENTRY_HEADER_WORDS + keyWords + columnWords + ((extraBytes + 3) >> 2));
    const target = out.words;
    const keyAt = entryAt + ENTRY_HEADER_WORDS;
    target[entryAt] = (words[at + HASH]! & 0xff000000) | keyWords;
    target[entryAt + 1] = columnWords * 4 + extraBytes;
    if (keyWords <= INLINE_KEY_WORDS) copyWords(words, at + KEY, keyWords, target, keyAt);
    else copyWords(this.arena, words[at + KEY]!, keyWords, target, keyAt);
    copyWords(words, at + HEADER_DOUBLES * 2, columnWords, target, keyAt + keyWords);
    return keyAt + keyWords + columnWords;
  }

  /** Sets the row's first `count` columns from an entry's value. */
  readColumns(row: number, words: Int32Array, at: number, count: number): void {
    copyWords(words, at, count * 2, this.words, row * this.strideWords + HEADER_DOUBLES * 2);
  }

  private get touchedWords(): number {
    return Math.max(this.end * this.strideWords + this.arenaEnd, this.earlierWords);
  }

  private hasKey(row: number, key: Key): boolean {
    const { words } = this;
    const { length } = key;
    const at = row * this.strideWords;
    if (words[at + META]! >>> 8 !== length) return false;
    const { words: other, at: otherAt } = key;
    if (length === INLINE_KEY_WORDS)
      return words[at + KEY] === other[otherAt] && words[at + KEY + 1] === other[otherAt + 1];
    const own = length <= INLINE_KEY_WORDS ? words : this.arena;
    const ownAt = length <= INLINE_KEY_WORDS ? at + KEY : words[at + KEY]!;
    for (let i = 0; i < length; i++) if (own[ownAt + i] !== other[otherAt + i]) return false;
    return true;
  }

  private allocateRow(): number {
    if (this.size < this.end) return this.free[this.end - this.size - 1]!;
    if (this.end * this.strideWords === this.words.length) {
      this.words = grown(this.words, grownSize(this.end) * this.strideWords);
      this.numbers = new Float64Array(this.words.buffer, 0, this.words.length / 2);
    }
    this.words[this.end * this.strideWords + META] = this.words[this.end * this.strideWords + KEY_ROOM] = 0;
    return this.end++;
  }

  private allocateKey(at: number, length: number): void {
    if (this.arenaEnd + length > this.arena.length) {
      if (this.arenaLiveWords < this.arenaEnd) this.compactArena();
      // The room that is left pays for the next compaction, which looks at every row.
      const wanted = Math.max(grownSize(this.arenaLiveWords + length), this.end);
      if (wanted > this.arena.length) this.arena = grown(this.arena, wanted);
    }
    this.words[at + KEY] = this.arenaEnd;
    this.words[at + KEY_ROOM] = length;
    this.arenaEnd += length;
  }

  /** Moves the keys of live rows to the start of the arena. Meanwhile each key's first word is swapped with its row. */
  private compactArena(): void {
    const { words, arena, strideWords } = this;
    const starts = new RowSet();
    this.earlierWords = this.touchedWords;
    for (let at = 0; at < this.end * strideWords; at += strideWords) {
      const length = words[at + META]! >>> 8;
      if (length === 0 || length > INLINE_KEY_WORDS) words[at + KEY_ROOM] = length;
      if (length <= INLINE_KEY_WORDS) continue;
      const start = words[at + KEY]!;
      starts.add(start);
      words[at + KEY] = arena[start]!;
      arena[start] = at;
    }
    let end = 0;
    for (let start = starts.next(0); start >= 0; start = starts.next(start + 1)) {
      const at = arena[start]!;
      const length = words[at + KEY_ROOM]!;
      arena[start] = words[at + KEY]!;
      copyWords(arena, start, length, arena, end);
      words[at + KEY] = end;
      end += length;
    }
    this.arenaEnd = end;
  }
}

/** Small arrays double, to grow seldom; large ones grow by half, to waste little. */
function grownSize(size: number): number {
  return size < 65_536 ? size * 2 : size + (size >> 1);
}

function listRange(index: Int32Array, from: number, to: number, list: HashList): void {
  list.count = 0;
  for (let at = 0; at < index.length; at += 2) {
    if ((orderOf(index[at]!) - from) >>> 0 < to - from && index[at + 1] !== 0)
      list.push(index[at]!, index[at + 1]! - 1);
  }
  list.sort();
}
