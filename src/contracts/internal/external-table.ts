/** What the engine asks of a table that lives outside the job: to be looked up, and to keep one of the job's own. */

import type { Scalar } from '../../data/stored/key.js';
import type { ConnectorContext, Sink } from '../connector.js';

declare const rows: unique symbol;

/** A table outside the job, which a stream can look rows up in, and one of the job's own can be kept in. */
export interface ExternalTable<Row, K extends readonly PropertyKey[]> {
  readonly key: K;
  readonly [rows]: Row;
}

/** The property under which a handle that users hold has its `TableLink`. */
export const TABLE_LINK: unique symbol = Symbol.for('millrace.tableLink');

/** Each method runs while the job is built, and throws if what it is given does not fit the table. */
export interface TableLink {
  readonly location: string;
  lookupBy(fields: readonly string[]): ExternalLookup;
  checkKeeps(table: KeptTable): void;
  /** Makes the sink that commits all the job's kept tables, this one among them. */
  keeperOf(tables: readonly KeptTable[]): Keeper;
}

export function tableLinkOf(handle: unknown): TableLink | undefined {
  return (handle as { [TABLE_LINK]?: TableLink } | undefined)?.[TABLE_LINK];
}

/** One worker's access to the table. The worker indexes its own key groups, by keys that start with the lookup's. */
export interface ExternalLookup {
  /** How many fields a key of the index has. */
  readonly fields: number;
  /** The other methods may be called once this has resolved. */
  open(context: ConnectorContext): Promise<void>;
  /** Puts the record's fields in `key`, in the index's form, or returns what is wrong with them. */
  readKey(record: unknown, key: Scalar[]): string | undefined;
  /** Returns the key group of the record that `readKey` read last. */
  keyGroup(): number;
  /** Puts an entry's key in `key`, and returns its key group. */
  entryKey(entry: unknown, key: Scalar[]): number;
  /** Merges a new entry into the held one. Returns undefined if no entry needs to be kept. */
  merge(held: unknown, entry: unknown): unknown;
  /** Returns the entry's row, or undefined if it holds none. */
  rowOf(entry: unknown): unknown;
  /** Brings some key groups from a position, or from nothing, to the table's present. Any updates end with a position. */
  updatesSince(position: IndexPosition | undefined, keyGroups: ReadonlySet<number>): AsyncIterable<IndexUpdate>;
  /** Resolves when it is time to look for updates again. */
  pause(): Promise<void>;
}

/** How far an index has read its table. Checkpoints store it, so it is plain data. */
export interface IndexPosition {
  readonly snapshot: number;
}

/**
 * A checkpoint may fall anywhere between two positions, and what follows the first is then applied again. So an entry
 * keeps the stamp of its last update. Positive stamps rise, and only a higher one is merged into an entry. A negative
 * one is used once, and replaces entries.
 */
export type IndexUpdate =
  | { readonly kind: 'entries'; readonly entries: readonly unknown[]; readonly stamp: number }
  /** Deletes the entries that `covers` matches, unless they have this stamp. */
  | { readonly kind: 'sweep'; readonly stamp: number; covers(entry: unknown): boolean }
  | { readonly kind: 'position'; readonly position: IndexPosition | undefined };

/** The id of the sink that Millrace adds to a job with kept tables. */
export const KEEPER_ID = 'flow.keptIn';

export interface KeptTable {
  readonly id: string;
  readonly link: TableLink;
  readonly key: readonly string[];
  /** The names of its aggregates, if its rows are made of them. */
  readonly aggregates: readonly string[] | undefined;
  /** True if rows omit the fields that have no value. */
  readonly isSparse: boolean;
  readonly hasTtl: boolean;
}

export interface KeptRow {
  readonly row: unknown;
  /** When the row's TTL began, if it has one and that is known. */
  readonly writtenAt: number | null;
}

export interface KeptChange extends KeptRow {
  readonly table: string;
  readonly isGone: boolean;
}

/** The positions of a job's sources when its tables were committed. */
export interface KeptPositions {
  /** The snapshots that hold the positions, as plain data. */
  readonly steps: unknown;
  /** A hash that stays the same for as long as nothing more is read. */
  readonly digest: string;
}

/** What the checkpoint that a job starts from has of a kept table. */
export interface KeptRestore {
  readonly hasCheckpoint: boolean;
  readonly hasState: boolean;
  /** True if a `migrate` function has changed the table's rows. */
  readonly isMigrated: boolean;
  /** What the keeper sink had prepared in that checkpoint. */
  readonly prepared: readonly unknown[];
}

export interface KeptStart {
  /** The rows that the job's table starts with. */
  readonly rows?: AsyncIterable<readonly KeptRow[]>;
  /** True if the external table differs from the job's, and must be sent all rows before the first barrier. */
  readonly rewrites: boolean;
}

/** The sink that commits all of a job's kept tables together, with the source positions that their rows reflect. */
export interface Keeper extends Sink<KeptChange> {
  commitAll(
    prepared: readonly unknown[],
    context: ConnectorContext & { readonly isLast: boolean; readonly positions?: KeptPositions },
  ): Promise<void>;
  /** Reads the positions for a job that has no checkpoint. Resolves with undefined if the tables hold none. */
  findPositions(context: ConnectorContext): Promise<(KeptPositions & { readonly location: string }) | undefined>;
  /** Called on every worker, once the restored checkpoint's commit is done. */
  startOf(table: string, restored: KeptRestore, context: ConnectorContext): Promise<KeptStart>;
}
