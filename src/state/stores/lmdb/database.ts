import { createRequire } from 'node:module';
import type { RootDatabase } from 'lmdb';
import type { TableId } from '../partition-store.js';
import { tableRange } from '../store-key.js';

export type Database = RootDatabase<Buffer, Buffer>;

/** lmdb is loaded lazily, as most jobs never evict. Checkpoints are the source of truth, so nothing is synced. */
export function openDatabase(path: string, readOnly: boolean): Database {
  const { open } = createRequire(import.meta.url)('lmdb') as typeof import('lmdb');
  // The map is only address space. Growing it later would leave the old mapping counted in resident memory.
  const mapSize = 2 ** 36;
  return open({ path, readOnly, mapSize, noSubdir: false, noSync: true, encoding: 'binary', keyEncoding: 'binary' });
}

/** Lists the tables that have entries, at the cost of one seek for each. */
export function tablesIn(database: Database): TableId[] {
  const tables: TableId[] = [];
  for (let start: Buffer = Buffer.of(0); ; ) {
    const [key] = database.getKeys({ start, limit: 1 });
    if (key === undefined) return tables;
    const table = { slot: key.readInt32LE(0), namespace: key.readDoubleBE(4) };
    tables.push(table);
    start = tableRange(table.slot, table.namespace).end;
  }
}
