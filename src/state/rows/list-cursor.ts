import type { ReadShape } from '../../data/rows/shape-code.js';
import { ITEM_HASH, ITEM_VALUE, ITEM_WORDS, LIST } from '../../data/stored/row.js';
import type { Page } from '../memory/page-pool.js';
import { BODY, SIZE } from './row-pages.js';

/** The first word of a list has its count above its tag. */
export const ONE_ITEM = 1 << 8;
const ARRAY_HEADER_BYTES = 5;

/** Walks the items of one row's list where they lie, and decodes only those asked for. Its table must not change meanwhile. */
export class ListCursor {
  stamp = 0;
  /** Set by a visitor that wants no more items. */
  isStopped = false;
  private page!: Page;
  private readers!: ReadShape[];
  private start = 0;
  private at = 0;
  private nextAt = 0;

  open(page: Page, start: number, readers: ReadShape[]): this {
    this.page = page;
    this.readers = readers;
    this.start = start;
    this.nextAt = start + BODY + 1;
    this.isStopped = false;
    return this;
  }

  get count(): number {
    return this.page.words[this.start + BODY]! >>> 8;
  }

  get sizeBytes(): number {
    return this.page.words[this.start + SIZE]! * 4;
  }

  /** Where the item is in its list. */
  get offset(): number {
    return this.at - this.start - BODY;
  }

  get hash(): number {
    return this.page.words[this.at + ITEM_HASH]!;
  }

  /** Moves to the next item, and reports whether there is one. */
  next(): boolean {
    const { page, nextAt: at, start } = this;
    if (at === start + BODY + page.words[start + SIZE]!) return false;
    this.at = at;
    this.nextAt = at + page.words[at + ITEM_WORDS]!;
    this.stamp = page.view.getFloat64(at * 4, true);
    return true;
  }

  /** Goes to the item at an `offset` that it has given before. */
  moveTo(offset: number): this {
    this.nextAt = this.start + BODY + offset;
    this.next();
    return this;
  }

  /** Each call makes a new copy. */
  value(): unknown {
    return this.page.seek((this.at + ITEM_VALUE) * 4, this.readers).read();
  }

  /** For an item that is a pair. `second` may follow. */
  first(): unknown {
    return this.page.seek((this.at + ITEM_VALUE) * 4 + ARRAY_HEADER_BYTES, this.readers).read();
  }

  second(): unknown {
    return this.page.read();
  }

  /** The first part of the item must be a 32-bit integer, and stay one. */
  addToFirst(step: number): void {
    const at = (this.at + ITEM_VALUE) * 4 + ARRAY_HEADER_BYTES + 1;
    this.page.view.setInt32(at, this.page.view.getInt32(at, true) + step, true);
  }

  restamp(stamp: number): void {
    this.page.view.setFloat64(this.at * 4, stamp, true);
  }

  /** The list keeps its room. */
  removeAll(): void {
    this.page.words[this.start + SIZE] = 1;
    this.page.words[this.start + BODY] = LIST;
  }

  /** The caller tells the table that the row has changed. */
  remove(): void {
    const { at, nextAt, start } = this;
    const { words } = this.page;
    const end = start + BODY + words[start + SIZE]!;
    if (nextAt < end) words.copyWithin(at, nextAt, end);
    words[start + SIZE]! -= nextAt - at;
    words[start + BODY]! -= ONE_ITEM;
    this.nextAt = at;
  }
}
