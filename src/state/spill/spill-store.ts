import type { BlockStore, TableId } from '../stores/partition-store.js';
import { Blocks, PAGE_WORDS } from './blocks.js';
import { Extent, ExtentWriter } from './extent.js';
import { ExtentMerger } from './extent-merger.js';
import { IndexMemory } from './index-memory.js';
import { Shard } from './shard.js';
import { StoredTable, type StoreParts } from './stored-table.js';

/** The shares of a partition's memory that the indexes may take, and that is written or cleaned at a time. */
const INDEX_SHARE = 1 / 2;
const BATCH_SHARE = 1 / 32;
const MAX_BATCH_BYTES = 2 * 1024 * 1024;
/** At this many unacknowledged batches, eviction and cleaning wait. */
const MAX_UNWRITTEN = 2;
/** The buffers of batches, and of the entries that they are made from, count as this many batches. */
const BUFFERED_BATCHES = 5;
const LEAST_BLOCK_WORDS = 32;

/** A table as a root lists it, with the counts that a restart would otherwise have to read it for. */
export interface RootTable {
  readonly stored: StoredTable;
  readonly entries: number;
  readonly loggedEntries: number;
}

/** The state that one partition's cache has evicted or written back. It is never the only copy of checkpointed state. */
export class SpillStore implements StoreParts {
  readonly blocks: Blocks;
  readonly indexes: IndexMemory;
  readonly writer: ExtentWriter;
  readonly merger: ExtentMerger;
  readonly due = new Map<Shard, StoredTable>();
  /** The size of a write to the store, and the least that is evicted at a time. */
  batchBytes = 0;
  private blockWords = PAGE_WORDS;
  private memoryBytes = 0;

  /** `sent` gets the promise of each call to the store. */
  constructor(
    private readonly store: BlockStore,
    sent: (written: Promise<void>) => void,
  ) {
    this.blocks = new Blocks(store, () => this.batchBytes / 4, sent);
    this.indexes = new IndexMemory(this.blocks, () => this.memoryBytes * INDEX_SHARE);
    this.writer = new ExtentWriter(this.blocks, () => this.blockWords);
    this.merger = new ExtentMerger(this.blocks, this.indexes);
  }

  /** The memory of its indexes and buffers. */
  get sizeBytes(): number {
    const { sizeBytes } = this.indexes;
    return sizeBytes === 0 ? 0 : sizeBytes + this.batchBytes * BUFFERED_BATCHES;
  }

  /** Whether it must be given no more until the store has caught up. */
  get isBehind(): boolean {
    return this.blocks.unwrittenBytes >= this.batchBytes * MAX_UNWRITTEN;
  }

  /**
   * Sizes the store for a partition with that much memory. If `mayReuse` is set, it tries to go back to the checkpoint
   * that the job starts from, and returns its tables. Otherwise it starts empty.
   */
  async open(memoryBytes: number, mayReuse: boolean): Promise<RootTable[] | undefined> {
    this.memoryBytes = memoryBytes;
    const batchWords = Math.floor(Math.min(memoryBytes * BATCH_SHARE, MAX_BATCH_BYTES) / 4);
    this.blockWords = Math.max(Math.min(batchWords >> 1, PAGE_WORDS), LEAST_BLOCK_WORDS);
    this.batchBytes = Math.max(batchWords, this.blockWords) * 4;
    const found = await this.store.open(mayReuse);
    if (found === undefined) return undefined;
    const tables = this.tablesOf(found.root);
    const extents = tables.flatMap(({ stored }) => stored.shards.flatMap((shard) => shard.extents));
    this.blocks.resume(
      found.end,
      extents.map(({ first, end }) => [first, end]),
    );
    return tables;
  }

  /**
   * Shards grow with the root of their table's size, and so does their number, which costs memory and goes in each root.
   * They grow faster while they are small, since each round of a small cache gives every one of them an extent.
   */
  shardBytes(tableBytes: number): number {
    const root = Math.sqrt(tableBytes * this.blockWords * 8);
    return Math.max(this.batchBytes * 2, Math.min(root * 4, MAX_BATCH_BYTES * 2), root);
  }

  /** Cleans one shard if any is due, and reports whether one was. */
  clean(): boolean {
    for (const [shard, table] of this.due) {
      this.due.delete(shard);
      table.clean(shard);
      return true;
    }
    return false;
  }

  saveRoot(checkpoint: number, tables: () => RootTable[]): void {
    this.blocks.saveRoot(checkpoint, () => {
      const root: number[] = [];
      for (const { stored, entries, loggedEntries } of tables()) {
        root.push(stored.id.slot, stored.id.namespace, entries, loggedEntries, stored.shards.length);
        for (const { from, extents } of stored.shards) {
          root.push(from, extents.length);
          for (const extent of extents) root.push(...extent.fields);
        }
      }
      return Float64Array.from(root);
    });
  }

  private tablesOf(root: Float64Array): RootTable[] {
    const tables: RootTable[] = [];
    let at = 0;
    // Whole numbers are made small integers again, which is what V8 has compiled their fields as.
    const next = (): number => (root[at] === (root[at]! | 0) ? root[at++]! | 0 : root[at++]!);
    while (at < root.length) {
      const id: TableId = { slot: next(), namespace: next() };
      const stored = new StoredTable(id, this);
      tables.push({ stored, entries: next(), loggedEntries: next() });
      stored.shards.length = 0;
      for (let shards = next(); shards > 0; shards--) {
        const shard = new Shard(next());
        stored.shards.push(shard);
        for (let extents = next(); extents > 0; extents--) {
          stored.add(shard, new Extent(...(Array.from({ length: Extent.length }, next) as Extent['fields'])));
        }
      }
    }
    return tables;
  }
}
