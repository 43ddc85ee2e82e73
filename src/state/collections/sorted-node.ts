import type { StateTable } from '../cache/state-table.js';
import { ListCursor } from '../rows/list-cursor.js';

/** An order of values. Most comparisons need only the ranks, which lie beside the encoded values. Both are stored. */
export interface SortOrder {
  /** It is never NaN, and never lower for a later value. */
  rankOf(value: unknown): number;
  compare(a: unknown, b: unknown): number;
}

/** What a branch has for a child. Its bound is null if the rank alone divides the child from the one before it. */
export type Link = [size: number, child: number, bound: unknown];

/** Searches one node of a sorted set where it lies, and decodes only the items of equal rank. */
export class SortedNode {
  count = 0;
  private isBranch = false;
  private readonly cursor = new ListCursor();
  private readonly offsets: number[] = [];
  private readonly ranks: number[] = [];

  constructor(
    private readonly nodes: StateTable,
    private readonly order: SortOrder,
  ) {}

  /** It is valid until the table changes. The caller tells the table of a change to the node. */
  open(row: number, isBranch: boolean): this {
    const { cursor, offsets, ranks } = this;
    let count = 0;
    for (this.nodes.openList(row, cursor); cursor.next(); count++) {
      offsets[count] = cursor.offset;
      ranks[count] = cursor.stamp;
    }
    this.count = count;
    this.isBranch = isBranch;
    return this;
  }

  /** It is 0 after the last item. */
  offsetAt(place: number): number {
    return place < this.count ? this.offsets[place]! : 0;
  }

  /** The number of a branch's child. */
  childAt(place: number): number {
    this.cursor.moveTo(this.offsets[place]!).first();
    return this.cursor.second() as number;
  }

  resize(place: number, step: number): void {
    this.cursor.moveTo(this.offsets[place]!).addToFirst(step);
  }

  /** How many values the children of a branch have before that one. */
  sizeBefore(place: number): number {
    let size = 0;
    for (let i = 0; i < place; i++) size += this.cursor.moveTo(this.offsets[i]!).first() as number;
    return size;
  }

  /** Returns the first place whose item is above the value. A branch's first bound is not kept true, and never compared. */
  countUpTo(rank: number, value: unknown): number {
    let low = this.isBranch ? 1 : 0;
    for (let high = this.count; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.compareAt(middle, rank, value) <= 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Removes an equal value from a leaf, and returns its place, or -1. It stops at the first, since a tie is slow to compare. */
  remove(rank: number, value: unknown): number {
    for (let low = 0, high = this.count; low < high; ) {
      const middle = (low + high) >> 1;
      const order = this.compareAt(middle, rank, value);
      if (order < 0) low = middle + 1;
      else if (order > 0) high = middle;
      else {
        this.cursor.moveTo(this.offsets[middle]!).remove();
        return middle;
      }
    }
    return -1;
  }

  compareAt(place: number, rank: number, value: unknown): number {
    const own = this.ranks[place]!;
    if (own !== rank) return own < rank ? -1 : 1;
    const item = this.cursor.moveTo(this.offsets[place]!).value();
    if (!this.isBranch) return this.order.compare(item, value);
    const bound = (item as Link)[2];
    return bound === null ? -1 : this.order.compare(bound, value);
  }
}
