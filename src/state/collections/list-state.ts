import type { Key } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateMigration } from '../cache/restoration.js';
import type { StateTable } from '../cache/state-table.js';
import type { Ttl } from '../timers/expiry.js';
import { ChunkedLists } from './chunked-lists.js';

/** A list for the current key. It may be far larger than memory. */
export interface ListState<V> {
  /** The items, oldest first. */
  readonly items: Iterable<V>;
  readonly size: number;
  push(value: V): void;
  clear(): void;
}

interface ListOptions {
  readonly ttl: Ttl | undefined;
  /** A push beyond this many items removes the oldest. */
  readonly max: number;
}

/** Each item is stamped with the time at which it expires. */
export class KeyedListState implements ListState<unknown> {
  private readonly lists: ChunkedLists;
  private readonly iterable = { [Symbol.iterator]: () => this.read() };

  constructor(
    state: PartitionState,
    name: string,
    private readonly key: Key,
    private readonly options: ListOptions,
  ) {
    const { ttl } = options;
    this.lists = new ChunkedLists(state, name);
    if (ttl !== undefined) this.lists.expireOn(ttl.deadlines, (due, at) => this.lists.removeThrough(due, at));
  }

  convert(state: PartitionState, change: StateMigration): void {
    const { ttl } = this.options;
    const renewal = () => ({
      passed: change.ttl!.before?.passed ?? Number.NaN,
      stamp: ttl ? ttl.clock.writeTime + ttl.ttlMs : 0,
    });
    this.lists.convert(state, change.upgrade, change.ttl && renewal);
  }

  get table(): StateTable {
    return this.lists.heads;
  }

  get items(): Iterable<unknown> {
    return this.iterable;
  }

  get size(): number {
    const { lists, key, expiredThrough } = this;
    if (Number.isNaN(expiredThrough)) return lists.size(key);
    this.removePassed();
    return lists.size(key) - lists.countThrough(key, expiredThrough);
  }

  push(value: unknown): void {
    const { lists, key } = this;
    const { ttl, max } = this.options;
    const row = lists.push(key, ttl === undefined ? 0 : ttl.clock.writeTime + ttl.ttlMs, value);
    if (lists.sizeAt(row) <= max) return;
    // Items that have expired and are not yet removed take no room.
    const { expiredThrough } = this;
    let excess = this.size - max;
    if (excess <= 0) return;
    lists.scan(key, -Infinity, Infinity, (item) => {
      if (item.stamp <= expiredThrough) return;
      item.remove();
      item.isStopped = --excess === 0;
    });
  }

  clear(): void {
    this.lists.clear(this.key);
  }

  /** Items with a stamp up to this have expired. It is NaN without a TTL, or if a read has refreshed them all. */
  private get expiredThrough(): number {
    if (this.options.ttl === undefined) return Number.NaN;
    const { now } = this.options.ttl.clock;
    return now >= this.lists.floorOf(this.key) ? now : Number.NaN;
  }

  private read(): Iterator<unknown> {
    const { lists, key, expiredThrough } = this;
    const { ttl } = this.options;
    if (ttl?.refreshesOnRead) {
      if (!Number.isNaN(expiredThrough)) lists.removeThrough(key, expiredThrough);
      lists.raiseFloor(key, ttl.clock.writeTime + ttl.ttlMs);
    } else if (!Number.isNaN(expiredThrough)) {
      this.removePassed();
    }
    return lists.values(key, expiredThrough)[Symbol.iterator]();
  }

  /** Passing the same expired items until cleaning comes would cost more than removing them. */
  private removePassed(): void {
    const { lists, key } = this;
    const { passed } = this.options.ttl!.clock;
    if (passed >= lists.floorOf(key)) lists.removeThrough(key, passed);
  }
}
