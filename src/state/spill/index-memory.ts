import type { Blocks } from './blocks.js';
import { type Extent, NO_INDEX } from './extent.js';
import { IndexArena, SLACK } from './index-arena.js';

/** What an extent takes in memory, apart from the contents of its index. */
const EXTENT_BYTES = 240;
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
    return this.arena.sizeBytes + this.extents * EXTENT_BYTES;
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
    this.makeRoom(index.byteLength);
    this.arena.put(extent, index);
  }

  private get usedBytes(): number {
    return this.arena.liveWords * 4 * SLACK + this.extents * EXTENT_BYTES;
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
  }
}
