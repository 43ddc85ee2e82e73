import type { Key, Keys, Scalar } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateMigration } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import { ListCursor } from '../rows/list-cursor.js';
import { MAX_COPIED_VALUE_BYTES, ObjectFormat } from '../rows/object-format.js';
import type { Cleaner } from '../timers/cleaner.js';
import type { Ttl } from '../timers/expiry.js';
import type { SetInternalTimer } from '../timers/schedule.js';
import { LargeMaps } from './large-maps.js';
import { hashOfName } from './map-names.js';

/** A map for the current key, in order of insertion. It may be far larger than memory, and changed while it is read. */
export interface MapState<M, V> extends Iterable<[M, V]> {
  get(key: M): V | undefined;
  has(key: M): boolean;
  /** It stores a copy. */
  set(key: M, value: V): void;
  delete(key: M): void;
  clear(): void;
}

const SMALL_ENTRIES = 48;
const SMALL_BYTES = 2048;
const INTERNAL_TIMER = 0;

const NOT_LOOKED_UP = -3;
const LARGE = -2;
const CLEARED = Symbol('cleared');

type Entry = [name: Scalar, value: unknown];

/**
 * A small map is a list in its key's row, of entries that are stamped with their expiry. A map that outgrows the row
 * moves to `LargeMaps`, until it is empty again.
 */
export class KeyedMapState implements MapState<Scalar, unknown> {
  readonly table: StateTable;
  private readonly large: LargeMaps;
  private readonly key: Key;
  private readonly cursor = new ListCursor();
  private readonly setInternalTimer: SetInternalTimer | undefined;
  /** The current key's row, or -1 if its map is empty, or `LARGE`. */
  private row = NOT_LOOKED_UP;
  /** The changes since this callback first iterated over a small map: what was deleted, and undefined for a write. */
  private changes: (Scalar | typeof CLEARED | undefined)[] | undefined = undefined;

  constructor(
    state: PartitionState,
    name: string,
    keys: Keys,
    private readonly ttl: Ttl | undefined,
    cleaner: Cleaner,
  ) {
    this.key = keys.key;
    this.large = new LargeMaps(state, name, keys, ttl);
    this.table = state.declareTable(`#entries of ${name}`, 1, 'items', new ObjectFormat('lists'));
    this.setInternalTimer = ttl?.deadlines.register(this.table, INTERNAL_TIMER, (key, row, at) =>
      this.expire(key, row, at),
    );
    cleaner.add(this.large);
  }

  convert(state: PartitionState, change: StateMigration): void {
    const { upgrade = (old: unknown) => old } = change;
    this.large.convert(state, change);
    state.convert(this.table.slot, {
      adjust: (table, row, key) => {
        const stamp = change.ttl && this.expiryOfWrite;
        const passed = change.ttl?.before?.passed ?? Number.NaN;
        const items = (table.objectOf(row) as unknown[]).filter(
          (_, i, all) => !((all[i - (i % 2)] as number) <= passed),
        );
        const upgraded = ([name, value]: Entry): Entry => [name, upgrade(value)];
        table.setObject(
          row,
          items.map((part, i) => (i % 2 === 0 ? (stamp ?? part) : upgraded(part as Entry))),
        );
        if (items.length === 0) table.delete(row);
        if (stamp === undefined || items.length === 0) return;
        table.setColumn(row, INTERNAL_TIMER, Number.NaN);
        this.setInternalTimer?.(key, row, stamp);
      },
    });
  }

  /** The key has changed. */
  reset(): void {
    this.row = NOT_LOOKED_UP;
    this.changes = undefined;
    this.large.reset();
  }

  get(name: Scalar): unknown {
    if (this.lookUp() === LARGE) return this.large.get(name);
    return this.seekLive(name) ? this.cursor.second() : undefined;
  }

  has(name: Scalar): boolean {
    return this.lookUp() === LARGE ? this.large.has(name) : this.seekLive(name);
  }

  set(name: Scalar, value: unknown): void {
    this.changes?.push(undefined);
    if (this.lookUp() !== LARGE && this.setSmall(name, value)) return;
    if (this.row !== LARGE) this.moveToLarge();
    this.row = NOT_LOOKED_UP;
    this.large.set(name, value);
    this.row = LARGE;
  }

  delete(name: Scalar): void {
    this.changes?.push(name);
    if (this.lookUp() === LARGE) {
      this.large.delete(name);
      this.row = NOT_LOOKED_UP;
    } else if (this.seek(name)) {
      this.cursor.remove();
      this.table.changed(this.row);
      if (this.cursor.count === 0) this.deleteRow();
    }
  }

  clear(): void {
    this.changes?.push(CLEARED);
    if (this.lookUp() === LARGE) this.large.clear();
    if (this.row >= 0) this.deleteRow();
    this.row = -1;
  }

  [Symbol.iterator](): Iterator<Entry> {
    if (this.lookUp() === LARGE) return this.large[Symbol.iterator]();
    this.changes ??= [];
    return this.walk(
      this.row < 0 ? [] : (this.table.objectOf(this.row) as unknown[]),
      this.changes,
      this.changes.length,
    );
  }

  /** Yields the entries that exist at the start and are not removed meanwhile, each with its value when it is reached. */
  private *walk(items: readonly unknown[], changes: readonly unknown[], from: number): Generator<Entry> {
    const { ttl } = this;
    for (let i = 0; i < items.length; i += 2) {
      const entry = items[i + 1] as Entry;
      if (ttl !== undefined && (items[i] as number) <= ttl.clock.now) continue;
      if (changes.length === from && !ttl?.refreshesOnRead) {
        yield entry;
      } else if (changes.includes(CLEARED, from)) {
        return;
      } else if (!changes.includes(entry[0], from) && this.has(entry[0])) {
        yield [entry[0], this.get(entry[0])];
      }
    }
  }

  private get expiryOfWrite(): number {
    return this.ttl === undefined ? 0 : this.ttl.clock.writeTime + this.ttl.ttlMs;
  }

  private lookUp(): number {
    if (this.row === NOT_LOOKED_UP) {
      const row = this.table.find(this.key);
      this.row = row < 0 && this.large.isInUse() ? LARGE : row;
    }
    return this.row;
  }

  /** Reports whether the small map has the name. The cursor is then at that entry's value. */
  private seek(name: Scalar): boolean {
    const hash = hashOfName(name);
    if (this.row < 0) return false;
    // An item that has been encoded anew has lost its hash.
    for (const item = this.table.openList(this.row, this.cursor); item.next(); ) {
      if ((item.hash === hash || item.hash === 0) && item.first() === name) return true;
    }
    return false;
  }

  private seekLive(name: Scalar): boolean {
    const { ttl, cursor } = this;
    if (!this.seek(name) || (ttl !== undefined && cursor.stamp <= ttl.clock.now)) return false;
    if (ttl?.refreshesOnRead) {
      cursor.restamp(Math.max(cursor.stamp, this.expiryOfWrite));
      this.table.changed(this.row);
    }
    return true;
  }

  /** Returns false, having changed nothing, if the map has to be a large one. */
  private setSmall(name: Scalar, value: unknown): boolean {
    const { table, cursor, key } = this;
    let isOld = this.seek(name);
    const item = table.format.encode([name, value], MAX_COPIED_VALUE_BYTES, true);
    const isFull = this.row >= 0 && ((!isOld && cursor.count >= SMALL_ENTRIES) || cursor.sizeBytes > SMALL_BYTES);
    if (item.isOverLimit || isFull) return false;
    // An entry that has expired has lost its place, whether or not cleaning has got to it.
    if (isOld && this.ttl !== undefined && cursor.stamp <= this.ttl.clock.now) {
      cursor.remove();
      isOld = false;
    }
    if (this.row < 0) {
      this.row = table.create(key);
      table.setColumn(this.row, INTERNAL_TIMER, Number.NaN);
    }
    const stamp = isOld ? Math.max(cursor.stamp, this.expiryOfWrite) : this.expiryOfWrite;
    table.putItem(this.row, item, stamp, hashOfName(name), isOld ? cursor.offset : 0);
    table.changed(this.row);
    this.setInternalTimer?.(key, this.row, stamp);
    return true;
  }

  private moveToLarge(): void {
    const items = this.row < 0 ? [] : (this.table.objectOf(this.row) as unknown[]);
    if (this.row >= 0) this.deleteRow();
    this.large.isInUse();
    for (let i = 0; i < items.length; i += 2) {
      this.large.set(...(items[i + 1] as Entry), this.ttl && (items[i] as number) - this.ttl.ttlMs);
    }
  }

  private deleteRow(): void {
    this.table.delete(this.row);
    this.row = -1;
  }

  private expire(key: Key, row: number, at: number): void {
    let lowest = Infinity;
    for (const item = this.table.openList(row, this.cursor); item.next(); ) {
      if (item.stamp <= at) item.remove();
      else lowest = Math.min(lowest, item.stamp);
    }
    if (this.cursor.count === 0) this.table.delete(row);
    else this.setInternalTimer!(key, row, lowest);
  }
}
