import { RowReader } from '../../data/rows/row-reader.js';
import { decodeValue } from '../../data/stored/value.js';
import { noteDiscarded, returnableWords } from './arrays.js';

export const PAGE_BITS = 14;
export const PAGE_WORDS: number = 1 << PAGE_BITS;
/** A slab has this share of the cache's size, within these numbers of pages. */
const SLAB_SHARE = 1 / 16;
const MIN_SLAB_PAGES = 4;
const MAX_SLAB_PAGES = 512;

/** Some encoded values of one table. */
export class Page extends RowReader {
  end = 0;
  liveWords = 0;
  /** The list that has the page, and its place there. The pool may put another page in its place. */
  holder: (Page | undefined)[] | undefined = undefined;
  number = -1;

  constructor(
    words: Int32Array,
    readonly slab?: Slab,
  ) {
    super(words, decodeValue);
  }
}

interface Slab {
  readonly words: Int32Array;
  /** Only the pages that have ever been taken. */
  readonly pages: Page[];
  readonly free: Page[];
}

/**
 * The pages of one worker's cache. Those of the usual size are cut from slabs, and reused, since new memory costs page
 * faults. The allocator would keep single pages for ever, while a slab goes back to the system once rows need the room.
 */
export class PagePool {
  private readonly slabs: Slab[] = [];
  private readonly slabPages: number;
  private freePages = 0;

  constructor(cacheBytes: number) {
    const pages = Math.floor((cacheBytes * SLAB_SHARE) / (PAGE_WORDS * 4));
    this.slabPages = Math.min(Math.max(pages, MIN_SLAB_PAGES), MAX_SLAB_PAGES);
  }

  /** The memory of its slabs that has been used. */
  get sizeBytes(): number {
    return this.slabs.reduce((sum, { pages }) => sum + pages.length * PAGE_WORDS * 4, 0);
  }

  /** Puts an empty page at that place in `holder`. */
  take(lengthWords: number, holder: (Page | undefined)[], number: number): Page {
    const page = lengthWords === PAGE_WORDS ? this.usualPage() : new Page(new Int32Array(lengthWords));
    page.end = page.liveWords = 0;
    page.holder = holder;
    page.number = number;
    holder[number] = page;
    return page;
  }

  giveBack(page: Page): void {
    page.holder![page.number] = undefined;
    page.holder = undefined;
    if (page.slab === undefined) {
      noteDiscarded(page.words.byteLength);
      return;
    }
    page.slab.free.push(page);
    this.freePages++;
  }

  /** Frees the last slabs, for as long as their pages fit into the others. No record may be being handled. */
  trim(): void {
    while (this.freePages > this.slabPages) {
      const { pages, free } = this.slabs.pop()!;
      this.freePages -= free.length;
      for (const { holder, number, words, end, liveWords } of pages) {
        if (holder !== undefined)
          Object.assign(this.take(PAGE_WORDS, holder, number), { end, liveWords }).words.set(words);
      }
      noteDiscarded(pages.length * PAGE_WORDS * 4);
    }
  }

  /** The first slabs are filled first, so that the last has little to move. */
  private usualPage(): Page {
    const { slabs, slabPages } = this;
    if (this.freePages > 0) {
      this.freePages--;
      return slabs.find(({ free }) => free.length > 0)!.free.pop()!;
    }
    if ((slabs.at(-1)?.pages.length ?? slabPages) === slabPages)
      slabs.push({ words: returnableWords(slabPages * PAGE_WORDS), pages: [], free: [] });
    const slab = slabs.at(-1)!;
    const at = slab.pages.length * PAGE_WORDS;
    slab.pages.push(new Page(slab.words.subarray(at, at + PAGE_WORDS), slab));
    return slab.pages.at(-1)!;
  }
}
