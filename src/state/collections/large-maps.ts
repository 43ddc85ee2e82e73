import { copyChanges } from '../../data/rows/copy.js';
import { copyLeadingFields, type Key, KeyExtender, KeyReader, type Keys, type Scalar } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateMigration } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import { conversionOf, EXPIRY_COLUMNS, Expiry, type Ttl } from '../timers/expiry.js';
import { lend } from './value-state.js';

/** An entry's first column holds the number of its link. */
const LINK = 0;
// These are a link's columns. Link 0 is the ring's sentinel, and counts the link numbers that have been issued.
const PREVIOUS = 0;
const NEXT = 1;
const ISSUED = 2;

/** The maps that have outgrown one row. Each entry has its own row. A circular linked list, with one row for each link, keeps the order of insertion. */
export class LargeMaps {
  private readonly entries: StateTable;
  private readonly links: StateTable;
  private readonly expiry: Expiry | undefined;
  private readonly entryKeys = new KeyExtender();
  private readonly linkKeys = new KeyExtender();
  private readonly key: Key;
  /** A new ring starts its numbers again, so a walk of the old one must not go on into it. */
  private ringsErased = 0;

  constructor(state: PartitionState, name: string, keys: Keys, ttl: Ttl | undefined) {
    this.key = keys.key;
    this.entries = state.declareTable(name, ttl === undefined ? 1 : 1 + EXPIRY_COLUMNS);
    this.links = state.declareTable(`#links of ${name}`, 3, 'index');
    if (ttl === undefined) return;
    const owner = new KeyReader(keys.fields).key;
    this.expiry = new Expiry(this.entries, ttl, (entryKey, row) => {
      this.remove(copyLeadingFields(entryKey, keys.fields.length, owner), row);
    });
  }

  convert(state: PartitionState, change: StateMigration): void {
    const { entries } = this;
    const conversion = conversionOf(change, this.expiry, (row, upgrade) =>
      entries.setObject(row, upgrade(entries.objectOf(row))),
    );
    state.convert(entries.slot, conversion);
  }

  /** Whether the current key has a large map. */
  get isInUse(): boolean {
    const { links } = this;
    return (links.rows.size > 0 || links.spilled) && links.find(this.linkKeys.of(this.key, 0)) >= 0;
  }

  get(name: Scalar): unknown {
    const row = this.liveRow(name);
    return row < 0 ? undefined : lend(this.entries, row);
  }

  has(name: Scalar): boolean {
    return this.liveRow(name) >= 0;
  }

  set(name: Scalar, value: unknown, writtenAt?: number): void {
    const { entries } = this;
    const entryKey = this.entryKeys.of(this.key, name);
    let row = entries.find(entryKey);
    const isNew = row < 0;
    if (isNew) row = entries.create(entryKey);
    try {
      entries.setObject(row, value, copyChanges);
    } catch (error) {
      // User code may catch a refusal and carry on.
      if (isNew) entries.delete(row);
      throw error;
    }
    if (isNew) entries.setColumn(row, LINK, this.append(name));
    entries.changed(row);
    this.expiry?.written(entryKey, row, isNew, writtenAt);
  }

  delete(name: Scalar): void {
    const row = this.entries.find(this.entryKeys.of(this.key, name));
    if (row >= 0) this.remove(this.key, row);
  }

  clear(): void {
    const { key, links, linkKeys } = this;
    for (const [number, name] of this.walk()) {
      this.entries.erase(this.entryKeys.of(key, name));
      links.erase(linkKeys.of(key, number));
    }
    this.eraseRing(key);
  }

  *[Symbol.iterator](): Generator<[Scalar, unknown]> {
    for (const [, name] of this.walk()) {
      const entry = this.entries.peek(this.entryKeys.of(this.key, name))!;
      if (this.expiry?.hasExpired(entry)) continue;
      if (this.expiry?.refreshesOnRead) this.liveRow(name);
      yield [name, entry.isLive ? this.get(name) : entry.object];
    }
  }

  private liveRow(name: Scalar): number {
    const entryKey = this.entryKeys.of(this.key, name);
    const row = this.entries.find(entryKey);
    return row >= 0 && this.expiry?.read(entryKey, row) !== false ? row : -1;
  }

  /** Yields the links that exist at the start and are not removed meanwhile. Numbers rise along the ring. */
  private *walk(): Generator<[number, Scalar]> {
    const { key, links, linkKeys } = this;
    const { ringsErased } = this;
    const ring = links.peek(linkKeys.of(key, 0));
    const last = ring?.column(ISSUED) ?? 0;
    for (let number = ring?.column(NEXT) ?? 0; number > 0 && number <= last && ringsErased === this.ringsErased; ) {
      const link = links.peek(linkKeys.of(key, number));
      const next = link === undefined ? number + 1 : link.column(NEXT);
      if (link !== undefined) yield [number, link.object as Scalar];
      number = next;
    }
  }

  private append(name: Scalar): number {
    const { key, links, linkKeys } = this;
    let ring = links.find(linkKeys.of(key, 0));
    if (ring < 0) {
      ring = links.create(linkKeys.of(key, 0));
      for (const column of [PREVIOUS, NEXT, ISSUED]) links.setColumn(ring, column, 0);
      links.changed(ring);
    }
    const number = links.column(ring, ISSUED) + 1;
    const previous = links.column(ring, PREVIOUS);
    const row = links.findOrCreate(linkKeys.of(key, number));
    links.setObject(row, name);
    links.setColumn(ring, ISSUED, number);
    links.changed(row);
    this.join(key, previous, number);
    this.join(key, number, 0);
    return number;
  }

  private remove(key: Key, entry: number): void {
    const { links, linkKeys } = this;
    const row = links.find(linkKeys.of(key, this.entries.column(entry, LINK)));
    const previous = links.column(row, PREVIOUS);
    const next = links.column(row, NEXT);
    links.delete(row);
    this.entries.delete(entry);
    if (previous === 0 && next === 0) this.eraseRing(key);
    else this.join(key, previous, next);
  }

  private eraseRing(key: Key): void {
    this.links.erase(this.linkKeys.of(key, 0));
    this.ringsErased++;
  }

  private join(key: Key, before: number, after: number): void {
    this.setLink(key, before, NEXT, after);
    this.setLink(key, after, PREVIOUS, before);
  }

  private setLink(key: Key, number: number, column: number, value: number): void {
    const row = this.links.find(this.linkKeys.of(key, number));
    this.links.setColumn(row, column, value);
    this.links.changed(row);
  }
}
