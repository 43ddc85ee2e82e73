import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Key } from '../../../data/stored/key.js';
import { Scratch } from '../../cache/scratch.js';
import { bytesOf, DROP, entryKey, isDeleted, nextEntry, type Run, RunWriter, runsIn } from '../../stored/runs.js';
import type { TableId } from '../partition-store.js';
import { storeKey, tableRange } from '../store-key.js';
import { storeOrderOf } from '../store-order.js';
import { type Database, openDatabase, tablesIn } from './database.js';
import { claim, isTrusted, removeStore, settle } from './origin.js';
import { UndoLog } from './undo-log.js';

/** LMDB holds each page that a transaction changes in memory, and does not give that memory back. */
const TRANSACTION_ENTRIES = 2048;
const TRANSACTION_WORDS = 2 ** 18;
const MDB_BAD_TXN = -30782;
const LOCK_BYTES = 16 * 1024;
/** An entry's sort key is one double: 23 bits of its store order, above 30 bits for its offset. */
const PLACES = 2 ** 30;

/**
 * Writes one partition's LMDB, which is created by the first write. Checkpoint ids are unique across all runs, so an
 * undo point never stands for a history that the store has not seen.
 */
export class LmdbWriter {
  private database: Database | undefined = undefined;
  private undo: UndoLog;
  /** The old entries that the open transaction replaces, for the undo log. */
  private readonly replaced = new RunWriter();
  private readonly copy = new Scratch();
  private readonly key = new Key();

  /** The thread must not be terminated while `guard` runs a function. */
  constructor(
    private readonly path: string,
    private readonly guard: (write: () => void) => void,
  ) {
    this.undo = new UndoLog(path);
  }

  /** Rolls back to the undo point of `checkpoint` and returns the tables. If it cannot, the store starts empty. */
  open(checkpoint: string | undefined): TableId[] | undefined {
    if (checkpoint !== undefined && isTrusted(this.path) && this.undo.reopen(checkpoint, this.dataBytes)) {
      const database = this.opened();
      this.undo.rollBack((runs) => this.write(runs));
      return tablesIn(database);
    }
    this.undo = new UndoLog(this.path);
    removeStore(this.path);
    return undefined;
  }

  /** A write is not atomic. That is safe, since the reader's cache keeps every entry until the whole write is done. */
  write(shared: Int32Array): void {
    for (const _ of this.writing(shared));
  }

  /** Like `write`, but yields before each transaction. Only `forgetBefore` may be called meanwhile. */
  *writing(shared: Int32Array): Generator<void> {
    // lmdb crashes on a value in shared memory.
    const words = this.copy.hold(shared.length);
    words.set(shared);
    for (const run of runsIn(words)) yield* run.kind === DROP ? this.drop(run) : this.put(words, run);
  }

  addUndoPoint(checkpoint: string): void {
    this.undo.addUndoPoint(checkpoint, this.dataBytes);
  }

  /** Drops the earlier undo points. Call it once the checkpoint is complete. */
  forgetBefore(checkpoint: string): void {
    this.undo.forgetBefore(checkpoint);
  }

  /** Syncs the store after the last write, so that it can be reused after a reboot. */
  async settle(): Promise<void> {
    if (this.database !== undefined) await settle(this.path);
  }

  async close(): Promise<void> {
    this.undo.close();
    await this.database?.close();
  }

  private get dataBytes(): number {
    return statSync(join(this.path, 'data.mdb')).size;
  }

  private opened(): Database {
    if (this.database !== undefined) return this.database;
    mkdirSync(this.path, { recursive: true });
    claim(this.path);
    // LMDB would map this file without giving it blocks, and on a full disk the first use of it kills the process.
    const lock = join(this.path, 'lock.mdb');
    if ((statSync(lock, { throwIfNoEntry: false })?.size ?? 0) < LOCK_BYTES)
      writeFileSync(lock, Buffer.alloc(LOCK_BYTES));
    this.guard(() => {
      this.database = openDatabase(this.path, false);
    });
    return this.database!;
  }

  /**
   * Very rarely, a commit fails on lmdb's own list of free pages. The abort drops that list from memory, so one retry
   * is safe. The undo log then gets the same values twice, which does no harm.
   */
  private transaction(work: (database: Database) => void, isRetry: boolean = false): void {
    const database = this.opened();
    try {
      this.guard(() =>
        database.transactionSync(() => {
          work(database);
          if (this.replaced.length > 0) this.undo.append(this.replaced.borrow());
        }),
      );
    } catch (error) {
      if (isRetry || (error as { code?: unknown }).code !== MDB_BAD_TXN) throw error;
      this.transaction(work, true);
    }
  }

  private *put(words: Int32Array, run: Run): Generator<void> {
    const bytes = bytesOf(words);
    const places = this.inStoreOrder(words, run);
    const count = Math.min(Math.ceil((TRANSACTION_WORDS * places.length) / (run.end - run.start)), TRANSACTION_ENTRIES);
    for (let first = 0; first < places.length; first += count) {
      yield;
      this.transaction((database) => {
        for (const at of places.subarray(first, first + count)) {
          const key = storeKey(run.slot, run.namespace, entryKey(words, at, this.key));
          if (this.undo.isRecording && !this.noteReplaced(run, database.getBinaryFast(key))) {
            this.replaced.deleteEntry(run, words, at);
          }
          if (isDeleted(words, at)) database.removeSync(key);
          else database.putSync(key, bytes.subarray(at * 4, nextEntry(words, at) * 4));
        }
      });
    }
  }

  /** Returns whether there was an entry. lmdb overrides `length` on the buffer that it reuses. */
  private noteReplaced(table: TableId, entry: Buffer | undefined): boolean {
    if (entry === undefined) return false;
    this.replaced.writeBytes(this.replaced.reserve(table, entry.length / 4), entry.subarray(0, entry.length));
    return true;
  }

  /** Returns the offsets of the run's entries, sorted in store order. No key is in a run twice. */
  private inStoreOrder(words: Int32Array, { start, end }: Run): Float64Array {
    const places: number[] = [];
    for (let at = start; at < end; at = nextEntry(words, at)) {
      places.push((storeOrderOf(entryKey(words, at, this.key).hash) >>> 9) * PLACES + at);
    }
    return Float64Array.from(places)
      .sort()
      .map((place) => place % PLACES);
  }

  private *drop(table: TableId): Generator<void> {
    const range = { ...tableRange(table.slot, table.namespace), limit: TRANSACTION_ENTRIES };
    for (let more = true; more; ) {
      yield;
      this.transaction((database) => {
        const keys = [...database.getKeys(range)];
        more = keys.length > 0;
        for (const key of keys) {
          if (this.replaced.length >= TRANSACTION_WORDS) break;
          if (this.undo.isRecording) this.noteReplaced(table, database.getBinaryFast(key));
          database.removeSync(key);
        }
      });
    }
  }
}
