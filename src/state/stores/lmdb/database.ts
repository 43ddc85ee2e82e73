import { createRequire } from 'node:module';
import type { RootDatabase } from 'lmdb';
import { ID_BYTES } from '../partition-store.js';

export type Database = RootDatabase<Buffer, Buffer>;

/** lmdb doubles the mapped address space whenever the file outgrows it. */
const FIRST_MAP_BYTES = 2 ** 26;

const key = Buffer.alloc(ID_BYTES);

/** lmdb is loaded lazily, as most jobs never evict. Checkpoints are the source of truth, so nothing is synced. */
export function openDatabase(path: string, readOnly: boolean): Database {
  const { open } = createRequire(import.meta.url)('lmdb') as typeof import('lmdb');
  const mapSize = FIRST_MAP_BYTES;
  return open({ path, readOnly, mapSize, noSubdir: false, noSync: true, encoding: 'binary', keyEncoding: 'binary' });
}

/** The result is valid until the next call. */
export function keyOfBlock(id: number): Buffer {
  key.writeUIntBE(id, 0, ID_BYTES);
  return key;
}
