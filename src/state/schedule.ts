/**
 * What is due when, on one clock: timers, expiries, the ends of windows. It holds reminders, in time order.
 *
 * A reminder only says "look at this entry then". The entry holds the truth, and in one column the time of the
 * reminder that counts. So moving a time later, or cancelling it, never touches the schedule.
 *
 * A bounded number of reminders are in a heap, which is copied to a table at each barrier. The rest are in buckets,
 * which are tables, and so spill and are checkpointed like any state. A bucket is 64 times wider at each level, and a
 * reminder goes to a level that fits its distance. When a bucket's time comes it moves to the heap, or if it is too
 * large for that, to buckets one level down.
 */
import { Key, keyGroupOf } from '../core/key.js';
import { KeyTable } from './key-table.js';
import { MinHeap } from './min-heap.js';
import type { PartitionState, StateSlot } from './partition-state.js';
import { copyWords, doubleAt, putDouble } from './runs.js';
import type { StateTable } from './state-table.js';

const FAN_OUT = 64;
const LEVELS = 10;
const MAX_NEAR = 65_536;
/** The heap may take about a tenth of the cache's size, at about 100 bytes a reminder. */
const CACHE_BYTES_PER_NEAR = 1024;
/** After this much work the actor gets a turn, to evict and to capture. */
const WORK_PER_RUN = 2048;
/** A reminder's key is its entry's key, then the entry's slot, then the time. */
const SUFFIX_WORDS = 3;

/** Is told that the entry's time may have come. `key` is valid during the call. */
export type Handler = (key: Key, row: number, dueAt: number) => void;

interface Owner {
  readonly table: StateTable;
  readonly column: number;
  readonly handle: Handler;
}

/** Asks for a reminder at `dueAt`, unless the row has one by then. A new row must have NaN in the column. */
export type Remind = (key: Key, row: number, dueAt: number) => void;

interface Opening {
  readonly start: number;
  readonly level: number;
  readonly isSmall: boolean;
  readonly reminders: Iterator<Key>;
}

export class Schedule {
  private readonly owners = new Map<number, Owner>();
  private readonly near = new KeyTable(0);
  private readonly nearOrder = new MinHeap();
  private isNearSaved = true;
  private readonly savedNear: StateSlot;
  private readonly levels: StateSlot[];
  /** Each bucket's level, by its start. */
  private readonly buckets = new MinHeap();
  private opening: Opening | undefined;
  /** Where distances are measured from: the last time that came, or else the first that went to a bucket. */
  private base = Number.NaN;
  private added = new Key(new Int32Array(64));
  private fired = new Key(new Int32Array(64));
  private readonly view = new Key();

  constructor(
    name: string,
    private readonly state: PartitionState,
  ) {
    this.savedNear = state.declare(`#${name} near`, 0, 'index');
    this.levels = Array.from({ length: LEVELS }, (_, level) => state.declare(`#${name} ${level}`, 0, 'index'));
  }

  /** The earliest time at which `run` has anything to do, or NaN. */
  get dueAt(): number {
    if (this.opening !== undefined) return -Infinity;
    const { nearOrder, buckets } = this;
    return buckets.size === 0 || nearOrder.lowest < buckets.lowest ? nearOrder.lowest : buckets.lowest;
  }

  /** `column` is the schedule's own. `handle` must ask again for any later reminder that it needs. */
  register(table: StateTable, column: number, handle: Handler): Remind {
    this.owners.set(table.slot, { table, column, handle });
    return (key, row, dueAt) => {
      if (table.column(row, column) <= dueAt) return;
      table.setColumn(row, column, dueAt);
      table.changed(row);
      this.add(this.reminderOf(key, table.slot, dueAt), dueAt);
    };
  }

  /** Handles all that is due by `limit`, in time order. Returns false if it must be called again before a barrier. */
  run(limit: number, output: { readonly blocked: boolean }): boolean {
    const { nearOrder, buckets } = this;
    for (let work = 0; work < WORK_PER_RUN && !output.blocked; work++) {
      const { opening } = this;
      if (opening !== undefined) {
        if (opening.level === 0 && nearOrder.lowest <= opening.start) this.fireNearest();
        else this.moveOne(opening);
      } else if (buckets.lowest <= limit && !(nearOrder.lowest < buckets.lowest)) {
        this.open();
      } else if (nearOrder.lowest <= limit) {
        this.fireNearest();
      } else {
        return true;
      }
    }
    return false;
  }

  beforeBarrier(): void {
    if (this.isNearSaved) return;
    const { near, state, savedNear } = this;
    for (const old of savedNear.tables.values()) state.drop(old);
    const table = state.table(savedNear, 0);
    for (let row = 0; row < near.end; row++) {
      if (near.isUsed(row)) table.changed(table.create(near.keyOf(row, this.view)));
    }
    this.isNearSaved = true;
  }

  restored(): void {
    for (const [level, slot] of this.levels.entries()) {
      for (const start of slot.tables.keys()) this.buckets.push(start, level);
    }
    for (const table of [...this.savedNear.tables.values()]) {
      for (const reminder of this.drain(table)) this.add(reminder, timeOf(reminder));
    }
  }

  private reminderOf(key: Key, slot: number, dueAt: number): Key {
    const length = key.length + SUFFIX_WORDS;
    if (length > this.added.words.length) this.added = new Key(new Int32Array(length * 2));
    const { words } = this.added;
    copyWords(key.words, key.at, key.length, words, 0);
    words[key.length] = slot;
    putDouble(words, key.length + 1, dueAt);
    return this.added.pointAt(words, 0, length, keyGroupOf(key.hash));
  }

  private get nearLimit(): number {
    return Math.min(this.state.fairShareBytes / CACHE_BYTES_PER_NEAR, MAX_NEAR);
  }

  private add(reminder: Key, dueAt: number): void {
    // A bucket that is being opened cannot be added to.
    const isUrgent = this.opening !== undefined && dueAt < this.opening.start + 1;
    if (isUrgent || this.near.size < this.nearLimit) this.addNear(reminder, dueAt);
    else this.addToBucket(reminder, dueAt);
  }

  private addNear(reminder: Key, dueAt: number): void {
    if (this.near.find(reminder) >= 0) return;
    this.nearOrder.push(dueAt, this.near.insert(reminder));
    this.isNearSaved = false;
  }

  private addToBucket(reminder: Key, dueAt: number): void {
    if (Number.isNaN(this.base)) this.base = dueAt;
    const distance = Math.abs(dueAt - this.base);
    let level = 0;
    let width = 1;
    for (; level < LEVELS - 1 && width * FAN_OUT <= distance; level++) width *= FAN_OUT;
    const start = Math.floor(dueAt / width) * width + 0; // never -0, which is stored otherwise than 0
    const slot = this.levels[level]!;
    if (!slot.tables.has(start)) this.buckets.push(start, level);
    const table = this.state.table(slot, start);
    table.changed(table.create(reminder));
  }

  private open(): void {
    const start = this.buckets.lowest;
    const level = this.buckets.pop();
    const table = this.levels[level]!.tables.get(start)!;
    this.base = start;
    const isSmall = !table.spilled && table.rows.size <= this.nearLimit / 4;
    this.opening = { start, level, isSmall, reminders: this.drain(table) };
  }

  private moveOne({ level, isSmall, reminders }: Opening): void {
    const next = reminders.next();
    if (next.done) this.opening = undefined;
    else if (isSmall || level === 0) this.addNear(next.value, timeOf(next.value));
    else this.addToBucket(next.value, timeOf(next.value));
  }

  private *drain(table: StateTable): Generator<Key> {
    const key = new Key();
    for (const page of this.state.drain(table)) {
      for (let row = 0; row < page.rows.end; row++) if (page.holdsValue(row)) yield page.rows.keyOf(row, key);
    }
  }

  private fireNearest(): void {
    const dueAt = this.nearOrder.lowest;
    const nearRow = this.nearOrder.pop();
    const reminder = this.near.keyOf(nearRow, this.view);
    const length = reminder.length - SUFFIX_WORDS;
    const { table, column, handle } = this.owners.get(reminder.words[reminder.at + length]!)!;
    if (length > this.fired.words.length) this.fired = new Key(new Int32Array(length * 2));
    copyWords(reminder.words, reminder.at, length, this.fired.words, 0);
    const key = this.fired.pointAt(this.fired.words, 0, length, keyGroupOf(reminder.hash));
    this.near.remove(nearRow);
    this.isNearSaved = false;
    this.base = dueAt;

    const row = table.find(key);
    if (row < 0 || table.column(row, column) !== dueAt) return;
    table.setColumn(row, column, Number.NaN);
    table.changed(row);
    handle(key, row, dueAt);
  }
}

function timeOf(reminder: Key): number {
  return doubleAt(reminder.words, reminder.at + reminder.length - 2);
}
