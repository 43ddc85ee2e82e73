/**
 * A schedule holds the internal timers of one clock, in time order. Users' timers and the ends of sessions rest on them.
 *
 * An internal timer only says "look at this entry then". The entry holds the real deadline, and in one column the time
 * of its current internal timer. So postponing a deadline never touches the schedule. An obsolete timer is removed from
 * its bucket, but stays in the heap until it is due.
 *
 * A bounded number of timers are in a heap. A restart finds those again in the entries' own columns. Once any entries
 * have spilled, that would mean reading them all, so the heap is copied to a table at each barrier. The other timers
 * are in buckets, which are tables, and so spill and are checkpointed like any state.
 *
 * As in a hierarchical timing wheel, a bucket is 64 times wider at each level, and a timer goes to the level that fits
 * its distance. The earliest timers of a due bucket move to the heap, as many as fit, and the rest to buckets of lower
 * levels. The bucket is dropped only afterwards, so a checkpoint that falls in between holds some timers twice, which
 * does no harm.
 */
import { copyLeadingFields, KEY_GROUPS, Key, keyGroupOf } from '../../data/stored/key.js';
import type { PartitionState, StateSlot } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import { copyWords, doubleAt, putDouble } from '../stored/runs.js';
import { InternalTimerHeap, MAX_UPCOMING, Upcoming } from './internal-timer-heap.js';
import { MinHeap } from './min-heap.js';

const FAN_OUT = 64;
const LEVELS = 10;
/** The limit on a heap that is copied at each barrier. */
const MAX_SAVED_NEAR = 131_072;
/** The heap may take a small part of the cache's size, at about 50 bytes a timer. */
const CACHE_BYTES_PER_NEAR = 400;
/** A due bucket may fill the heap to this many times its limit, so a small one always fits. */
const OVERFILL = 1.25;
/** After this much work the actor gets a turn, to evict and to capture. */
const WORK_PER_RUN = 2048;
/** In a table, a timer's key is its entry's key, then the entry's slot, then the due time. */
const SUFFIX_WORDS = 3;
/** With fewer timers than this, they and their rows stay in the CPU cache without prefetching. */
const WARM_FROM_NEAR = 2048;

const warmedHashes = new Int32Array(MAX_UPCOMING);

/** Handles an entry's internal timer. The entry's real deadline may be later. `key` is valid during the call. */
export type TimerHandler = (key: Key, row: number, dueAt: number) => void;

interface TimerOwner {
  readonly table: StateTable;
  readonly column: number;
  readonly handle: TimerHandler;
}

/** Sets the row's internal timer, unless it has one at or before `dueAt`. A new row must have NaN in the column. */
export type SetInternalTimer = (key: Key, row: number, dueAt: number) => void;

/** What sees to the deadlines of rows: a schedule, which does so on time, or a cleaner (`cleaner.ts`), which may be late. */
export interface Deadlines {
  /** Reserves the table's `column` for its internal timers. `handle` must set any later timer that the row needs. */
  register(table: StateTable, column: number, handle: TimerHandler): SetInternalTimer;
}

/** Prefetches the state of whole keys, for handlers that go on to use it. An entry's key starts with those `fields`. */
export interface KeyWarmer {
  readonly fields: number;
  warm(hashes: Int32Array, count: number): void;
}

interface InternalTimer {
  readonly dueAt: number;
  readonly slot: number;
  readonly key: Key;
}

interface TimerOutput {
  readonly blocked: boolean;
  /** The schedule sets this to the hash of the key whose handler runs. */
  hash: number;
}

interface OpeningBucket {
  readonly start: number;
  readonly level: number;
  /** Its timers before this time are expected to fit in the heap. */
  readonly nearUntil: number;
  readonly timers: Iterator<InternalTimer, undefined>;
}

/** The keys of such a slot end in words that are no key field. */
export function isScheduleSlot(name: string): boolean {
  return /^#\w+ (?:near|unsaved|\d)$/.test(name);
}

export class Schedule implements Deadlines {
  /** The registered tables, indexed by slot number. */
  private readonly owners: TimerOwner[] = [];
  private readonly near = new InternalTimerHeap();
  private readonly upcoming = new Upcoming();
  private isNearSaved = true;
  private readonly savedNear: StateSlot;
  /** A row for each key group, in a checkpoint that has that group's timers only in their entries. */
  private readonly unsaved: StateSlot;
  /** By key group: 1 if it has had a timer in the heap, and 2 once it has its row in `unsaved`. */
  private readonly hasGroup = new Uint8Array(KEY_GROUPS);
  private nearLimit: number;
  private readonly levels: StateSlot[];
  /** Each bucket's level, by its start. */
  private readonly buckets = new MinHeap();
  private opening: OpeningBucket | undefined = undefined;
  /** Distances are measured from this: the last due time that was reached, or else the first that went to a bucket. */
  private base = Number.NaN;
  private keyWarmer: KeyWarmer | undefined = undefined;
  private readonly key = new Key();
  private readonly stored = new Key();
  private readonly cancelled = new Key();

  constructor(
    name: string,
    private readonly state: PartitionState,
  ) {
    this.savedNear = state.declare(`#${name} near`, 0, 'index');
    this.unsaved = state.declare(`#${name} unsaved`, 0, 'index');
    this.nearLimit = Math.min(state.fairShareBytes / CACHE_BYTES_PER_NEAR, MAX_SAVED_NEAR);
    this.levels = Array.from({ length: LEVELS }, (_, level) => state.declare(`#${name} ${level}`, 0, 'index'));
  }

  /** The earliest time at which `run` has anything to do, or NaN. */
  get dueAt(): number {
    if (this.opening !== undefined) return -Infinity;
    const { near, buckets } = this;
    return buckets.size === 0 || near.earliest < buckets.lowest ? near.earliest : buckets.lowest;
  }

  register(table: StateTable, column: number, handle: TimerHandler): SetInternalTimer {
    this.owners[table.slot] = { table, column, handle };
    table.beforeDelete = (row) => this.cancel(table, row, table.column(row, column));
    return (key, row, dueAt) => {
      if (table.column(row, column) <= dueAt) return;
      this.cancel(table, row, table.column(row, column));
      table.setColumn(row, column, dueAt);
      table.changed(row);
      this.add(dueAt, table.slot, key);
    };
  }

  warmKeysWith(warmer: KeyWarmer): void {
    this.keyWarmer = warmer;
  }

  /** Handles all that is due by `limit`, in time order. Returns false if it has not finished. */
  run(limit: number, output: TimerOutput): boolean {
    const { near, buckets } = this;
    for (let work = 0; work < WORK_PER_RUN && !output.blocked; work++) {
      const { opening } = this;
      if (opening !== undefined) {
        if (opening.level === 0 && near.earliest <= opening.start) this.fireNearest(output);
        else this.moveOne(opening);
      } else if (buckets.lowest <= limit && !(near.earliest < buckets.lowest)) {
        this.open();
      } else if (near.earliest <= limit) {
        this.fireNearest(output);
      } else {
        return true;
      }
    }
    return false;
  }

  beforeBarrier(): void {
    const { state, key } = this;
    if (this.isNearSaved) return;
    this.dropAll(this.savedNear);
    if (this.hasSpilled) {
      this.nearLimit = Math.min(this.nearLimit, MAX_SAVED_NEAR);
      this.dropAll(this.unsaved);
      const table = state.table(this.savedNear, 0);
      this.near.forEach(key, (dueAt, slot) => this.store(table, dueAt, slot, key));
      this.isNearSaved = true;
      return;
    }
    const table = state.table(this.unsaved, 0);
    for (let group = this.hasGroup.indexOf(1); group >= 0; group = this.hasGroup.indexOf(1, group + 1)) {
      if (table.find(Key.ofGroup(group)) < 0) table.changed(table.create(Key.ofGroup(group)));
      this.hasGroup[group] = 2;
    }
  }

  restored(): void {
    // A state that has gained a TTL has already added buckets during the restore, which must not be listed twice.
    while (this.buckets.size > 0) this.buckets.pop();
    if (this.unsaved.tables.size > 0) {
      this.findInEntries();
      return;
    }
    for (const [level, slot] of this.levels.entries()) {
      for (const start of slot.tables.keys()) this.buckets.push(start, level);
    }
    for (const table of [...this.savedNear.tables.values()]) {
      for (const { dueAt, slot, key } of this.drain(table)) this.add(dueAt, slot, key);
      this.isNearSaved = false;
    }
  }

  private findInEntries(): void {
    const key = new Key();
    for (const slot of [this.savedNear, this.unsaved, ...this.levels]) this.dropAll(slot);
    while (this.near.size > 0) this.near.pop(key);
    this.hasGroup.fill(0);
    for (const { table, column } of this.owners.flat()) {
      for (const page of this.state.scan(table)) {
        for (let row = 0; row < page.rows.end; row++) {
          const dueAt = page.holdsValue(row) ? page.column(row, column) : Number.NaN;
          if (!Number.isNaN(dueAt)) this.add(dueAt, table.slot, page.rows.keyOf(row, this.cancelled));
        }
      }
    }
  }

  private dropAll({ tables }: StateSlot): void {
    for (const table of tables.values()) this.state.drop(table);
  }

  private get hasSpilled(): boolean {
    return this.owners.some(({ table }) => table.reachedStore);
  }

  /** The limit is worked out anew only when the heap reaches it. */
  private get hasRoomNear(): boolean {
    if (this.near.size < this.nearLimit) return true;
    const limit = this.state.fairShareBytes / CACHE_BYTES_PER_NEAR;
    this.nearLimit = this.hasSpilled
      ? Math.min(limit, MAX_SAVED_NEAR)
      : Math.min(limit, this.near.size + MAX_SAVED_NEAR);
    return this.near.size < this.nearLimit;
  }

  private add(dueAt: number, slot: number, key: Key): void {
    // A bucket that is being opened cannot be added to.
    const isUrgent = this.opening !== undefined && dueAt < this.opening.start + 1;
    // Each move between buckets on disk is costly, so the heap is then kept free for the buckets that fall due.
    const isFar = this.buckets.size > 0 && dueAt >= this.buckets.lowest && this.owners[slot]?.table.reachedStore;
    if (isUrgent || (!isFar && this.hasRoomNear)) this.addNear(dueAt, slot, key);
    else this.addToBucket(dueAt, slot, key);
  }

  private addNear(dueAt: number, slot: number, key: Key): void {
    this.near.push(dueAt, slot, key);
    this.hasGroup[keyGroupOf(key.hash)] ||= 1;
    this.isNearSaved = false;
  }

  private addToBucket(dueAt: number, slot: number, key: Key): void {
    if (Number.isNaN(this.base)) this.base = dueAt;
    const distance = Math.abs(dueAt - this.base);
    let level = 0;
    let width = 1;
    for (; level < LEVELS - 1 && width * FAN_OUT <= distance; level++) width *= FAN_OUT;
    const start = bucketStartOf(dueAt, width);
    const buckets = this.levels[level]!;
    if (!buckets.tables.has(start)) this.buckets.push(start, level);
    this.store(this.state.table(buckets, start), dueAt, slot, key);
  }

  /** Removes a timer from its bucket. Its level depends on when it was set, so every level is tried. */
  private cancel(owner: StateTable, row: number, dueAt: number): void {
    if (this.buckets.size === 0 || Number.isNaN(dueAt)) return;
    const key = this.storedKeyOf(dueAt, owner.slot, owner.rows.keyOf(row, this.cancelled));
    for (let level = 0, width = 1; level < LEVELS; level++, width *= FAN_OUT) {
      const { tables } = this.levels[level]!;
      const bucket = tables.size > 0 ? tables.get(bucketStartOf(dueAt, width)) : undefined;
      if (bucket !== undefined && !bucket.isPinned) bucket.erase(key);
    }
  }

  private store(table: StateTable, dueAt: number, slot: number, key: Key): void {
    table.changed(table.create(this.storedKeyOf(dueAt, slot, key)));
  }

  /** The result is valid until the next call. */
  private storedKeyOf(dueAt: number, slot: number, key: Key): Key {
    const { stored } = this;
    const length = key.length + SUFFIX_WORDS;
    if (length > stored.words.length) stored.words = new Int32Array(length * 2);
    copyWords(key.words, key.at, key.length, stored.words, 0);
    stored.words[key.length] = slot;
    putDouble(stored.words, key.length + 1, dueAt);
    return stored.pointAt(stored.words, 0, length, keyGroupOf(key.hash));
  }

  private open(): void {
    const start = this.buckets.lowest;
    const level = this.buckets.pop();
    const table = this.levels[level]!.tables.get(start)!;
    this.base = start;
    const share = (this.nearLimit * OVERFILL - this.near.size) / Math.max(table.entries, table.rows.size, 1);
    this.opening = { start, level, nearUntil: start + FAN_OUT ** level * share, timers: this.drain(table) };
  }

  private moveOne({ level, nearUntil, timers }: OpeningBucket): void {
    const { done, value } = timers.next();
    if (done) this.opening = undefined;
    else if (level === 0 || (value.dueAt < nearUntil && this.near.size < this.nearLimit * OVERFILL))
      this.addNear(value.dueAt, value.slot, value.key);
    else this.addToBucket(value.dueAt, value.slot, value.key);
  }

  private *drain(table: StateTable): Generator<InternalTimer, undefined> {
    const key = new Key();
    for (const page of this.state.drain(table)) {
      for (let row = 0; row < page.rows.end; row++) {
        if (!page.holdsValue(row)) continue;
        const { words, at, length, hash } = page.rows.keyOf(row, key);
        const suffixAt = at + length - SUFFIX_WORDS;
        key.pointAt(words, at, length - SUFFIX_WORDS, keyGroupOf(hash));
        yield { dueAt: doubleAt(words, suffixAt + 1), slot: words[suffixAt]!, key };
      }
    }
  }

  private warmUpcoming(): void {
    const { upcoming, owners, keyWarmer, key } = this;
    this.near.findUpcoming(upcoming);
    for (let slot = 0; slot < owners.length && upcoming.count > 1; slot++) {
      const table = owners[slot]?.table;
      if (table === undefined) continue;
      let count = 0;
      for (let i = 0; i < upcoming.count; i++)
        if (upcoming.slots[i] === slot) warmedHashes[count++] = upcoming.hashes[i]!;
      table.warm(warmedHashes, count);
    }
    if (keyWarmer === undefined) return;
    for (let i = 0; i < upcoming.count; i++) {
      this.near.read(upcoming.timers[i]!, key);
      warmedHashes[i] = copyLeadingFields(key, keyWarmer.fields, key).hash;
    }
    keyWarmer.warm(warmedHashes, upcoming.count);
  }

  private fireNearest(output: TimerOutput): void {
    const { key } = this;
    const dueAt = this.near.earliest;
    const { upcoming } = this;
    if (this.near.size >= WARM_FROM_NEAR && (upcoming.left-- <= 0 || dueAt >= upcoming.endTime)) this.warmUpcoming();
    const owner = this.owners[this.near.pop(key)];
    this.isNearSaved = false;
    this.base = dueAt;
    if (owner === undefined) return; // the job no longer has that state, or no longer times it
    const { table, column, handle } = owner;
    output.hash = key.hash;
    const row = table.find(key);
    if (row < 0 || table.column(row, column) !== dueAt) return;
    table.setColumn(row, column, Number.NaN);
    table.changed(row);
    handle(key, row, dueAt);
  }
}

/** Adding 0 turns -0 into 0, since the two would be stored as different namespaces. */
function bucketStartOf(dueAt: number, width: number): number {
  return Math.floor(dueAt / width) * width + 0;
}
