/**
 * An extent is some entries of one table, sorted in store order, in consecutive blocks that never change.
 *
 *     data block   its length, seven skips, and then each entry (`stored/runs.ts`) after its key's hash
 *     index block  its length, and the next part of the index
 *     index        the lowest order of each data block, and then a Bloom filter of the hashes
 *
 * Entries of equal order are in one block. A skip is 0, or the offset of an entry that is the first of its order.
 */
import type { Key } from '../../data/stored/key.js';
import { grown } from '../memory/arrays.js';
import { copyWords, entryHasKey, isDeleted, nextEntry } from '../stored/runs.js';
import { type Blocks, PAGE_WORDS } from './blocks.js';
import { HashList, orderOf } from './store-order.js';

export const FIRST_ENTRY = 8;
const SKIP_WORDS = 128;
const LEAST_FILL = 0.75;
const INDEX_WORDS = PAGE_WORDS - 1;
/** A key sets four bits of one word, so asking costs one cache miss. About one absent key in a hundred passes. */
const FILTER_BITS_PER_KEY = 12;
/** Orders are evenly spread within a key group, so a block is seldom further than this from where it is guessed. */
const GUESS_BLOCKS = 4;

export const NO_INDEX: Int32Array = new Int32Array(0);

export class Extent {
  /** As much of the index as is in memory: none, the blocks' orders, or all. */
  index: Int32Array = NO_INDEX;

  constructor(
    /** The id of its first block. */
    readonly first: number,
    readonly dataBlocks: number,
    readonly filterWords: number,
    readonly lowest: number,
    readonly highest: number,
    readonly sizeBytes: number,
    readonly entries: number,
    readonly deletions: number,
    /** 1 if it may replace or delete entries of older extents, or else 0. */
    readonly overlaps: number,
  ) {}

  /** The arguments of the constructor, as a root holds them. */
  get fields(): ConstructorParameters<typeof Extent> {
    const { first, dataBlocks, filterWords, lowest, highest, sizeBytes, entries, deletions, overlaps } = this;
    return [first, dataBlocks, filterWords, lowest, highest, sizeBytes, entries, deletions, overlaps];
  }

  /** The id after that of its last block. */
  get end(): number {
    return this.first + this.dataBlocks + Math.ceil(this.indexWords / INDEX_WORDS);
  }

  get indexWords(): number {
    return this.dataBlocks + this.filterWords;
  }

  get hasFilter(): boolean {
    return this.index.length > this.dataBlocks;
  }

  /** The filter must be in memory. */
  mayHave(hash: number): boolean {
    return (~this.index[this.dataBlocks + filterWordOf(hash, this.filterWords)]! & filterBitsOf(hash)) === 0;
  }

  /** Loads what a lookup will need of the index, without a branch on any of it. */
  warm(hash: number, order: number): number {
    if (order < this.lowest || order > this.highest || !this.hasFilter) return 0;
    return this.index[this.dataBlocks + filterWordOf(hash, this.filterWords)]! ^ this.index[this.guessAt(order)]!;
  }

  /** Returns the number of the data block that would hold the order. The blocks' orders must be in memory. */
  blockAt(order: number): number {
    const { index, dataBlocks } = this;
    const guess = this.guessAt(order);
    let low = guess > GUESS_BLOCKS && index[guess - GUESS_BLOCKS]! <= order ? guess - GUESS_BLOCKS : 0;
    let high =
      guess + GUESS_BLOCKS < dataBlocks && index[guess + GUESS_BLOCKS]! > order ? guess + GUESS_BLOCKS : dataBlocks;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (index[middle]! <= order) low = middle;
      else high = middle;
    }
    return low;
  }

  /** Reads the first `length` words of the index. */
  readIndex(blocks: Blocks, length: number): Int32Array {
    const index = new Int32Array(length);
    let at = 0;
    blocks.read(this.first + this.dataBlocks, Math.ceil(length / INDEX_WORDS), (block) => {
      index.set(block.subarray(1, 1 + Math.min(INDEX_WORDS, length - at)), at);
      at += INDEX_WORDS;
    });
    return index;
  }

  private guessAt(order: number): number {
    return (((order - this.lowest) / (this.highest - this.lowest + 1)) * this.dataBlocks) | 0;
  }
}

/** Returns the offset of the key's entry in a data block, or -1. */
export function findInBlock(block: Int32Array, key: Key): number {
  const { hash } = key;
  const order = orderOf(hash);
  let at = FIRST_ENTRY;
  for (let skip = 1; skip < FIRST_ENTRY && block[skip] !== 0 && orderOf(block[block[skip]!]!) <= order; skip++)
    at = block[skip]!;
  for (const end = block[0]!; at < end && orderOf(block[at]!) <= order; at = nextEntry(block, at + 1)) {
    if (block[at] === hash && entryHasKey(block, at + 1, key)) return at + 1;
  }
  return -1;
}

/** Writes one extent after another. */
export class ExtentWriter {
  private block: Int32Array = new Int32Array(PAGE_WORDS);
  private length = FIRST_ENTRY;
  private skips = 0;
  private order = -1;
  private readonly orders: number[] = [];
  private readonly added = new HashList();
  private sizeBytes = 0;
  private deletions = 0;

  constructor(
    private readonly blocks: Blocks,
    private readonly blockWords: () => number,
  ) {}

  /** Adds the entry at `at`. Entries come in store order, and no key comes twice. */
  add(hash: number, words: Int32Array, at: number): void {
    const count = nextEntry(words, at) - at;
    const order = orderOf(hash);
    if (order !== this.order) {
      if (this.length + 1 + count > this.blockWords() && this.mayEndBlock) this.endBlock();
      if (this.length === FIRST_ENTRY) this.orders.push(order);
      else if (this.length >= (this.skips + 1) * SKIP_WORDS && this.skips + 1 < FIRST_ENTRY)
        this.block[++this.skips] = this.length;
      this.order = order;
    }
    if (this.length + 1 + count > this.block.length) this.block = grown(this.block, this.length * 2 + 1 + count);
    this.block[this.length] = hash;
    copyWords(words, at, count, this.block, this.length + 1);
    this.length += 1 + count;
    this.added.push(hash, 0);
    if (isDeleted(words, at)) this.deletions++;
  }

  /** Returns the extent with all its index, or undefined if nothing was added. */
  finish(overlaps: boolean): Extent | undefined {
    const { blocks, orders, added } = this;
    if (added.count === 0) return undefined;
    this.endBlock();
    const filterWords = Math.ceil((added.count * FILTER_BITS_PER_KEY) / 32);
    const extent = new Extent(
      ...([blocks.end - orders.length, orders.length, filterWords, orders[0]!, this.order] as const),
      ...([this.sizeBytes, added.count, this.deletions, Number(overlaps)] as const),
    );
    extent.index = indexOf(orders, added, filterWords);
    for (let at = 0; at < extent.indexWords; at += INDEX_WORDS) {
      const part = extent.index.subarray(at, at + INDEX_WORDS);
      this.block[0] = 1 + part.length;
      this.block.set(part, 1);
      blocks.add(this.block);
    }
    this.order = -1;
    this.sizeBytes = this.deletions = added.count = orders.length = 0;
    return extent;
  }

  /** LMDB gives a large block whole pages, so one that would leave much of them empty takes more entries. */
  private get mayEndBlock(): boolean {
    return (
      this.length * 2 <= PAGE_WORDS || this.length >= Math.ceil(this.length / PAGE_WORDS) * PAGE_WORDS * LEAST_FILL
    );
  }

  private endBlock(): void {
    if (this.length === FIRST_ENTRY) return;
    this.block[0] = this.length;
    this.block.fill(0, this.skips + 1, FIRST_ENTRY);
    this.blocks.add(this.block);
    this.sizeBytes += this.length * 4;
    this.length = FIRST_ENTRY;
    this.skips = 0;
    if (this.block.length > PAGE_WORDS * 64) this.block = new Int32Array(PAGE_WORDS);
  }
}

function indexOf(orders: readonly number[], { hashes, count }: HashList, filterWords: number): Int32Array {
  const index = new Int32Array(orders.length + filterWords);
  index.set(orders);
  for (let i = 0; i < count; i++)
    index[orders.length + filterWordOf(hashes[i]!, filterWords)]! |= filterBitsOf(hashes[i]!);
  return index;
}

function filterWordOf(hash: number, filterWords: number): number {
  return ((Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) >>> 1) * filterWords * 2 ** -31) | 0;
}

function filterBitsOf(hash: number): number {
  const mixed = Math.imul(hash, 0xc2b2ae35);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17)) | (1 << (mixed >>> 12));
}
