import type { RowWriter } from '../../data/rows/row-writer.js';
import { headerEnd } from '../../data/rows/shapes.js';
import { ITEM_HASH, ITEM_VALUE, ITEM_WORDS, LIST, ROW } from '../../data/stored/row.js';
import { decodeValue } from '../../data/stored/value.js';
import { grown, newWords } from '../memory/arrays.js';
import type { PagePool } from '../memory/page-pool.js';
import { copyWords, type RunWriter } from '../stored/runs.js';
import { ListCursor, ONE_ITEM } from './list-cursor.js';
import { itemsOf, type ObjectFormat } from './object-format.js';
import { BODY, offsetOf, ROOM, RowPages, SIZE, USED } from './row-pages.js';

/** What holding a live object costs beside the object. */
const LIVE_BYTES = 64;
const MAX_SETS_BETWEEN_WEIGHINGS = 16;
/** The words in a line of the processor's cache, and how many lines of a value are fetched ahead. */
const LINE_WORDS = 16;
const WARMED_LINES = 8;
const USUAL_ITEM_WORDS = 64;
const NO_PLACES = new Int32Array(0);

const packedItems = new ListCursor();

interface Live {
  readonly object: unknown;
  sizeBytes: number;
  /** How often the object has been set, and at which count it is next weighed. */
  sets: number;
  weighAt: number;
  weighings: number;
}

/** The objects of a table's rows, by row number. Each is either encoded, and decoded anew for each reader, or live. */
export class RowObjects {
  /** One more than the row's place in the pages, or 0. */
  private places: Int32Array = NO_PLACES;
  private readonly pages: RowPages;
  private live: (Live | undefined)[] = [];
  private liveBytes = 0;

  constructor(
    private readonly format: ObjectFormat,
    pool: PagePool,
  ) {
    this.pages = new RowPages(pool, (row, place) => {
      this.places[row] = place + 1;
    });
  }

  get sizeBytes(): number {
    return this.liveBytes + this.pages.sizeBytes;
  }

  get(row: number): unknown {
    const place = this.placeOf(row);
    if (place === -1) return this.liveAt(row)?.object;
    if (this.isPacked(row)) return this.format.packing!.unpack(this.openList(row, packedItems));
    return this.pages
      .pageOf(place)
      .seek((offsetOf(place) + BODY) * 4, this.format.shapes.readers)
      .read();
  }

  /** Returns 0 unless the row's object is live. */
  liveBytesOf(row: number): number {
    return this.liveAt(row)?.sizeBytes ?? 0;
  }

  /** Returns what clearing the row would free. */
  heldBytesOf(row: number): number {
    const place = this.placeOf(row);
    return place === -1 ? this.liveBytesOf(row) : this.pages.heldBytesOf(place);
  }

  /** If the object is to stay live, the row keeps what `own` makes of it. A refused object leaves the row as it was. */
  set(row: number, object: unknown, own?: (object: unknown, before: unknown) => unknown): void {
    const { format } = this;
    const live = this.liveAt(row);
    if (live !== undefined && live.object === object) {
      if (++live.sets >= live.weighAt) this.weigh(live);
    } else if (format.kind === 'lists') {
      this.setItems(row, itemsOf(object));
    } else {
      const writer = format.limitBytes === 0 ? undefined : format.encode(object, format.limitBytes);
      if (writer?.isOverLimit === false) this.put(row, writer.words, 0, writer.pad(), writer.used);
      else this.setLive(row, own === undefined ? object : own(object, live?.object));
    }
  }

  /** Takes a stored value, without decoding it if it can. */
  load(row: number, words: Int32Array, at: number, sizeBytes: number): void {
    const { shapes, limitBytes = Infinity } = this.format;
    const bodyAt = (words[at]! & 0xff) === ROW ? headerEnd(words, at) : undefined;
    const count = at + (sizeBytes >> 2) - bodyAt!;
    const used = bodyAt !== undefined && count * 4 <= limitBytes ? shapes.adopt(words, at) : undefined;
    if (used === undefined)
      this.set(row, decodeValue(new Uint8Array(words.buffer, words.byteOffset + at * 4, sizeBytes)));
    else this.put(row, words, bodyAt!, count, used);
  }

  /** Writes the stored form of the row's object. `reserve` is told its size, and returns the word of `out` to write it at. */
  store(row: number, out: RunWriter, reserve: (row: number, sizeBytes: number, out: RunWriter) => number): void {
    const place = this.placeOf(row);
    const writer = place === -1 || this.isPacked(row) ? this.format.encode(this.get(row)) : undefined;
    const { words } = writer ?? this.pages.pageOf(place);
    const at = offsetOf(place);
    const count = writer?.pad() ?? words[at + SIZE]!;
    const header = this.format.shapes.headerOf(writer?.used ?? words[at + USED]!);
    const to = reserve(row, (header.length + count) * 4, out);
    copyWords(header, 0, header.length, out.words, to);
    copyWords(words, writer === undefined ? at + BODY : 0, count, out.words, to + header.length);
  }

  /** Takes over the object that `other`, which has the same format, holds for its row `from`. */
  adopt(row: number, other: RowObjects, from: number): void {
    const place = other.placeOf(from);
    if (place === -1) {
      this.keepLive(row, other.live[from]!);
      return;
    }
    const { words } = other.pages.pageOf(place);
    const at = offsetOf(place);
    this.put(row, words, at + BODY, words[at + SIZE]!, words[at + USED]!);
  }

  /** Gives each object to its row's new number, which is at the old one in `numbers`. No value is copied. */
  renumber(numbers: Int32Array, rows: number): void {
    const { places, live } = this;
    this.places = places.length === 0 ? NO_PLACES : newWords(rows);
    for (let from = 0; from < places.length; from++) {
      if (places[from] === 0) continue;
      this.places[numbers[from]!] = places[from]!;
      this.pages.setOwner((places[from]! - 1) | 0, numbers[from]!);
    }
    this.live = [];
    this.liveBytes = 0;
    for (const [from, each] of live.entries()) if (each !== undefined) this.keepLive(numbers[from]!, each);
  }

  clear(row: number): void {
    const place = this.placeOf(row);
    if (place === -1) {
      this.dropLive(row);
      return;
    }
    this.places[row] = 0;
    this.pages.free(place);
  }

  release(): void {
    this.pages.release();
    this.places = NO_PLACES;
  }

  isPacked(row: number): boolean {
    const place = this.format.packing === undefined ? -1 : this.placeOf(row);
    return place !== -1 && (this.pages.pageOf(place).words[offsetOf(place) + BODY]! & 0xff) === LIST;
  }

  /** Gives a row that has no object an empty list. */
  beginList(row: number, roomWords: number): number {
    const place = this.allocate(row, Math.max(roomWords, this.format.listWords));
    const { words } = this.pages.pageOf(place);
    words[offsetOf(place) + SIZE] = 1;
    words[offsetOf(place) + USED] = 0;
    words[offsetOf(place) + BODY] = LIST;
    return place;
  }

  /** The row must have a list. */
  openList(row: number, cursor: ListCursor): ListCursor {
    const place = this.placeOf(row);
    return cursor.open(this.pages.pageOf(place), offsetOf(place), this.format.shapes.readers);
  }

  /** Puts what `item` holds before the item at `offset` in the row's list or in its place, or with 0 at the list's end. */
  putItem(row: number, item: RowWriter, stamp: number, hash: number, offset: number, replaces: boolean): void {
    const count = ITEM_VALUE + item.pad();
    let place = this.placeOf(row);
    if (place === -1) place = this.beginList(row, 1 + count);
    let page = this.pages.pageOf(place);
    const size = page.words[offsetOf(place) + SIZE]!;
    const oldCount = replaces ? page.words[offsetOf(place) + BODY + offset + ITEM_WORDS]! : 0;
    if (size + count - oldCount > page.words[offsetOf(place) + ROOM]!) {
      place = this.move(row, place, size * 2 + count - oldCount);
      page = this.pages.pageOf(place);
    }
    const { words } = page;
    const start = offsetOf(place);
    const at = start + BODY + (offset === 0 ? size : offset);
    if (!replaces) words[start + BODY]! += ONE_ITEM;
    if (offset > 0 && count !== oldCount) words.copyWithin(at + count, at + oldCount, start + BODY + size);
    words[start + SIZE] = size + count - oldCount;
    words[start + USED]! |= item.used;
    page.view.setFloat64(at * 4, stamp, true);
    words[at + ITEM_WORDS] = count;
    words[at + ITEM_HASH] = hash;
    copyWords(item.words, 0, count - ITEM_VALUE, words, at + ITEM_VALUE);
  }

  /** Works as `KeyTable.warm` does, in a pass for each level of pointers. The result depends on all its loads. */
  warm(rows: Int32Array, count: number): number {
    const { pages, live } = this;
    let sum = 0;
    if (this.places.length > 0) {
      for (let i = 0; i < count; i++) rows[i] = this.placeOf(rows[i]!);
      for (let i = 0; i < count; i++) if (rows[i] !== -1) sum ^= pages.pageOf(rows[i]!).words[offsetOf(rows[i]!)]!;
      for (let i = 0; i < count; i++) {
        if (rows[i] === -1) continue;
        const { words } = pages.pageOf(rows[i]!);
        const start = offsetOf(rows[i]!);
        // It goes back from the end, since that is where a list grows.
        for (
          let at = start + BODY - 1 + words[start + SIZE]!, left = WARMED_LINES;
          at > start && left > 0;
          at -= LINE_WORDS, left--
        )
          sum ^= words[at]!;
      }
    } else if (live.length > 0) {
      for (let i = 0; i < count; i++) sum ^= this.liveBytesOf(rows[i]!);
    }
    return sum;
  }

  private placeOf(row: number): number {
    return row >= 0 && row < this.places.length ? (this.places[row]! - 1) | 0 : -1;
  }

  private liveAt(row: number): Live | undefined {
    return row >= 0 && row < this.live.length ? this.live[row] : undefined;
  }

  private put(row: number, from: Int32Array, at: number, count: number, used: number): void {
    let place = this.placeOf(row);
    const room = place === -1 ? 0 : this.pages.pageOf(place).words[offsetOf(place) + ROOM]!;
    if (room < count || room > count * 4) {
      this.clear(row);
      // A value that grows a little then seldom has to move.
      place = this.allocate(row, place === -1 ? count : count + 1 + (count >> 3));
    }
    const { words } = this.pages.pageOf(place);
    words[offsetOf(place) + SIZE] = count;
    words[offsetOf(place) + USED] = used;
    copyWords(from, at, count, words, offsetOf(place) + BODY);
  }

  private allocate(row: number, roomWords: number): number {
    if (row >= this.places.length) this.places = grown(this.places, Math.ceil(row * 1.5) + 8);
    const place = this.pages.allocate(row, roomWords);
    this.places[row] = place + 1;
    return place;
  }

  /** Returns the new place, which freeing the old one may already have changed. */
  private move(row: number, old: number, roomWords: number): number {
    const place = this.allocate(row, roomWords);
    const [from, to] = [this.pages.pageOf(old).words, this.pages.pageOf(place).words];
    to[offsetOf(place) + SIZE] = from[offsetOf(old) + SIZE]!;
    to[offsetOf(place) + USED] = from[offsetOf(old) + USED]!;
    copyWords(from, offsetOf(old) + BODY, from[offsetOf(old) + SIZE]!, to, offsetOf(place) + BODY);
    this.pages.free(old);
    return this.placeOf(row);
  }

  /** `items` are stamp, value, stamp, value. Their hashes are 0. */
  private setItems(row: number, items: readonly unknown[]): void {
    // The smaller end stands for all the items, and the list has room to double, so that it need not move as it grows.
    const wordsOf = (value: unknown): number =>
      ITEM_VALUE + Math.min(this.format.encode(value).pad(), USUAL_ITEM_WORDS);
    const itemWords = Math.min(wordsOf(items[1]), wordsOf(items.at(-1)));
    this.clear(row);
    this.beginList(row, 1 + itemWords * items.length);
    for (let i = 0; i < items.length; i += 2)
      this.putItem(row, this.format.encode(items[i + 1]), items[i] as number, 0, 0, false);
  }

  /** Weighing comes first, since it refuses what cannot be stored. */
  private setLive(row: number, object: unknown): void {
    const sizeBytes = LIVE_BYTES + this.format.weigh(object, 0);
    this.clear(row);
    this.keepLive(row, { object, sizeBytes, sets: 0, weighAt: 2, weighings: 1 });
  }

  private keepLive(row: number, live: Live): void {
    while (this.live.length <= row) this.live.push(undefined);
    this.live[row] = live;
    this.liveBytes += live.sizeBytes;
  }

  /** An object that is changed in place is weighed less and less often. */
  private weigh(live: Live): void {
    const weighed = LIVE_BYTES + this.format.weigh(live.object, live.weighings++);
    // One that is growing is charged for half of what it may gain before it is weighed again.
    const sizeBytes = weighed + (Math.max(weighed - live.sizeBytes, 0) >> 1);
    this.liveBytes += sizeBytes - live.sizeBytes;
    live.sizeBytes = sizeBytes;
    live.weighAt = live.sets + Math.min(live.sets + 2, MAX_SETS_BETWEEN_WEIGHINGS);
  }

  private dropLive(row: number): void {
    this.liveBytes -= this.liveBytesOf(row);
    if (row < this.live.length) this.live[row] = undefined;
  }
}
