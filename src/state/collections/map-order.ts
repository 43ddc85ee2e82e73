import { type Key, KeyExtender, type Scalar } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import { ListCursor } from '../rows/list-cursor.js';
import { itemsOf, ObjectFormat } from '../rows/object-format.js';
import { hashOfName } from './map-names.js';

// These are a link's columns. Link 0 is the ring's sentinel, and counts the link numbers that have been issued.
const PREVIOUS = 0;
const NEXT = 1;
const ISSUED = 2;

const LINK_NAMES = 64;
const LINK_BYTES = 2048;

/**
 * The order in which the names of each large map were inserted. It is a circular linked list, with a row for each link,
 * which lists a few names. Numbers rise along the ring.
 */
export class MapOrder {
  private readonly links: StateTable;
  private readonly keys = new KeyExtender();
  private readonly cursor = new ListCursor();
  /** The current key's links up to this one are being walked, so they get no more names. */
  private closedThrough = 0;
  /** A new ring may start its numbers again, so a walk of the old one must not go on into it. */
  private ringsEnded = 0;

  constructor(state: PartitionState, name: string) {
    this.links = state.declareTable(`#links of ${name}`, 3, 'index', new ObjectFormat('lists'));
  }

  /** The key has changed. */
  reset(): void {
    this.closedThrough = 0;
  }

  /** Returns the lowest link that is in the ring, or Infinity if the map is empty. */
  first(key: Key): number {
    const { links } = this;
    const ring = links.rows.size > 0 || links.spilled ? this.find(key, 0) : -1;
    return (ring >= 0 && links.column(ring, NEXT)) || Infinity;
  }

  /** Returns the link that the name has gone into. */
  append(key: Key, name: Scalar): number {
    const { links, cursor } = this;
    let ring = this.find(key, 0);
    if (ring < 0) {
      ring = links.create(this.keys.of(key, 0));
      for (const column of [PREVIOUS, NEXT, ISSUED]) links.setColumn(ring, column, 0);
      links.changed(ring);
    }
    let number = links.column(ring, PREVIOUS);
    let row = number > this.closedThrough ? this.find(key, number) : -1;
    if (row < 0 || links.openList(row, cursor).count >= LINK_NAMES || cursor.sizeBytes >= LINK_BYTES) {
      const previous = number;
      number = links.column(ring, ISSUED) + 1;
      row = links.create(this.keys.of(key, number));
      links.changed(row);
      this.setColumn(key, 0, ISSUED, number);
      this.join(key, previous, number);
      this.join(key, number, 0);
    }
    links.putItem(row, links.format.encode(name), 0, hashOfName(name));
    links.changed(row);
    return number;
  }

  /** Reports whether that has emptied the map. */
  remove(key: Key, number: number, name: Scalar): boolean {
    const { links } = this;
    const hash = hashOfName(name);
    const row = this.find(key, number);
    const item = links.openList(row, this.cursor);
    while (item.next() && !((item.hash === hash || item.hash === 0) && item.value() === name));
    item.remove();
    links.changed(row);
    if (item.count > 0) return false;
    const [previous, next] = [links.column(row, PREVIOUS), links.column(row, NEXT)];
    links.delete(row);
    this.join(key, previous, next);
    return previous === 0 && next === 0;
  }

  /** Empties the ring, and returns the last number issued. The links stay until `take`, and the count until `forget`. */
  cut(key: Key): number {
    this.join(key, 0, 0);
    this.ringsEnded++;
    return this.links.column(this.find(key, 0), ISSUED);
  }

  /** Removes a link that has been cut from its ring, and returns its names. */
  take(key: Key, number: number): Scalar[] {
    const link = this.links.peek(this.keys.of(key, number));
    if (link !== undefined) this.links.erase(this.keys.of(key, number));
    return namesIn(link?.object ?? []);
  }

  /** Removes an empty ring that has no links left to take. */
  forget(key: Key): void {
    this.links.erase(this.keys.of(key, 0));
    this.ringsEnded++;
  }

  /** Yields each name that is there at the start, with its link. It may yield some that have been removed since. */
  *walk(key: Key): Generator<[number, Scalar]> {
    const { links, keys, ringsEnded } = this;
    const ring = links.peek(keys.of(key, 0));
    const last = ring?.column(ISSUED) ?? 0;
    this.closedThrough = last;
    for (let number = ring?.column(NEXT) ?? 0; number > 0 && number <= last; ) {
      const link = links.peek(keys.of(key, number));
      const next = link === undefined ? number + 1 : link.column(NEXT);
      for (const name of namesIn(link?.object ?? [])) {
        if (ringsEnded !== this.ringsEnded) return;
        yield [number, name];
      }
      number = next;
    }
  }

  private find(key: Key, number: number): number {
    return this.links.find(this.keys.of(key, number));
  }

  private join(key: Key, before: number, after: number): void {
    this.setColumn(key, before, NEXT, after);
    this.setColumn(key, after, PREVIOUS, before);
  }

  private setColumn(key: Key, number: number, column: number, value: number): void {
    const row = this.find(key, number);
    this.links.setColumn(row, column, value);
    this.links.changed(row);
  }
}

function namesIn(list: unknown): Scalar[] {
  return itemsOf(list).filter((_, i) => i % 2 === 1) as Scalar[];
}
