import { invariant } from '../../base/errors.js';
import type { Tasks } from '../../base/tasks.js';
import { Key } from '../../data/stored/key.js';
import { noteDiscarded } from '../memory/arrays.js';
import { giveBackSharedBuffer, takeSharedBuffer } from '../memory/buffers.js';
import type { PagePool } from '../memory/page-pool.js';
import { KeyTable } from '../rows/key-table.js';
import { ListCursor } from '../rows/list-cursor.js';
import { ObjectFormat } from '../rows/object-format.js';
import { type RootTable, SpillStore } from '../spill/spill-store.js';
import { type Rebuild, StoredTable } from '../spill/stored-table.js';
import { RunWriter, runsIn } from '../stored/runs.js';
import type { BlockStore, ChangeLog, SegmentRef } from '../stores/partition-store.js';
import type { CacheBudget } from './cache-budget.js';
import { storedPages } from './ordered-scan.js';
import type { Peeked } from './peeked.js';
import { type Conversion, DISCARDED, Restoration, TO_DISCARD } from './restoration.js';
import { Shrinker } from './shrinker.js';
import { StateTable, type TableHome } from './state-table.js';
import { isWorthWholeCapture } from './whole-capture.js';
import { WriteBack } from './write-back.js';

/** One step captures this much, which takes about 0.1 ms for numbers and a few milliseconds for objects. */
const CAPTURE_SLICE_BYTES = 128 * 1024;
/** The log is sent in parts of this share of the partition's memory, within these limits. */
const APPEND_SHARE = 1 / 32;
const MIN_APPEND_BYTES = 128 * 1024;
const MAX_APPEND_BYTES = 512 * 1024;
const UNACKNOWLEDGED_APPENDS = 8;
/** Eviction starts at this share of the allowance, so that input seldom has to wait for it. */
const EVICT_FROM = 0.875;
/** A table's free rows are given back from this share, which a table that only replaces its rows does not reach. */
const SHRINK_FROM = 0.97;
const MAX_EVICTION_BYTES = 2 * 1024 * 1024;
const SAMPLED_KEYS = 256;
const MAX_SPARES = 4;

interface PartitionOptions {
  /** The names of the states that checkpoints know, by slot number. */
  readonly slots: readonly string[];
  /** This partition's part of the checkpoint that it starts from. */
  readonly segments: readonly SegmentRef[];
  readonly store: BlockStore;
  readonly changeLog: ChangeLog;
  readonly budget: CacheBudget;
  readonly tasks: Tasks;
}

/** In a slot of `items`, each item of a row's list is an entry. An `index` slot only helps to find what others hold. */
type SlotRole = 'entries' | 'items' | 'timers' | 'index';

/** One named state: a table for each namespace. */
export interface StateSlot {
  readonly number: number;
  readonly width: number;
  readonly role: SlotRole;
  readonly format: ObjectFormat;
  readonly tables: Map<number, StateTable>;
  /** The emptied rows of dropped tables, which new tables reuse. */
  readonly spares: KeyTable[];
}

interface Capture {
  /** The tables that may still have uncaptured rows. */
  readonly tables: StateTable[];
  /** The tables that were dropped after the barrier. Their drops belong to the next checkpoint. */
  readonly dropped: StateTable[];
  /** Whether this is a full capture, which also writes the unchanged rows. */
  readonly isWhole: boolean;
  readonly sealed: (segments: SegmentRef[]) => void;
}

/**
 * All the state of one keyed partition. It keeps the cache within its allowance and feeds checkpoints, both in
 * slices between its actor's batches.
 *
 * The log is one sequence: evicted changes, the capture of a barrier, a seal, and so on. So nothing is evicted while
 * a capture runs; if the cache fills meanwhile, the actor waits.
 */
export class PartitionState implements TableHome {
  readonly log: RunWriter = new RunWriter();
  readonly pages: PagePool;
  cachedBytes = 0;
  isChanged = false;
  lookups = 0;
  misses = 0;
  /** Slot numbers outlive changes to the job: a new state gets the next one. */
  readonly slotNames: string[];

  private readonly slots: StateSlot[] = [];
  private readonly tables = new Set<StateTable>();
  private readonly store: SpillStore;
  private readonly toStore = new RunWriter();
  private readonly conversions = new Map<number, Conversion>();
  private readonly writeBack: WriteBack;
  private readonly shrinker: Shrinker;
  private capture: Capture | undefined = undefined;
  /** The bytes that the log has been sent, and has not acknowledged. */
  private unacknowledgedBytes = 0;
  /** The last call to the store. */
  private lastSent: Promise<void> = Promise.resolve();
  /** Whether the last eviction freed memory, in which case the next is likely to free more. */
  private isFreeing = false;
  /**
   * The tables in the order in which eviction visits them. An iterator that was kept between evictions would stop V8
   * from freeing the tables that have left its set.
   */
  private readonly evictionOrder = new Set<StateTable>();

  constructor(private readonly options: PartitionOptions) {
    this.store = new SpillStore(options.store, (sent) => {
      this.lastSent = sent;
      options.tasks.after(sent, () => {});
    });
    this.slotNames = [...options.slots];
    this.writeBack = new WriteBack(this.tables, (stage) =>
      options.tasks.after(options.changeLog.noteWriteBack(stage), () => {}),
    );
    this.pages = options.budget.pages;
    this.shrinker = new Shrinker(this.tables, options.budget);
    options.budget.share(this);
  }

  /** Declares a state whose rows have `width` numeric columns. */
  declare(
    name: string,
    width: number,
    role: SlotRole = 'entries',
    format: ObjectFormat = new ObjectFormat(),
  ): StateSlot {
    if (!this.slotNames.includes(name)) this.slotNames.push(name);
    const slot = { number: this.slotNames.indexOf(name), width, role, format, tables: new Map(), spares: [] };
    this.slots[slot.number] = slot;
    return slot;
  }

  /** Registers a conversion for the stored entries of a slot. Call it before `restore`. */
  convert(slot: number, conversion: Conversion): void {
    this.conversions.set(slot, conversion);
  }

  table(slot: StateSlot, namespace: number): StateTable {
    let table = slot.tables.get(namespace);
    if (table === undefined) {
      table = new StateTable(slot.number, namespace, slot.spares.pop() ?? new KeyTable(slot.width), this, slot.format);
      slot.tables.set(namespace, table);
      this.tables.add(table);
      this.evictionOrder.add(table);
    }
    return table;
  }

  /** Declares a state that has one table only. */
  declareTable(name: string, width: number, role: SlotRole = 'entries', format?: ObjectFormat): StateTable {
    return this.table(this.declare(name, width, role, format), 0);
  }

  async restore(): Promise<void> {
    const { segments } = this.options;
    const { slotNames, conversions, log, toStore } = this;
    const restoration = new Restoration({
      ...{ slotNames, conversions, log, toStore },
      tableOf: ({ slot, namespace }) => this.slots[slot] && this.table(this.slots[slot], namespace),
      hasRoom: () => this.sizeBytes < this.fairShareBytes * EVICT_FROM,
      memoryBytes: this.fairShareBytes,
      write: (rebuild) => {
        this.writeToStore(rebuild);
        return this.makeRoom();
      },
    });
    const mayReuse = segments.some((segment) => segment.isStored) && restoration.keepsAll;
    const reused = await this.store.open(this.fairShareBytes, mayReuse);
    const isReused = reused !== undefined;
    for (const { stored } of reused ?? []) Object.assign(restoration.tableOf(stored.id), { stored, spilled: true });
    await restoration.replay(this.options.changeLog, segments, isReused);
    for (const { stored, entries, loggedEntries } of reused ?? [])
      Object.assign(restoration.tableOf(stored.id), { entries, loggedEntries });
    for (const conversion of conversions.values())
      for (const _ of conversion.finish?.() ?? []) if (this.isFull) await this.makeRoom();
    for (const [slot, name] of slotNames.entries()) if (name === TO_DISCARD) slotNames[slot] = DISCARDED;
    this.writeBack.consider(
      isReused ? segments : segments.map((segment) => ({ ...segment, isStored: false })),
      this.fairShareBytes,
    );
  }

  /**
   * Yields all of a table's entries as pages: first the cached rows, then those in the store, a few at a time. The
   * table must not change before the last page.
   */
  *scan(table: StateTable): Generator<StateTable> {
    const { log, pages } = this;
    table.pin();
    yield table;
    yield* storedPages(table, { log, pages, cachedBytes: 0, isChanged: false, lookups: 0, misses: 0 });
    table.unpin();
  }

  /** Reads for a caller outside the actor, which may come at any time. It caches the entry only if that is safe. */
  read(table: StateTable, key: Key): Peeked | undefined {
    if (!table.spilled || table.isPinned || this.isFull) return table.peek(key);
    const row = table.find(key);
    return row < 0 ? undefined : table.peekAt(row);
  }

  /** Scans a table, and then drops it. A checkpoint that falls in between holds all of it. */
  *drain(table: StateTable): Generator<StateTable> {
    yield* this.scan(table);
    this.drop(table);
  }

  drop(table: StateTable): void {
    const { tables, spares } = this.slots[table.slot]!;
    table.capture(Infinity);
    tables.delete(table.namespace);
    this.tables.delete(table);
    this.evictionOrder.delete(table);
    this.cachedBytes -= table.sizeBytes;
    table.release();
    if (this.capture === undefined) this.logDrop(table);
    else this.capture.dropped.push(table);
    table.stored?.drop();
    const heldBytes = table.rows.sizeBytes + table.rows.spareBytes;
    const isSmall = heldBytes * MAX_SPARES < this.fairShareBytes / 8;
    if (isSmall && spares.length < MAX_SPARES && table.rows.recycle()) spares.push(table.rows);
    else noteDiscarded(heldBytes);
  }

  /** Yields the keys of a few cached entries of each table. Each key is valid until the next is yielded. */
  *someKeys(): Generator<Key> {
    const key = new Key();
    for (const table of this.tables) {
      if (this.slots[table.slot]!.role === 'index') continue;
      for (let row = 0; row < Math.min(table.rows.end, SAMPLED_KEYS); row++) {
        if (table.holdsValue(row)) yield table.rows.keyOf(row, key);
      }
    }
  }

  /** Counts exactly the entries in the slots of one role, by reading them all. */
  count(role: SlotRole): number {
    let count = 0;
    for (const table of this.tables) {
      if (!this.hasRole(table, role)) continue;
      for (const page of this.scan(table))
        for (let row = 0; row < page.rows.end; row++)
          if (page.holdsValue(row))
            count += this.slots[table.slot]!.role === 'items' ? page.openList(row, new ListCursor()).count : 1;
    }
    return count;
  }

  /** Estimates `count` from each table's counter, without reading any entry. */
  entriesOf(role: SlotRole): number {
    let entries = 0;
    for (const table of this.tables) if (this.hasRole(table, role)) entries += Math.max(table.entries, 0);
    return entries;
  }

  /** The memory of its cache and its store. */
  get sizeBytes(): number {
    return this.cachedBytes + this.shrinker.countedBytes + this.store.sizeBytes;
  }

  get isFull(): boolean {
    return this.sizeBytes > this.options.budget.allowanceOf(this);
  }

  /** The cache memory that this partition is guaranteed. Buffers outside the cache are sized from it. */
  get fairShareBytes(): number {
    return this.options.budget.fairShareBytes;
  }

  /** Starts capturing a checkpoint at its barrier. Changes made from now on belong to the next checkpoint. */
  beginCapture(checkpoint: number, sealed: (segments: SegmentRef[]) => void): void {
    invariant(this.capture === undefined, 'one checkpoint runs at a time');
    const tables = [...this.tables];
    this.store.saveRoot(checkpoint, () =>
      tables.filter((table): table is StateTable & RootTable => table.reachedStore),
    );
    const isWhole = isWorthWholeCapture(tables);
    for (const table of tables) table.beginCapture(isWhole);
    this.capture = { tables, dropped: [], isWhole, sealed };
  }

  /** The checkpoint of the last capture is complete. */
  checkpointed(): void {
    this.store.blocks.checkpointed();
    this.store.blocks.flush();
  }

  /** Whether the actor must take no input until a capture or the storage thread has caught up. */
  get blocked(): boolean {
    if (this.isLogBehind) return true;
    const canFreeSoon = this.isFreeing || this.store.isBehind || this.capture !== undefined;
    return canFreeSoon && this.isFull;
  }

  /** Does one slice of capture, cleaning, eviction or write-back, and reports whether there was any. */
  step(): boolean {
    this.shrinker.step();
    if (this.isLogBehind) return false;
    if (this.log.sizeBytes >= this.appendBytes) this.append();
    if (this.capture !== undefined) {
      this.captureSlice(this.capture);
      return true;
    }
    const { store } = this;
    if (store.isBehind) return false;
    const hasFreed = this.free(this.options.budget.allowanceOf(this));
    // A busy partition always has something to free, and its write-back must end all the same.
    const progress = this.writeBack.step(store.batchBytes, this.toStore) || hasFreed;
    this.writeToStore();
    store.blocks.flush();
    return progress;
  }

  /** Evicts until the cache fits. It is for start-up, when the actor does not yet call `step`. */
  async makeRoom(): Promise<void> {
    do {
      if (this.log.length > 0) await this.sendToLog();
      while (this.store.isBehind) await this.lastSent;
    } while (this.free(this.fairShareBytes));
  }

  private get isLogBehind(): boolean {
    return this.unacknowledgedBytes >= this.appendBytes * UNACKNOWLEDGED_APPENDS;
  }

  private get appendBytes(): number {
    return Math.min(Math.max(this.fairShareBytes * APPEND_SHARE, MIN_APPEND_BYTES), MAX_APPEND_BYTES);
  }

  private hasRole({ slot }: StateTable, role: SlotRole): boolean {
    const own = this.slots[slot]!.role;
    return (own === 'items' ? 'entries' : own) === role;
  }

  private writeToStore(rebuild?: Rebuild): void {
    if (this.toStore.length === 0) return;
    const words = this.toStore.borrow();
    for (const run of runsIn(words)) {
      const table = this.slots[run.slot]!.tables.get(run.namespace)!;
      table.stored ??= new StoredTable({ slot: run.slot, namespace: run.namespace }, this.store);
      table.stored.write(words, run, rebuild);
      table.format.noteSpilled();
    }
  }

  private async sendToLog(): Promise<void> {
    const runs = this.log.borrow();
    const buffer = takeSharedBuffer(runs.length);
    buffer.set(runs);
    this.unacknowledgedBytes += runs.byteLength;
    await this.options.changeLog.append(buffer.subarray(0, runs.length));
    this.unacknowledgedBytes -= runs.byteLength;
    giveBackSharedBuffer(buffer);
  }

  private captureSlice(capture: Capture): void {
    const limitBytes = this.log.sizeBytes + CAPTURE_SLICE_BYTES;
    for (let table = capture.tables.at(-1); table !== undefined; table = capture.tables.at(-1)) {
      if (!table.capture(limitBytes)) return;
      capture.tables.pop();
    }
    this.append();
    this.options.tasks.after(this.options.changeLog.seal(capture.isWhole), (segments) => {
      this.writeBack.consider(segments, this.fairShareBytes);
      capture.sealed(segments);
    });
    this.capture = undefined;
    for (const table of capture.dropped) this.logDrop(table);
    this.shrinker.shrinkSparse();
  }

  private append(): void {
    if (this.log.length > 0) this.options.tasks.after(this.sendToLog(), () => {});
  }

  private logDrop(table: StateTable): void {
    if (table.loggedEntries > 0) this.log.drop(table, table.loggedEntries);
  }

  /** Cleans the store, shrinks a table or evicts, if any is due, and reports whether it did. Cleaning goes first, so it keeps up. */
  private free(allowanceBytes: number): boolean {
    this.isFreeing = this.store.clean() || this.shrinkIfDue(allowanceBytes) || this.evictIfDue(allowanceBytes);
    return this.isFreeing;
  }

  private shrinkIfDue(allowanceBytes: number): boolean {
    const { shrinker } = this;
    const isDue = (): boolean => shrinker.countedBytes > 0 && this.sizeBytes > allowanceBytes * SHRINK_FROM;
    if (!isDue()) return false;
    shrinker.measure();
    const sparsest = isDue() ? shrinker.sparsest() : undefined;
    if (sparsest === undefined) return false;
    const hasFreed = shrinker.shrink(sparsest) || this.evict(this.store.batchBytes, new Set([sparsest]));
    shrinker.measure();
    return hasFreed;
  }

  /** Eviction leaves free rows, so those do not count here. */
  private evictIfDue(allowanceBytes: number): boolean {
    const excessBytes = this.cachedBytes + this.store.sizeBytes - allowanceBytes * EVICT_FROM;
    const wantedBytes = Math.max(this.store.batchBytes, Math.min(excessBytes, MAX_EVICTION_BYTES));
    return excessBytes > 0 && this.evict(wantedBytes, this.evictionOrder);
  }

  /** The first round of the tables may only clear their `RECENT` flags, so eviction makes up to two. */
  private evict(wantedBytes: number, evictionOrder: Set<StateTable>): boolean {
    let remaining = wantedBytes;
    let moves = evictionOrder.size * 2;
    for (const table of evictionOrder) {
      remaining = table.sweep(remaining, this.toStore, true);
      // A row must be in the store before the table's next round, and a run must have no key twice.
      this.writeToStore();
      if (remaining <= 0 || moves-- === 0) break;
      evictionOrder.delete(table);
      evictionOrder.add(table);
    }
    this.writeBack.hasEvicted = true;
    return remaining < wantedBytes;
  }
}
