import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Scratch } from '../../memory/buffers.js';
import { type BlockWrite, blocksIn, type FoundRoot, ID_BYTES } from '../partition-store.js';
import { type Database, keyOfBlock, openDatabase } from './database.js';
import { claim, isTrusted, removeStore, settle } from './origin.js';
import { readRoot, removeOtherRoots, saveRoot } from './root-files.js';

/** LMDB holds each page that a transaction changes in memory, and does not give that memory back. */
const TRANSACTION_REMOVALS = 2048;
const MDB_BAD_TXN = -30782;
const LOCK_BYTES = 16 * 1024;
const APPEND = { append: true };

/** lmdb crashes on a value in shared memory. The partitions of a thread can share the copy, as a write is one turn. */
const copy = new Scratch();

/**
 * Writes one partition's LMDB, which is created by the first write. Checkpoint ids are unique across all runs, so a root
 * never stands for a history that the store has not seen.
 */
export class LmdbWriter {
  private database: Database | undefined = undefined;

  /** The thread must not be terminated while `guard` runs a function. */
  constructor(
    private readonly path: string,
    private readonly guard: (write: () => void) => void,
  ) {}

  /** Returns the root of `checkpoint`. If there is none that can be trusted, the store starts empty. */
  open(checkpoint: string | undefined): FoundRoot | undefined {
    const root = checkpoint !== undefined && isTrusted(this.path) ? readRoot(this.path, checkpoint) : undefined;
    if (root === undefined) {
      removeStore(this.path);
      return undefined;
    }
    const [last] = this.opened().getKeys({ reverse: true, limit: 1 });
    removeOtherRoots(this.path, checkpoint!);
    return { root, end: last === undefined ? 1 : last.readUIntBE(0, ID_BYTES) + 1 };
  }

  /** Yields before each transaction. Only `forgetOthers` may be called meanwhile. */
  *writing({ first, blocks, removed }: BlockWrite): Generator<void> {
    if (blocks.length > 0) {
      yield;
      const words = copy.hold(blocks.length);
      words.set(blocks);
      this.transaction((database) => {
        for (const [id, bytes] of blocksIn(first, words)) database.putSync(keyOfBlock(id), bytes, APPEND);
      });
    }
    for (let next = 0; next < removed.length; ) {
      yield;
      next = this.transaction((database) => removeSome(database, removed, next));
    }
  }

  saveRoot(checkpoint: string, root: Float64Array): void {
    saveRoot(this.path, checkpoint, root);
  }

  /** Call it once the checkpoint is complete, and before any block that only the other roots list is removed. */
  forgetOthers(checkpoint: string): void {
    if (this.database !== undefined) removeOtherRoots(this.path, checkpoint);
  }

  /** Syncs the store after the last write, so that it can be reused after a reboot. */
  async settle(): Promise<void> {
    if (this.database !== undefined) await settle(this.path);
  }

  async close(): Promise<void> {
    await this.database?.close();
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

  /** Very rarely, a commit fails on lmdb's own list of free pages. The abort drops that list, so one retry is safe. */
  private transaction<T>(work: (database: Database) => T, isRetry: boolean = false): T {
    const database = this.opened();
    try {
      let result!: T;
      this.guard(() =>
        database.transactionSync(() => {
          result = work(database);
        }),
      );
      return result;
    } catch (error) {
      if (isRetry || (error as { code?: unknown }).code !== MDB_BAD_TXN) throw error;
      return this.transaction(work, true);
    }
  }
}

/** Removes what there is of the ranges from the one at `from` on, up to a limit. Returns the first that may have more. */
function removeSome(database: Database, ranges: readonly number[], from: number): number {
  let next = from;
  for (let left = TRANSACTION_REMOVALS; next < ranges.length; next += 2) {
    const [first, end] = [ranges[next]!, ranges[next + 1]!];
    if (end - first < left) {
      for (let id = first; id < end; id++) database.removeSync(keyOfBlock(id));
      left -= end - first;
      continue;
    }
    // A range between the blocks of a root may be vast, and all but empty.
    const range = { start: Buffer.from(keyOfBlock(first)), end: Buffer.from(keyOfBlock(end)), limit: left };
    const keys = [...database.getKeys(range)];
    for (const key of keys) database.removeSync(key);
    left -= keys.length;
    if (left === 0) break;
  }
  return next;
}
