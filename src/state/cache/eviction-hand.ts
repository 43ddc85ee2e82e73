import type { KeyTable } from '../rows/key-table.js';
import { END_OF_ORDER, HashList, orderOf } from '../spill/store-order.js';

/** Listing rows costs a look at all of them, so a round of the hand lists them in this many parts. */
const LISTS = 4;
const LEAST_LISTED = 1024;

/** The hand of the clock algorithm. It goes round a table's rows in store order, so what it evicts comes out sorted. */
export class EvictionHand {
  readonly listed: HashList = new HashList();
  /** The place in `listed` of the next row. */
  at = 0;
  /** How far the hand has yet to go, in store order, for the running write-back. */
  private owed = 0;
  private order = 0;
  private listedTo = 0;

  get isWritingBack(): boolean {
    return this.owed > 0;
  }

  /** A write-back takes a whole round from here. */
  beginWriteBack(): void {
    this.owed = END_OF_ORDER;
    this.forgetRows();
  }

  /** The next rows will be listed anew. */
  forgetRows(): void {
    this.at = this.listed.count = 0;
    this.listedTo = this.order;
  }

  /** Returns the next row, or -1 at the end of a round. It passes over the rows that have come since it last listed. */
  next(rows: KeyTable): number {
    const { listed } = this;
    for (;;) {
      while (this.at < listed.count) {
        const hash = listed.hashes[this.at]!;
        const row = listed.values[this.at++]!;
        this.moveTo(orderOf(hash));
        if (rows.isUsed(row) && rows.hashOf(row) === hash) return row;
      }
      this.moveTo(this.listedTo);
      if (this.order === END_OF_ORDER) break;
      this.at = 0;
      this.listedTo = rows.listFrom(this.order, Math.max(rows.size / LISTS, LEAST_LISTED), listed);
    }
    this.order = 0;
    this.forgetRows();
    return -1;
  }

  private moveTo(order: number): void {
    this.owed = Math.max(this.owed - (order - this.order), 0);
    this.order = order;
  }
}
