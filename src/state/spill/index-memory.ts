import { noteDiscarded } from '../memory/arrays.js';
import type { Blocks } from './blocks.js';
import { type Extent, NO_INDEX } from './extent.js';

/** What an extent takes in memory without any of its index, and what an array takes beside its contents. */
const EXTENT_BYTES = 120;
const ARRAY_BYTES = 150;
/** Room is made in the largest of this many indexes. */
const CANDIDATES = 8;

/**
 * Keeps the indexes of a partition's extents in memory, as far as they fit its limit. Filters go first, and the largest
 * first, since a filter saves one read for each lookup whatever its size. All that goes can be read again.
 */
export class IndexMemory {
  private indexBytes = 0;
  private extents = 0;
  /** The extents with some index in memory, in the order in which they are looked at to make room. */
  private readonly loaded = new Set<Extent>();

  constructor(
    private readonly blocks: Blocks,
    private readonly limitBytes: () => number,
  ) {}

  get sizeBytes(): number {
    return this.indexBytes + this.extents * EXTENT_BYTES;
  }

  /** Takes an extent that has just been written, or one of a root. */
  add(extent: Extent): void {
    const { index } = extent;
    this.extents++;
    extent.index = NO_INDEX;
    this.setIndex(extent, index);
    this.makeRoom(0);
  }

  remove(extent: Extent): void {
    this.extents--;
    this.setIndex(extent, NO_INDEX);
  }

  /** Gives an extent without a filter the orders of its blocks, and its filter if there is room to spare. */
  load(extent: Extent): void {
    const hasRoom = this.sizeBytes + extent.indexWords * 4 < this.limitBytes() * 0.9;
    if (!hasRoom && extent.index !== NO_INDEX) return;
    const index = extent.readIndex(this.blocks, hasRoom ? extent.indexWords : extent.dataBlocks);
    this.makeRoom(bytesOf(index));
    this.setIndex(extent, index);
  }

  private makeRoom(wantedBytes: number): void {
    const { loaded } = this;
    while (this.sizeBytes + wantedBytes > this.limitBytes() && loaded.size > 0) {
      let largest: Extent | undefined;
      let left = Math.min(CANDIDATES, loaded.size);
      for (const extent of loaded) {
        if (largest === undefined || extent.index.length > largest.index.length) largest = extent;
        loaded.delete(extent);
        loaded.add(extent);
        if (--left === 0) break;
      }
      this.setIndex(largest!, largest!.hasFilter ? largest!.index.slice(0, largest!.dataBlocks) : NO_INDEX);
    }
  }

  private setIndex(extent: Extent, index: Int32Array): void {
    this.indexBytes += bytesOf(index) - bytesOf(extent.index);
    noteDiscarded(bytesOf(extent.index));
    extent.index = index;
    if (index === NO_INDEX) this.loaded.delete(extent);
    else this.loaded.add(extent);
  }
}

function bytesOf(index: Int32Array): number {
  return index === NO_INDEX ? 0 : ARRAY_BYTES + index.byteLength;
}
