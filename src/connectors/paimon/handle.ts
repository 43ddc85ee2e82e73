import { checkOptions } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import type { Sink, Source } from '../../contracts/connector.js';
import { TABLE_LINK, type TableLink } from '../../contracts/internal/external-table.js';
import { Declaration } from './declaration.js';
import { PaimonKeeper } from './kept/keeper.js';
import { checkKeeps } from './kept/kept-rows.js';
import { KeylessLookup } from './read/keyless-lookup.js';
import { PaimonLookup } from './read/lookup.js';
import { checkReadOptions, PaimonSource, readRows } from './read/source.js';
import type { Table } from './table.js';
import type {
  Abortable,
  Expired,
  ExpireOptions,
  FollowOptions,
  PaimonAccess,
  PaimonColumns,
  PaimonRow,
  PaimonSchema,
  PaimonTable,
} from './types.js';
import { compactTable } from './upkeep/compact.js';
import { removeOrphans } from './upkeep/orphans.js';
import { expirePartitions } from './upkeep/partition-expiry.js';
import { expireSnapshots } from './upkeep/snapshot-expiry.js';
import { deleteRows } from './write/delete.js';
import { PaimonSink } from './write/sink.js';

/**
 * A Paimon table in a folder or at an `s3://` URL. Without `columns` and `key` the table must exist, and its rows are not
 * typed.
 */
export function paimon<const Columns extends PaimonColumns, const K extends readonly (keyof Columns & string)[]>(
  path: string,
  schema: PaimonSchema<Columns, K>,
): PaimonTable<PaimonRow<Columns>, K>;
export function paimon(path: string, access?: PaimonAccess): PaimonTable;
export function paimon(path: string, given: PaimonAccess = {}): unknown {
  return new Handle(new Declaration(path, given));
}

export interface PaimonLink extends TableLink {
  readonly declaration: Declaration;
}

class Handle {
  readonly key: readonly string[];
  readonly #declaration: Declaration;

  constructor(declaration: Declaration) {
    this.#declaration = declaration;
    this.key = declaration.schema?.file.primaryKeys ?? [];
  }

  get [TABLE_LINK](): PaimonLink {
    const declaration = this.#declaration;
    return {
      declaration,
      location: declaration.location,
      lookupBy: (fields) => new (declaration.schema?.isAppendOnly ? KeylessLookup : PaimonLookup)(declaration, fields),
      checkKeeps: (table) => checkKeeps(declaration, table),
      keeperOf: (tables) => new PaimonKeeper(tables.map((kept) => [kept, (kept.link as PaimonLink).declaration])),
    };
  }

  sink(options: { commitEvery?: Duration } = {}): Sink<unknown> {
    checkOptions('sink()', options, ['commitEvery']);
    return new PaimonSink(this.#declaration, durationMs('`commitEvery`', options.commitEvery ?? '0ms', 'not negative'));
  }

  source(options: Partial<FollowOptions> = {}): Source<unknown> {
    return new PaimonSource(this.#declaration, checkReadOptions('source()', options));
  }

  read({ signal, ...options }: Partial<FollowOptions> & Abortable = {}): AsyncIterable<unknown> {
    checkReadOptions('read()', options);
    return { [Symbol.asyncIterator]: () => readRows(this.#declaration, options, signal) };
  }

  async create(): Promise<void> {
    await this.#declaration.open(undefined, true);
  }

  async delete(where: Record<string, unknown>, options: Abortable = {}): Promise<number> {
    checkOptions('delete()', options, ['signal']);
    return deleteRows(this.#declaration, where, options.signal);
  }

  async compact(options: Abortable & { full?: boolean } = {}): Promise<number> {
    checkOptions('compact()', options, ['full', 'signal']);
    return compactTable(await this.#writable(options), options.full ? 'full' : 'due');
  }

  async expire(options: ExpireOptions = {}): Promise<Expired> {
    checkOptions('expire()', options, ['orphans', 'signal']);
    const ageMs = options.orphans === undefined ? undefined : durationMs('`orphans`', options.orphans, 'not negative');
    const table = await this.#writable(options);
    const partitions = await expirePartitions(table);
    await compactTable(table, 'expired');
    const snapshots = await expireSnapshots(table);
    return { partitions, snapshots, orphans: ageMs === undefined ? 0 : await removeOrphans(table, ageMs) };
  }

  async #writable({ signal }: Abortable): Promise<Table> {
    signal?.throwIfAborted();
    return (await this.#declaration.openToCommit(signal)).table;
  }
}
