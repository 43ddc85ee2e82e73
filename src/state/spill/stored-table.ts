import { Key } from '../../data/stored/key.js';
import { entryKey, isDeleted, nextEntry, type Run, type RunWriter } from '../stored/runs.js';
import type { TableId } from '../stores/partition-store.js';
import type { Blocks } from './blocks.js';
import { type Extent, type ExtentWriter, findInBlock, NO_INDEX } from './extent.js';
import type { ExtentMerger } from './extent-merger.js';
import type { IndexMemory } from './index-memory.js';
import { Shard } from './shard.js';
import { END_OF_ORDER, HashList, orderOf } from './store-order.js';

const written = new HashList();
const writtenKey = new Key();

/** What the stored tables of one partition share. */
export interface StoreParts {
  readonly blocks: Blocks;
  readonly indexes: IndexMemory;
  readonly writer: ExtentWriter;
  readonly merger: ExtentMerger;
  /** The shards that are due to be cleaned, with their tables. */
  readonly due: Map<Shard, StoredTable>;
  /** About how much of a table of that size is cleaned at a time. */
  shardBytes(tableBytes: number): number;
}

/** Says that a write is part of building the store from a checkpoint, which gives no key twice. */
export interface Rebuild {
  /** About how much of a key group one write holds. New shards leave room for the rest, so that none needs a merge. */
  readonly share: number;
}

/** The entries of one table that have left the cache: a log-structured merge tree, cut into shards by store order. */
export class StoredTable {
  /** The block that `find` has read last. */
  block: Int32Array = NO_INDEX;
  /** It counts the writes, so that a reader can tell whether its copy of some entries is still true. */
  writes = 0;
  /** Keeps the loads of `warm` from being optimised away. */
  warmed = 0;
  /** In order. There is always one, and the first is from 0. */
  readonly shards: Shard[] = [new Shard(0)];
  private sizeBytes = 0;

  constructor(
    readonly id: TableId,
    private readonly parts: StoreParts,
  ) {}

  /** Returns the offset in `block` of the key's entry, or -1 if it has no value. */
  find(key: Key): number {
    const { hash } = key;
    const order = orderOf(hash);
    const { extents } = this.shards[this.shardAt(order)]!;
    for (let i = extents.length - 1; i >= 0; i--) {
      const extent = extents[i]!;
      if (!this.mayHave(extent, hash, order)) continue;
      this.block = this.parts.blocks.get(extent.first + extent.blockAt(order));
      const at = findInBlock(this.block, key);
      if (at >= 0) return isDeleted(this.block, at) ? -1 : at;
    }
    return -1;
  }

  /** Prepares for lookups of the hashes that have -1 in `rows`, so that their waits for memory or a server overlap. */
  warm(hashes: Int32Array, count: number, rows: Int32Array): void {
    const { blocks } = this.parts;
    let sum = 0;
    for (let i = 0; i < count; i++) {
      if (rows[i]! >= 0) continue;
      const hash = hashes[i]!;
      const order = orderOf(hash);
      const { extents } = this.shards[this.shardAt(order)]!;
      for (let n = 0; n < extents.length; n++) sum ^= extents[n]!.warm(hash, order);
    }
    this.warmed = sum;
    if (!blocks.fetchesAhead) return;
    const ids: number[] = [];
    for (let i = 0; i < count; i++) {
      if (rows[i]! >= 0) continue;
      const order = orderOf(hashes[i]!);
      const extent = this.shards[this.shardAt(order)]!.extents.findLast((each) =>
        this.mayHave(each, hashes[i]!, order),
      );
      if (extent !== undefined) ids.push(extent.first + extent.blockAt(order));
    }
    blocks.expect(ids);
  }

  /**
   * Copies to `out` about `limitBytes` of the entries that have a value, from the order `from` and below `to`. Returns
   * the order to go on from.
   */
  read(from: number, to: number, limitBytes: number, out: RunWriter): number {
    const { id, shards } = this;
    const { merger } = this.parts;
    const number = this.shardAt(from);
    merger.open(shards[number]!.extents, from);
    const next = merger.copy({ add: (_hash, words, at) => out.copyEntry(id, words, at) }, false, limitBytes, to);
    return Math.min(next, to, shards[number + 1]?.from ?? END_OF_ORDER);
  }

  /** Writes a run's entries and deletions, which have no key twice. */
  write(words: Int32Array, { start, end }: Run, rebuild?: Rebuild): void {
    const { shards, parts } = this;
    const halfBytes = parts.shardBytes(this.sizeBytes) / 2;
    const firstBytes = halfBytes * (rebuild?.share ?? 1);
    this.writes++;
    written.count = 0;
    for (let at = start; at < end; at = nextEntry(words, at)) written.push(entryKey(words, at, writtenKey).hash, at);
    written.sort();
    for (let next = 0; next < written.count; ) {
      const lowest = orderOf(written.hashes[next]!);
      let number = this.shardAt(lowest);
      const isAfter = !shards[number]!.overlaps(lowest, END_OF_ORDER);
      if (isAfter && shards[number]!.sizeBytes >= firstBytes) shards.splice(++number, 0, new Shard(lowest));
      const first = next;
      next = endOfExtent(words, first, shards[number + 1]?.from ?? END_OF_ORDER, isAfter ? firstBytes : halfBytes);
      this.writeExtent(shards[number]!, words, first, next, rebuild === undefined);
      this.review(shards[number]!);
    }
  }

  /** Merges some or all of a shard's extents, which frees what they have replaced. A large shard becomes several. */
  clean(shard: Shard): void {
    const { shards } = this;
    const { merger, writer } = this.parts;
    const limitBytes = this.parts.shardBytes(this.sizeBytes);
    const from = shard.mergeFrom(limitBytes);
    if (from < 0) return;
    const partBytes = from > 0 ? Infinity : shard.sizeBytes / Math.ceil(shard.sizeBytes / limitBytes);
    const merged = shard.extents.splice(from);
    const overlaps = from > 0 && merged.some((extent) => extent.overlaps === 1);
    let number = this.shardAt(shard.from);
    merger.open(merged, 0);
    for (let parts = 1, next = 0; next < END_OF_ORDER; parts++) {
      next = merger.copy(writer, from > 0, partBytes * parts);
      const extent = writer.finish(overlaps);
      if (extent === undefined) continue;
      if (from === 0 && shard.extents.length > 0) shards.splice(++number, 0, new Shard(extent.lowest));
      this.add(shards[number]!, extent);
    }
    for (const extent of merged) this.remove(extent);
    if (shard.extents.length > 0 || shards.length === 1) return;
    shards.splice(number, 1);
    shards[0]!.from = 0;
  }

  /** Frees all its blocks, without reading any. */
  drop(): void {
    for (const shard of this.shards) {
      this.parts.due.delete(shard);
      for (const extent of shard.extents.splice(0)) this.remove(extent);
    }
  }

  add(shard: Shard, extent: Extent): void {
    shard.extents.push(extent);
    this.sizeBytes += extent.sizeBytes;
    this.parts.indexes.add(extent);
  }

  private remove(extent: Extent): void {
    this.sizeBytes -= extent.sizeBytes;
    this.parts.indexes.remove(extent);
    this.parts.blocks.free(extent.first, extent.end);
  }

  private review(shard: Shard): void {
    if (shard.mergeFrom(this.parts.shardBytes(this.sizeBytes)) >= 0) this.parts.due.set(shard, this);
  }

  /** Writes the sorted entries from `first` up to `end`. */
  private writeExtent(shard: Shard, words: Int32Array, first: number, end: number, mayReplace: boolean): void {
    const { writer } = this.parts;
    const { hashes, values } = written;
    const overlaps = mayReplace && shard.overlaps(orderOf(hashes[first]!), orderOf(hashes[end - 1]!));
    for (let i = first; i < end; i++)
      if (overlaps || !isDeleted(words, values[i]!)) writer.add(hashes[i]!, words, values[i]!);
    const extent = writer.finish(overlaps);
    if (extent !== undefined) this.add(shard, extent);
  }

  /** If it returns true, the orders of the extent's blocks are in memory. */
  private mayHave(extent: Extent, hash: number, order: number): boolean {
    if (order < extent.lowest || order > extent.highest) return false;
    if (!extent.hasFilter) this.parts.indexes.load(extent);
    return !extent.hasFilter || extent.mayHave(hash);
  }

  private shardAt(order: number): number {
    const { shards } = this;
    let low = 0;
    for (let high = shards.length; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (shards[middle]!.from <= order) low = middle;
      else high = middle;
    }
    return low;
  }
}

/** Returns the end of the sorted entries from `first` on that are below the order `to` and fit in about `limitBytes`. */
function endOfExtent(words: Int32Array, first: number, to: number, limitBytes: number): number {
  const { hashes, values, count } = written;
  let end = first;
  for (let sizeBytes = 0, last = -1; end < count; end++) {
    const order = orderOf(hashes[end]!);
    if (order >= to || (sizeBytes >= limitBytes && order !== last)) break;
    sizeBytes += (nextEntry(words, values[end]!) - values[end]! + 1) * 4;
    last = order;
  }
  return end;
}
