/**
 * A partition's LMDB, as its worker reads it. Only the storage thread writes: a thread that dies inside a write
 * deadlocks the process, and workers run user code.
 */
import type { Key } from '../../../data/stored/key.js';
import { bytesOf } from '../../stored/runs.js';
import type { PartitionStore, TableId } from '../partition-store.js';
import { storeKey, tableRange } from '../store-key.js';
import { type Database, openDatabase } from './database.js';

const SCAN_ENTRIES = 256;

export class LmdbStore implements PartitionStore {
  private database: Database | undefined = undefined;
  private entry = new Int32Array(0);
  private entryBytes: Buffer = bytesOf(this.entry);

  /** `writer` forwards to an `LmdbWriter` on the same path. */
  constructor(
    private readonly path: string,
    private readonly writer: Pick<PartitionStore, 'open' | 'write' | 'addUndoPoint'>,
  ) {}

  async open(mayReuse: boolean): Promise<TableId[] | undefined> {
    const tables = await this.writer.open(mayReuse);
    if (tables !== undefined) this.database = openDatabase(this.path, true);
    return tables;
  }

  addUndoPoint(checkpoint: number): Promise<void> {
    return this.writer.addUndoPoint(checkpoint);
  }

  async write(runs: Int32Array): Promise<void> {
    await this.writer.write(runs);
    this.database ??= openDatabase(this.path, true);
    this.database.resetReadTxn();
  }

  get(slot: number, namespace: number, key: Key): Int32Array | undefined {
    const value = this.database?.getBinaryFast(storeKey(slot, namespace, key));
    return value === undefined ? undefined : this.aligned(value);
  }

  /** Reads a page at a time: a read transaction that stays open makes the file grow with every write. */
  *scan(slot: number, namespace: number, fromOrder: number = 0): Generator<Int32Array> {
    let range = tableRange(slot, namespace, fromOrder);
    for (;;) {
      const page = [...(this.database?.getRange({ ...range, limit: SCAN_ENTRIES }) ?? [])];
      for (const { value } of page) yield this.aligned(value);
      if (page.length < SCAN_ENTRIES) return;
      range = { start: Buffer.concat([page.at(-1)!.key, Buffer.of(0)]), end: range.end };
    }
  }

  async close(): Promise<void> {
    await this.database?.close();
  }

  /** Copies a value into aligned memory. lmdb overrides `length` on its reused buffer, so only that much is copied. */
  private aligned(value: Buffer): Int32Array {
    if (value.length > this.entryBytes.length) {
      this.entry = new Int32Array(value.length / 2);
      this.entryBytes = bytesOf(this.entry);
    }
    this.entryBytes.set(value.subarray(0, value.length));
    return this.entry;
  }
}
