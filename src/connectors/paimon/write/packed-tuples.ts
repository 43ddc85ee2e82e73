/**
 * Tuples that wait to be sorted. As arrays on the heap they would be copied by the garbage collector, and each pass over
 * them in key order would miss the processor's cache at every cell. Here a tuple is a few neighbouring numbers.
 */
import type { Cell } from '../../../formats/parquet/cells.js';
import type { Projection } from '../format/binary-row.js';
import { type Comparison, comparisonOf, type Tuple } from '../format/cells.js';

const FIRST_TUPLES = 2;
/** The first page doubles up to this many tuples, and later ones have it from the start. */
const PAGE_BITS = 12;
const PAGE_TUPLES = 2 ** PAGE_BITS;
/** So many short texts of each column are kept once, however often they come. */
const SHARED_TEXTS = 1024;
const SHARED_CHARACTERS = 64;
/** Sharing starts at this many tuples, since small piles are many, and gain nothing from it. */
const SHARING_TUPLES = 256;
const RADIX_BITS = 11;
const RADIX = 2 ** RADIX_BITS;
/** What `refs` has for a cell that is in `numbers`, and for null. */
const NUMBER = 0;
const NULL = 1;

export interface Page {
  readonly numbers: Float64Array;
  /** The index in `others` of each cell. */
  readonly refs: Int32Array;
}

export class PackedTuples {
  count = 0;
  /** Only keeps V8 from leaving out the reads that bring tuples into the processor's cache. */
  touched = 0;
  private readonly pages: Page[];
  private readonly others: Cell[] = [null, null];
  /** By column. It is null once the column has shown too many different texts. */
  private readonly shared: (Map<string, number> | null | undefined)[] = [];

  constructor(
    private readonly width: number,
    /** Full pages to use again. V8 collects the whole heap whenever some megabytes of new ones have been made. */
    private readonly spares: Page[],
  ) {
    this.pages = [pageOf(FIRST_TUPLES * width)];
  }

  add(tuple: Tuple): void {
    const { width, count } = this;
    const start = this.startOf(count);
    if (count > 0 && (start === 0 || start === this.pages[0]!.refs.length)) this.grow();
    const { numbers, refs } = this.pages[count >> PAGE_BITS]!;
    this.count++;
    for (let place = 0; place < width; place++) {
      const cell = tuple[place]!;
      if (typeof cell === 'number') numbers[start + place] = cell;
      refs[start + place] = typeof cell === 'number' ? NUMBER : cell === null ? NULL : this.refOf(cell, place);
    }
  }

  /** They are new arrays each time. */
  tuplesAt(indexes: Int32Array): Tuple[] {
    const { width } = this;
    const empty = new Array<Cell>(width).fill(null);
    const tuples: Tuple[] = [];
    // This loop waits for no result, so the processor overlaps its cache misses, and the next loop has none.
    let touched = 0;
    for (let i = 0; i < indexes.length; i++) {
      const { numbers, refs } = this.pages[indexes[i]! >> PAGE_BITS]!;
      const at = this.startOf(indexes[i]!);
      touched += numbers[at]! + numbers[at + width - 1]! + refs[at]!;
    }
    this.touched = touched;
    for (let i = 0; i < indexes.length; i++) {
      const tuple = empty.slice();
      const page = this.pages[indexes[i]! >> PAGE_BITS]!;
      const start = this.startOf(indexes[i]!);
      for (let place = 0; place < width; place++) tuple[place] = this.cellIn(page, start + place);
      tuples.push(tuple);
    }
    return tuples;
  }

  /** The tuples' indexes in the order of a key that has no nulls. Equal keys stay in the order in which they came. */
  orderBy(key: Projection): Int32Array {
    const comparisons = key.map(({ type }) => comparisonOf(type));
    const compare: Comparison<number> = (a, b) => {
      for (let i = 0; i < key.length; i++) {
        const { place } = key[i]!;
        const order = comparisons[i]!(this.cellAt(a, place), this.cellAt(b, place));
        if (order !== 0) return order;
      }
      return a - b;
    };
    const sorted = this.count < RADIX / 8 ? undefined : this.byInteger(key[0]!.place);
    if (sorted === undefined) return Int32Array.from(Array.from({ length: this.count }, (_, i) => i).sort(compare));
    const { order, values } = sorted;
    for (let start = 0, end = 1; key.length > 1 && start < order.length; start = end++) {
      while (end < order.length && values[end] === values[start]) end++;
      if (end - start > 1) order.set(Array.from(order.subarray(start, end)).sort(compare), start);
    }
    return order;
  }

  /** One cell of every tuple, which must be a 32-bit integer. */
  integersAt(place: number): Int32Array {
    return new Int32Array(this.count).map((_, i) => this.pages[i >> PAGE_BITS]!.numbers[this.startOf(i) + place]!);
  }

  /** Gives up the tuples, and keeps their full pages as spares. */
  release(): void {
    for (const page of this.pages.splice(0)) if (page.refs.length === PAGE_TUPLES * this.width) this.spares.push(page);
  }

  /** Where the tuple begins in its page. */
  private startOf(index: number): number {
    return (index & (PAGE_TUPLES - 1)) * this.width;
  }

  private cellAt(index: number, place: number): Cell {
    return this.cellIn(this.pages[index >> PAGE_BITS]!, this.startOf(index) + place);
  }

  private cellIn({ numbers, refs }: Page, at: number): Cell {
    const ref = refs[at]!;
    if (ref !== NUMBER) return this.others[ref]!;
    const number = numbers[at]!;
    // V8 boxes what comes from an array of doubles, unless it is seen to be an integer.
    return Object.is(number | 0, number) ? number | 0 : number;
  }

  /** A radix sort by one column. Undefined unless its cells are all integers within 2^53 of each other. */
  private byInteger(place: number): { order: Int32Array; values: Float64Array } | undefined {
    const { count } = this;
    let [values, order] = [new Float64Array(count), new Int32Array(count)];
    let [least, most] = [Infinity, -Infinity];
    for (let i = 0; i < count; i++) {
      const { numbers, refs } = this.pages[i >> PAGE_BITS]!;
      const at = this.startOf(i) + place;
      const value = numbers[at]!;
      if (refs[at] !== NUMBER || !Number.isSafeInteger(value)) return undefined;
      least = Math.min(least, value);
      most = Math.max(most, value);
      values[i] = value;
      order[i] = i;
    }
    if (!Number.isSafeInteger(most - least)) return undefined;
    let [nextValues, nextOrder] = [new Float64Array(count), new Int32Array(count)];
    for (let unit = 1; unit <= most - least; unit *= RADIX) {
      distribute({ values, order }, { values: nextValues, order: nextOrder }, least, 1 / unit);
      [values, nextValues, order, nextOrder] = [nextValues, values, nextOrder, order];
    }
    return { order, values };
  }

  private refOf(cell: Cell, place: number): number {
    const isShared = typeof cell === 'string' && cell.length <= SHARED_CHARACTERS && this.count >= SHARING_TUPLES;
    if (!isShared || this.shared[place] === null) return this.others.push(cell) - 1;
    this.shared[place] ??= new Map();
    const texts = this.shared[place];
    let ref = texts.get(cell);
    if (ref === undefined) {
      ref = this.others.push(cell) - 1;
      if (texts.set(cell, ref).size > SHARED_TEXTS) this.shared[place] = null;
    }
    return ref;
  }

  private grow(): void {
    const { pages } = this;
    if (this.count >= PAGE_TUPLES) {
      pages.push(this.spares.pop() ?? pageOf(PAGE_TUPLES * this.width));
      return;
    }
    const { numbers, refs } = pages[0]!;
    pages[0] = pageOf(2 * refs.length);
    pages[0].numbers.set(numbers);
    pages[0].refs.set(refs);
  }
}

function pageOf(cells: number): Page {
  return { numbers: new Float64Array(cells), refs: new Int32Array(cells) };
}

interface Sorting {
  readonly values: Float64Array;
  readonly order: Int32Array;
}

/** One pass of the radix sort. `scale` is a power of two, which brings the pass's digit to the lowest bits. */
function distribute(from: Sorting, to: Sorting, least: number, scale: number): void {
  const { values, order } = from;
  const starts = new Int32Array(RADIX + 1);
  for (let i = 0; i < values.length; i++) starts[(((values[i]! - least) * scale) & (RADIX - 1)) + 1]!++;
  for (let digit = 1; digit < RADIX; digit++) starts[digit]! += starts[digit - 1]!;
  for (let i = 0; i < values.length; i++) {
    const at = starts[((values[i]! - least) * scale) & (RADIX - 1)]!++;
    to.values[at] = values[i]!;
    to.order[at] = order[i]!;
  }
}
