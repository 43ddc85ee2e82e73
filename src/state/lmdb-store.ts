/**
 * A partition's LMDB, which holds evicted entries whole. The storage thread writes it and the partition's worker
 * reads it: a thread that dies inside a write deadlocks the process, and workers run user code.
 */
import { createHash } from 'node:crypto';
import { createRequire } from 'node:module';
import type { RootDatabase } from 'lmdb';
import { Key } from '../core/key.js';
import type { StateStore } from '../core/storage.js';
import { bytesOf, copyWords, DROP, entryKey, isDeleted, nextEntry, runsIn } from './runs.js';

type Database = RootDatabase<Buffer, Buffer>;

const PREFIX_WORDS = 3;
/** LMDB takes keys of up to 1,978 bytes. A longer one is cut here, and its digest added. */
const PLAIN_KEY_WORDS = 128;
const SCAN_ENTRIES = 256;
const DROP_ENTRIES = 10_000;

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
  copyWords(key.words, key.at, Math.min(key.length, PLAIN_KEY_WORDS), keyWords, PREFIX_WORDS);
  if (key.length <= PLAIN_KEY_WORDS) return keyViews[PREFIX_WORDS + key.length]!;
  const whole = key.words.subarray(key.at, key.at + key.length);
  keyBytes.set(createHash('sha256').update(whole).digest(), (PREFIX_WORDS + PLAIN_KEY_WORDS) * 4);
  return keyBytes;
}

/** No key's first byte is 0xff, since 7 is not a tag. */
function tableRange(slot: number, namespace: number): { start: Buffer; end: Buffer } {
  putPrefix(slot, namespace);
  const prefix = keyViews[PREFIX_WORDS]!;
  return { start: Buffer.from(prefix), end: Buffer.concat([prefix, Buffer.of(0xff)]) };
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

  write(words: Int32Array): void {
    const { database } = this;
    const bytes = bytesOf(words);
    database.transactionSync(() => {
      for (const { kind, slot, namespace, start, end } of runsIn(words)) {
        if (kind === DROP) {
          this.drop(slot, namespace);
          continue;
        }
        for (let at = start, next = at; at < end; at = next) {
          next = nextEntry(words, at);
          const key = storeKey(slot, namespace, entryKey(words, at, this.key));
          if (isDeleted(words, at)) database.removeSync(key);
          else database.putSync(key, bytes.subarray(at * 4, next * 4));
        }
      }
    });
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private drop(slot: number, namespace: number): void {
    const range = { ...tableRange(slot, namespace), limit: DROP_ENTRIES };
    for (let more = true; more; ) {
      const keys = [...this.database.getKeys(range)];
      for (const key of keys) this.database.removeSync(key);
      more = keys.length === DROP_ENTRIES;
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
