import { MAX_SHORT_UNITS, shortScaleOf, shortText, shortUnitsOf } from '../../../data/decimal.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import { ListCursor } from '../../../state/rows/list-cursor.js';
import type { Packing } from '../../../state/rows/object-format.js';
import type { Ranked, Retention } from '../../shared/aggregates.js';
import { type Aggregation, initFolds } from '../../shared/aggregation.js';
import { exactsOf, extrasAt } from '../../shared/extras.js';

/** An item's hash has its aggregate's number in these bits. Above them is a value's arrival, or a sum's scale. */
const NUMBER_BITS = 12;
const NUMBER_MASK = (1 << NUMBER_BITS) - 1;
/** Each record scans the row's items, so a longer ranking is quicker as a live object. */
const MAX_RETAINED = 16;
/** A ranking that has taken in this many values belongs to a busy key, whose live object stays in the CPU cache. */
const MAX_ARRIVAL = 64;
const AVERAGED_LISTS = 256;

/**
 * Keeps a row's ranked values and decimal sums as a list in its pages, in place of live accumulators. A window has few
 * records for most keys, so live ones would be made, moved by the collector and weighed, only to be used a few times.
 *
 * An item is a value that a fold retains, stamped with its rank, or a sum, stamped with its units. The list is a form
 * of the cache alone: whoever reads or stores the row's object gets `unpack`'s accumulators.
 */
export class PackedFolds implements Packing {
  private readonly cursor = new ListCursor();
  /** By the aggregate's number: the place of its accumulator, or -1 if it is no fold. */
  private readonly places: number[];
  private readonly arrived: Ranked[][];
  private usualBytes = 0;

  /** Returns undefined if one of the folds needs a live accumulator. */
  static of(aggregation: Aggregation): PackedFolds | undefined {
    const fits = aggregation.folds.every(({ spec }) => (spec.retains?.count ?? Infinity) <= MAX_RETAINED);
    return fits && aggregation.named.length <= NUMBER_MASK ? new PackedFolds(aggregation) : undefined;
  }

  private constructor(private readonly aggregation: Aggregation) {
    this.places = aggregation.named.map((_, i) => aggregation.folds.findIndex(({ number }) => number === i));
    this.arrived = aggregation.folds.map(() => []);
  }

  /** Adds the record that was lifted last. Returns false, having changed nothing, if it needs the accumulators. */
  add(table: StateTable, row: number): boolean {
    const { folds, inputs, taken, last } = this.aggregation;
    const { exacts } = last;
    // A new list gets room for the average of those that have been read, which saves moving it as it grows.
    table.format.listWords = Math.ceil(this.usualBytes / 3.5);
    if (!table.ensurePacked(row)) return false;
    for (let i = 0; i < folds.length; i++) {
      const { number } = folds[i]!;
      if (taken[number] === 1 && typeof (inputs[number] as Ranked)[0] !== 'number') return false;
    }
    if (exacts !== undefined) {
      for (let i = 0; i < exacts.length; i++) if (exacts[i] !== null && !this.canSum(table, row, i)) return false;
      for (let i = 0; i < exacts.length; i++) if (exacts[i] !== null) this.sum(table, row, i, exacts[i] as string);
    }
    let isBusy = false;
    for (let i = 0; i < folds.length; i++) {
      const { number, spec } = folds[i]!;
      if (taken[number] === 1 && this.offer(table, row, number, spec.retains!) > MAX_ARRIVAL) isBusy = true;
    }
    if (isBusy) table.setObject(row, table.objectOf(row));
    return true;
  }

  /** Gives the row's object as it is stored. */
  unpack(items: ListCursor): unknown[] {
    const { aggregation, places, arrived } = this;
    const { folds, named } = aggregation;
    const folded = initFolds(aggregation);
    this.usualBytes += (items.sizeBytes - this.usualBytes) / AVERAGED_LISTS;
    while (items.next()) {
      const number = items.hash & NUMBER_MASK;
      const detail = items.hash >> NUMBER_BITS;
      if (places[number]! >= 0) arrived[places[number]!]![detail] = [items.stamp, items.value()];
      else exactsOf(extrasAt(folded, folds.length), named)[number] = shortText(items.stamp, detail);
    }
    for (let place = 0; place < folds.length; place++) {
      const entries: (Ranked | undefined)[] = arrived[place]!;
      for (let i = 0; i < entries.length; i++) {
        if (entries[i] !== undefined) folded[place] = folds[place]!.spec.add(folded[place], entries[i]);
        entries[i] = undefined;
      }
    }
    return folded;
  }

  /** Retains the fold's input if it ranks well enough. Returns its place in the order of arrival, or 0. */
  private offer(table: StateTable, row: number, number: number, { count, sign, prefersLater }: Retention): number {
    const input = this.aggregation.inputs[number] as Ranked;
    const rank = input[0] as number;
    const items = table.openList(row, this.cursor);
    let held = 0;
    let arrival = 0;
    let worst = 0;
    let worstHash = 0;
    let worstOffset = 0;
    while (items.next()) {
      const { hash } = items;
      if ((hash & NUMBER_MASK) !== number) continue;
      const own = sign * items.stamp;
      if (held++ === 0 || own > worst || (own === worst && hash > worstHash)) {
        worst = own;
        worstHash = hash;
        worstOffset = items.offset;
      }
      if (count > 1) arrival = Math.max(arrival, (hash >> NUMBER_BITS) + 1);
    }
    if (held === count && !(sign * rank < worst || (prefersLater && sign * rank === worst))) return 0;
    const item = table.format.encode(input[1], undefined, false);
    table.putItem(row, item, rank, number | (arrival << NUMBER_BITS), held === count ? worstOffset : 0);
    return arrival;
  }

  /** Whether the aggregate is a sum that stays exact as a number of units, at the scale that it has so far. */
  private canSum(table: StateTable, row: number, number: number): boolean {
    const { named, last } = this.aggregation;
    const term = last.exacts![number];
    const scale = typeof term === 'string' && named[number]![1].kind === 'sum' ? shortScaleOf(term) : -1;
    if (scale < 0) return false;
    const item = this.itemOf(table, row, number);
    return item === undefined || (item.hash >> NUMBER_BITS === scale && Math.abs(item.stamp) < MAX_SHORT_UNITS);
  }

  private sum(table: StateTable, row: number, number: number, term: string): void {
    const item = this.itemOf(table, row, number);
    if (item !== undefined) item.restamp(item.stamp + shortUnitsOf(term));
    else {
      const nothing = table.format.encode(null, undefined, false);
      table.putItem(row, nothing, shortUnitsOf(term), number | (shortScaleOf(term) << NUMBER_BITS));
    }
  }

  private itemOf(table: StateTable, row: number, number: number): ListCursor | undefined {
    const items = table.openList(row, this.cursor);
    while (items.next()) if ((items.hash & NUMBER_MASK) === number) return items;
    return undefined;
  }
}
