import { invariant } from '../../base/errors.js';
import { PAGE_BITS, PAGE_WORDS, type Page, type PagePool } from '../memory/page-pool.js';
import { copyWords } from '../stored/runs.js';

// The words before each value.
/** Its size in words. */
export const SIZE = 0;
/** How many words it has room for. */
export const ROOM = 1;
/** The mask of the shapes that it uses. */
export const USED = 2;
/** Its row, or -1 once it has been freed. */
const OWNER = 3;
export const BODY = 4;

const LEAST_PAGE_WORDS = 64;
const MAX_PAGES = 2 ** (32 - PAGE_BITS) - 1;
/** Pages are compacted while they take more than this many times what is in use. */
const SLACK = 1.5;
/** With that slack. */
const BYTES_PER_WORD = 6;

export function offsetOf(place: number): number {
  return place & (PAGE_WORDS - 1);
}

/**
 * The memory of one table's encoded values, which the garbage collector never walks. A place is a page's number and a
 * word in it. Values are appended to one open page, and a page that has become sparse has its values moved there.
 */
export class RowPages {
  private readonly pages: (Page | undefined)[] = [];
  private readonly unusedNumbers: number[] = [];
  private openNumber = -1;
  private hand = 0;
  private liveWords = 0;
  /** This leaves out the open page. */
  private closedWords = 0;

  constructor(
    private readonly pool: PagePool,
    private readonly moved: (owner: number, place: number) => void,
  ) {}

  get sizeBytes(): number {
    return this.liveWords * BYTES_PER_WORD;
  }

  pageOf(place: number): Page {
    return this.pages[place >>> PAGE_BITS]!;
  }

  heldBytesOf(place: number): number {
    return (BODY + this.pageOf(place).words[offsetOf(place) + ROOM]!) * BYTES_PER_WORD;
  }

  /** The caller sets the value's size, shapes and body. */
  allocate(owner: number, roomWords: number): number {
    const count = BODY + roomWords;
    const { open } = this;
    let number = this.openNumber;
    if (count * 4 > PAGE_WORDS) {
      number = this.add(count);
      this.closedWords += count;
    } else if (open === undefined || open.end + count > open.words.length) {
      number = this.openPage(count);
    }
    const page = this.pages[number]!;
    const at = page.end;
    page.words[at + ROOM] = roomWords;
    page.words[at + OWNER] = owner;
    page.end += count;
    page.liveWords += count;
    this.liveWords += count;
    return (number << PAGE_BITS) | at;
  }

  setOwner(place: number, owner: number): void {
    this.pageOf(place).words[offsetOf(place) + OWNER] = owner;
  }

  /** It may move other values. */
  free(place: number): void {
    const page = this.pageOf(place);
    const count = BODY + page.words[offsetOf(place) + ROOM]!;
    page.words[offsetOf(place) + OWNER] = -1;
    page.liveWords -= count;
    this.liveWords -= count;
    if (page.liveWords === 0) {
      if (page.number === this.openNumber) page.end = 0;
      else this.remove(place >>> PAGE_BITS);
    }
    if (this.closedWords > this.liveWords * SLACK + LEAST_PAGE_WORDS) this.compactOne();
  }

  /** Gives up all the values at once. */
  release(): void {
    for (const [number, page] of this.pages.entries()) if (page !== undefined) this.remove(number);
    this.openNumber = -1;
    this.liveWords = this.closedWords = 0;
  }

  private get open(): Page | undefined {
    return this.openNumber < 0 ? undefined : this.pages[this.openNumber];
  }

  private openPage(count: number): number {
    const { open, openNumber } = this;
    this.closedWords += open?.words.length ?? 0;
    if (open?.liveWords === 0) this.remove(openNumber);
    this.openNumber = this.add(Math.min(Math.max(this.liveWords, count * 4, LEAST_PAGE_WORDS), PAGE_WORDS));
    return this.openNumber;
  }

  private add(lengthWords: number): number {
    const number = this.unusedNumbers.pop() ?? this.pages.length;
    invariant(number < MAX_PAGES, 'one table caches at most 4 GB of values');
    this.pool.take(lengthWords, this.pages, number);
    return number;
  }

  private remove(number: number): void {
    const page = this.pages[number]!;
    this.unusedNumbers.push(number);
    this.closedWords -= page.words.length;
    this.pool.giveBack(page);
  }

  /** The closed pages are sparse on average, so the hand finds one. */
  private compactOne(): void {
    let page: Page | undefined;
    do {
      this.hand = (this.hand + 1) % this.pages.length;
      page = this.pages[this.hand];
    } while (page === undefined || page === this.open || page.liveWords * SLACK >= page.words.length);
    const { words } = page;
    for (let at = 0; at < page.end; at += BODY + words[at + ROOM]!) {
      const owner = words[at + OWNER]!;
      if (owner < 0) continue;
      const place = this.allocate(owner, words[at + ROOM]!);
      copyWords(words, at, BODY + words[at + SIZE]!, this.pageOf(place).words, offsetOf(place));
      this.moved(owner, place);
    }
    this.liveWords -= page.liveWords;
    this.remove(this.hand);
  }
}
