import type { Blocks } from './blocks.js';
import { type Extent, NO_INDEX } from './extent.js';
import { IndexArena } from './index-arena.js';

/** What an extent takes in memory without any of its index, and what an array takes beside its contents. */
const EXTENT_BYTES = 120;
const ARRAY_BYTES = 120;
/** Indexes count as this much larger. It is more than the arena's slack, so a few more extents do not pass the limit. */
const SLACK = 1.2;
/** Room is made in the largest of this many indexes. */
const CANDIDATES = 8;

/**
 * Keeps the indexes of a partition's extents in memory, as far as they fit its limit. Filters go first, and the largest
 * first, since a filter saves one read for each lookup whatever its size. All that goes can be read again.
 */
export class IndexMemory {
  private readonly arena = new IndexArena();
  private extents = 0;

  constructor(
    private readonly blocks: Blocks,
    private readonly limitBytes: () => number,
  ) {}

  get sizeBytes(): number {
    return this.arena.sizeBytes + this.objectBytes;
  }

  /** Takes an extent that has just been written, or one of a root. */
  add(extent: Extent): void {
    this.extents++;
    this.makeRoom(extent.index.byteLength);
    if (extent.index !== NO_INDEX) this.arena.put(extent, extent.index);
    this.makeRoom(0);
  }

  remove(extent: Extent): void {
    this.extents--;
    this.arena.cut(extent, 0);
  }

  /** Gives an extent without a filter the orders of its blocks, and its filter if there is room to spare. */
  load(extent: Extent): void {
    const hasRoom = this.usedBytes + extent.indexWords * 4 < this.limitBytes() * 0.9;
    if (!hasRoom && extent.index !== NO_INDEX) return;
    const index = extent.readIndex(this.blocks, hasRoom ? extent.indexWords : extent.dataBlocks);
    this.arena.cut(extent, 0);
    this.makeRoom(index.byteLength + ARRAY_BYTES);
    this.arena.put(extent, index);
  }

  private get objectBytes(): number {
    return this.extents * EXTENT_BYTES + this.arena.extents.size * ARRAY_BYTES;
  }

  private get usedBytes(): number {
    return this.arena.liveWords * 4 * SLACK + this.objectBytes;
  }

  /** It looks at the extents in turn, by moving each to the end of the arena's set. */
  private makeRoom(wantedBytes: number): void {
    const loaded = this.arena.extents;
    while (this.usedBytes + wantedBytes * SLACK > this.limitBytes() && loaded.size > 0) {
      let largest: Extent | undefined;
      let left = Math.min(CANDIDATES, loaded.size);
      for (const extent of loaded) {
        if (largest === undefined || extent.index.length > largest.index.length) largest = extent;
        loaded.delete(extent);
        loaded.add(extent);
        if (--left === 0) break;
      }
      this.arena.cut(largest!, largest!.hasFilter ? largest!.dataBlocks : 0);
    }
    if (this.sizeBytes + ARRAY_BYTES > this.limitBytes()) this.arena.clear();
  }
}
