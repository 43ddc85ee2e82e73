/**
 * A partition's LMDB, which holds evicted entries whole. The storage thread writes it and the partition's worker
 * reads it: a thread that dies inside a write deadlocks the process, and workers run user code.
 */
import { createHash } from 'node:crypto';
import { createRequire } from 'node:module';
import type { RootDatabase } from 'lmdb';
import { Key } from '../core/key.js';
import type { StateStore } from '../core/storage.js';
import { bytesOf, copyWords, DROP, entryKey, isDeleted, nextEntry, type Run, runsIn, type TableId } from './runs.js';
import { storeOrderOf } from './store-order.js';

type Database = RootDatabase<Buffer, Buffer>;

/** A key in LMDB is the table's slot and namespace, the key's place in the order of the store, and the key. */
const TABLE_WORDS = 3;
const PREFIX_WORDS = 4;
/** LMDB takes keys of up to 1,978 bytes. A longer one is cut here, and its digest added. */
const PLAIN_KEY_WORDS = 128;
const SCAN_ENTRIES = 256;
/** LMDB holds each page that a transaction changes in memory, and does not give that memory back. */
const TRANSACTION_ENTRIES = 2048;
/** One double sorts an entry: 23 bits of its order, above 30 for where it starts. */
const PLACES = 2 ** 30;

const keyWords = new Int32Array(PREFIX_WORDS + PLAIN_KEY_WORDS + 8);
const keyBytes = bytesOf(keyWords);
/** A view for each length, since making one costs a twentieth of a lookup. */
const keyViews = Array.from({ length: keyWords.length + 1 }, (_, length) => keyBytes.subarray(0, length * 4));

function putPrefix(slot: number, namespace: number): void {
  keyWords[0] = slot;
  keyBytes.writeDoubleBE(namespace, 4);
}

/** Valid until the next call. */
function storeKey(slot: number, namespace: number, key: Key): Buffer {
  putPrefix(slot, namespace);
  keyBytes.writeUInt32BE(storeOrderOf(key.hash), TABLE_WORDS * 4);
  copyWords(key.words, key.at, Math.min(key.length, PLAIN_KEY_WORDS), keyWords, PREFIX_WORDS);
  if (key.length <= PLAIN_KEY_WORDS) return keyViews[PREFIX_WORDS + key.length]!;
  const whole = key.words.subarray(key.at, key.at + key.length);
  keyBytes.set(createHash('sha256').update(whole).digest(), (PREFIX_WORDS + PLAIN_KEY_WORDS) * 4);
  return keyBytes;
}

/** The end is above any four bytes of order and then a key's first byte, which is never 0xff, since 7 is not a tag. */
function tableRange(slot: number, namespace: number): { start: Buffer; end: Buffer } {
  putPrefix(slot, namespace);
  const prefix = keyViews[TABLE_WORDS]!;
  return { start: Buffer.from(prefix), end: Buffer.concat([prefix, Buffer.alloc(5, 0xff)]) };
}

/** Most jobs never evict, so the library is loaded only here. Checkpoints are the truth, so nothing is synced. */
function openDatabase(path: string, readOnly: boolean): Database {
  const { open } = createRequire(import.meta.url)('lmdb') as typeof import('lmdb');
  // The map is only address space. Growing it later would leave the old mapping counted in resident memory.
  const mapSize = 2 ** 36;
  return open({ path, readOnly, mapSize, noSubdir: false, noSync: true, encoding: 'binary', keyEncoding: 'binary' });
}

export class LmdbWriter {
  private readonly database: Database;
  private readonly key = new Key();

  constructor(path: string) {
    this.database = openDatabase(path, false);
  }

  /** It is not atomic. A reader can bear that, since its cache keeps every entry until the whole write is done. */
  write(words: Int32Array): void {
    for (const run of runsIn(words)) {
      if (run.kind === DROP) this.drop(run);
      else this.put(words, run);
    }
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private put(words: Int32Array, run: Run): void {
    const { database } = this;
    const bytes = bytesOf(words);
    const places = this.inStoreOrder(words, run);
    for (let first = 0; first < places.length; first += TRANSACTION_ENTRIES) {
      database.transactionSync(() => {
        for (const at of places.subarray(first, first + TRANSACTION_ENTRIES)) {
          const key = storeKey(run.slot, run.namespace, entryKey(words, at, this.key));
          if (isDeleted(words, at)) database.removeSync(key);
          else database.putSync(key, bytes.subarray(at * 4, nextEntry(words, at) * 4));
        }
      });
    }
  }

  /** Where the run's entries start. Those of one key keep their order. */
  private inStoreOrder(words: Int32Array, { start, end }: Run): Float64Array {
    const places: number[] = [];
    for (let at = start; at < end; at = nextEntry(words, at)) {
      places.push((storeOrderOf(entryKey(words, at, this.key).hash) >>> 9) * PLACES + at);
    }
    return Float64Array.from(places)
      .sort()
      .map((place) => place % PLACES);
  }

  private drop({ slot, namespace }: TableId): void {
    const { database } = this;
    const range = { ...tableRange(slot, namespace), limit: TRANSACTION_ENTRIES };
    for (let more = true; more; ) {
      database.transactionSync(() => {
        const keys = [...database.getKeys(range)];
        for (const key of keys) database.removeSync(key);
        more = keys.length === TRANSACTION_ENTRIES;
      });
    }
  }
}

export class LmdbStore implements StateStore {
  private database: Database | undefined;
  private entry = new Int32Array(0);
  private entryBytes: Buffer = bytesOf(this.entry);

  /** `send` has an {@link LmdbWriter} on the same path apply the runs. */
  constructor(
    private readonly path: string,
    private readonly send: (runs: Int32Array) => Promise<void>,
  ) {}

  async write(runs: Int32Array): Promise<void> {
    await this.send(runs);
    this.database ??= openDatabase(this.path, true);
    this.database.resetReadTxn();
  }

  get(slot: number, namespace: number, key: Key): Int32Array | undefined {
    const value = this.database?.getBinaryFast(storeKey(slot, namespace, key));
    return value === undefined ? undefined : this.aligned(value);
  }

  /** Reads a page at a time: a read transaction that stays open makes the file grow with every write. */
  *scan(slot: number, namespace: number): Generator<Int32Array> {
    let range = tableRange(slot, namespace);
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

  /** lmdb overrides `length` on the buffer that it reuses, so the value is copied by that and not as a whole. */
  private aligned(value: Buffer): Int32Array {
    if (value.length > this.entryBytes.length) {
      this.entry = new Int32Array(value.length / 2);
      this.entryBytes = bytesOf(this.entry);
    }
    this.entryBytes.set(value.subarray(0, value.length));
    return this.entry;
  }
}
