import { type Key, KeyExtender } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';

// The columns of a number's row.
const COUNT = 0;
const PLACE = 1;
/** Heap positions count from 1, and position 0 holds the heap's size. */
const SIZE_PLACE = 0;

/**
 * Keeps a multiset of numbers for each key, and finds the lowest. It is a binary heap with a row for each position, so
 * removing the lowest number reads only a few rows.
 */
export class KeyedHeap {
  private readonly numbers: StateTable;
  private readonly places: StateTable;
  private readonly keys = new KeyExtender();

  constructor(state: PartitionState, name: string) {
    this.numbers = state.declareTable(`#numbers of ${name}`, 2);
    this.places = state.declareTable(`#heap of ${name}`, 1, 'index');
  }

  /** Returns NaN if the key has no numbers. */
  lowest(key: Key): number {
    return this.at(key, 1) ?? Number.NaN;
  }

  add(key: Key, number: number): void {
    const { numbers } = this;
    const found = numbers.find(this.keys.of(key, number));
    const row = found < 0 ? numbers.create(this.keys.of(key, number)) : found;
    numbers.setColumn(row, COUNT, found < 0 ? 1 : numbers.column(row, COUNT) + 1);
    numbers.changed(row);
    if (found >= 0) return;
    const size = (this.at(key, SIZE_PLACE) ?? 0) + 1;
    this.put(key, SIZE_PLACE, size);
    this.settle(key, number, size, size);
  }

  remove(key: Key, number: number): void {
    const { numbers, places } = this;
    const row = numbers.find(this.keys.of(key, number));
    if (row < 0) return;
    numbers.setColumn(row, COUNT, numbers.column(row, COUNT) - 1);
    numbers.changed(row);
    if (numbers.column(row, COUNT) > 0) return;
    const place = numbers.column(row, PLACE);
    numbers.delete(row);
    const size = this.at(key, SIZE_PLACE)! - 1;
    const last = this.at(key, size + 1)!;
    places.erase(this.keys.of(key, size + 1));
    if (size === 0) places.erase(this.keys.of(key, SIZE_PLACE));
    else this.put(key, SIZE_PLACE, size);
    if (place <= size) this.settle(key, last, place, size);
  }

  /** Puts the number in the free position `from`, and sifts it up or down to where it belongs. */
  private settle(key: Key, number: number, from: number, size: number): void {
    let place = from;
    for (let parent = Math.floor(place / 2); parent > 0; parent = Math.floor(place / 2)) {
      const above = this.at(key, parent)!;
      if (above <= number) break;
      this.move(key, above, place);
      place = parent;
    }
    for (let child = place * 2; child <= size && place >= from; child = place * 2) {
      const left = this.at(key, child)!;
      const right = child < size ? this.at(key, child + 1)! : Infinity;
      const below = Math.min(left, right);
      if (below >= number) break;
      this.move(key, below, place);
      place = right < left ? child + 1 : child;
    }
    this.move(key, number, place);
  }

  private move(key: Key, number: number, place: number): void {
    const row = this.numbers.find(this.keys.of(key, number));
    this.numbers.setColumn(row, PLACE, place);
    this.numbers.changed(row);
    this.put(key, place, number);
  }

  private at(key: Key, place: number): number | undefined {
    const row = this.places.find(this.keys.of(key, place));
    return row < 0 ? undefined : this.places.column(row, 0);
  }

  private put(key: Key, place: number, value: number): void {
    const row = this.places.findOrCreate(this.keys.of(key, place));
    this.places.setColumn(row, 0, value);
    this.places.changed(row);
  }
}
