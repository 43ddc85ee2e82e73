/**
 * Tuples that wait to be sorted. As arrays on the heap they would be copied by the garbage collector, and each pass over
 * them in key order would miss the processor's cache at every cell. Here a tuple is a few neighbouring numbers.
 */
import type { Cell } from '../../../formats/parquet/cells.js';
import type { Projection } from '../format/binary-row.js';
import { type Comparison, comparisonOf, type Tuple } from '../format/cells.js';

const FIRST_TUPLES = 2;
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

export class PackedTuples {
  count = 0;
  /** Only keeps V8 from leaving out the reads that bring tuples into the processor's cache. */
  touched = 0;
  private numbers: Float64Array;
  /** The index in `others` of each cell. */
  private refs: Int32Array;
  private readonly others: Cell[] = [null, null];
  /** By column. It is null once the column has shown too many different texts. */
  private readonly shared: (Map<string, number> | null | undefined)[] = [];

  constructor(private readonly width: number) {
    this.numbers = new Float64Array(FIRST_TUPLES * width);
    this.refs = new Int32Array(FIRST_TUPLES * width);
  }

  add(tuple: Tuple): void {
    const { width } = this;
    const start = this.count++ * width;
    if (start === this.refs.length) this.grow();
    const { numbers, refs } = this;
    for (let place = 0; place < width; place++) {
      const cell = tuple[place]!;
      if (typeof cell === 'number') numbers[start + place] = cell;
      else refs[start + place] = cell === null ? NULL : this.refOf(cell, place);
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
      const at = indexes[i]! * width;
      touched += this.numbers[at]! + this.numbers[at + width - 1]! + this.refs[at]!;
    }
    this.touched = touched;
    for (let i = 0; i < indexes.length; i++) {
      const tuple = empty.slice();
      for (let place = 0; place < width; place++) tuple[place] = this.cellAt(indexes[i]!, place);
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

  private cellAt(index: number, place: number): Cell {
    const at = index * this.width + place;
    const ref = this.refs[at]!;
    if (ref !== NUMBER) return this.others[ref]!;
    const number = this.numbers[at]!;
    // V8 boxes what comes from an array of doubles, unless it is seen to be an integer.
    return Object.is(number | 0, number) ? number | 0 : number;
  }

  /** A radix sort by one column. Undefined unless its cells are all integers within 2^53 of each other. */
  private byInteger(place: number): { order: Int32Array; values: Float64Array } | undefined {
    const { count, width, numbers, refs } = this;
    let [values, order] = [new Float64Array(count), new Int32Array(count)];
    let [least, most] = [Infinity, -Infinity];
    for (let i = 0; i < count; i++) {
      const value = numbers[i * width + place]!;
      if (refs[i * width + place] !== NUMBER || !Number.isSafeInteger(value)) return undefined;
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
    const { numbers, refs } = this;
    this.numbers = new Float64Array(2 * numbers.length);
    this.refs = new Int32Array(2 * refs.length);
    this.numbers.set(numbers);
    this.refs.set(refs);
  }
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
