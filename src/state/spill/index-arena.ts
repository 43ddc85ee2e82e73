import { grown, newWords, noteDiscarded } from '../memory/arrays.js';
import { type Extent, NO_INDEX } from './extent.js';

/** The arena is made this many times as long as its indexes, and grows if they leave less than half of that room. */
const SLACK = 1.125;
const LEAST_SLACK = 1.0625;
/** It is replaced by a smaller one once it is this many times as long. */
const MOST_SLACK = 2;

/**
 * One array that holds all of a partition's indexes, end to end. Arrays of their own, in all sizes and replacing one
 * another, would leave the allocator with gaps as large as themselves. Any call may move the index of any extent.
 */
export class IndexArena {
  /** The extents that have some of their index here. */
  readonly extents: Set<Extent> = new Set();
  liveWords = 0;
  private words: Int32Array = NO_INDEX;
  private end = 0;

  get sizeBytes(): number {
    return this.words.byteLength;
  }

  /** Gives an extent that has none here a copy of `index`. */
  put(extent: Extent, index: Int32Array): void {
    const wanted = this.liveWords + index.length;
    if (this.end + index.length > this.words.length) {
      const isTight = wanted * LEAST_SLACK > this.words.length;
      this.moveTo(isTight ? grown(this.words, Math.ceil(wanted * SLACK)) : this.words);
    }
    this.liveWords = wanted;
    this.extents.add(extent);
    this.append(extent, index);
  }

  /** Keeps only the first `length` words of an extent's index. */
  cut(extent: Extent, length: number): void {
    this.liveWords -= extent.index.length - length;
    extent.index = length === 0 ? NO_INDEX : extent.index.subarray(0, length);
    if (length === 0) this.extents.delete(extent);
    if (this.words.length <= this.liveWords * MOST_SLACK) return;
    noteDiscarded(this.sizeBytes);
    this.moveTo(newWords(Math.ceil(this.liveWords * SLACK)));
  }

  /** Gives all the memory back, without the copy that a smaller array would need. */
  clear(): void {
    noteDiscarded(this.sizeBytes);
    for (const extent of this.extents) extent.index = NO_INDEX;
    this.extents.clear();
    this.words = NO_INDEX;
    this.end = this.liveWords = 0;
  }

  /** Closes the gaps. `words` may be the same memory, so the indexes move in the order in which they lie. */
  private moveTo(words: Int32Array): void {
    this.words = words;
    this.end = 0;
    for (const extent of [...this.extents].sort((a, b) => a.index.byteOffset - b.index.byteOffset))
      this.append(extent, extent.index);
  }

  private append(extent: Extent, index: Int32Array): void {
    this.words.set(index, this.end);
    extent.index = this.words.subarray(this.end, this.end + index.length);
    this.end += index.length;
  }
}
