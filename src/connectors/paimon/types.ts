/** The public types of `millrace/paimon`. */

import type { Duration } from '../../base/duration.js';
import type { Sink, Source } from '../../contracts/connector.js';
import type { ExternalTable } from '../../contracts/internal/external-table.js';
import type { FileColumnType, FileRecord, Value } from '../../formats/parquet/types.js';
import type { S3Options } from '../../objects/s3/settings.js';

/**
 * A trailing `?` lets the column be null, and so does `nullable` for a nested one. Dates, timestamps, times of day and
 * decimals are text, so that they stay exact.
 */
export type PaimonColumnType =
  | Exclude<FileColumnType, `time:${string}`>
  | 'time-of-day'
  | 'time-of-day?'
  | { readonly array: PaimonColumnType; readonly nullable?: boolean }
  | { readonly map: readonly [key: PaimonColumnType, value: PaimonColumnType]; readonly nullable?: boolean }
  | { readonly row: { readonly [name: string]: PaimonColumnType }; readonly nullable?: boolean };

type NestedValue<Type> = Type extends { readonly array: infer Element }
  ? ColumnValue<Element>[]
  : Type extends { readonly map: readonly [infer Key, infer Item] }
    ? Map<ColumnValue<Key>, ColumnValue<Item>>
    : Type extends { readonly row: infer Members }
      ? { -readonly [Name in keyof Members]: ColumnValue<Members[Name]> }
      : never;

type ColumnValue<Type> = PaimonColumnType extends Type
  ? unknown
  : Type extends string
    ? Value<Type>
    : NestedValue<Type> | (Type extends { readonly nullable: true } ? null : never);

/** Each column's type by its name. A new table has its columns in this order. */
export type PaimonColumns = Readonly<Record<string, PaimonColumnType>>;

/** A row as it is read. Every declared column is there, with `null` where it has no value. */
export type PaimonRow<Columns extends PaimonColumns> = {
  -readonly [Name in keyof Columns]: ColumnValue<Columns[Name]>;
} & {};

/** An insertion, the row before an update, the row after it, and a deletion. */
export type RowKind = '+I' | '-U' | '+U' | '-D';

/** What a sink takes. A column that may be null may be left out, and other fields are ignored. */
export type PaimonRecord<Row> = FileRecord<Row> & { _kind?: RowKind | undefined };

/** A row as `follow: true` gives it, with the kind of change and the id of the snapshot that it comes from. */
export type PaimonChange<Row> = Row & { _kind: RowKind; _snapshot: number };

/** The key's columns or, if the table is append-only, any. */
type KeyOrAny<K extends readonly string[], Row> = K extends readonly [] ? keyof Row & string : K[number];

export interface PaimonAccess {
  /** Paimon's own options, under its names. */
  options?: Readonly<Record<string, string | number | boolean>>;
  /** For a location that starts with `s3://`. */
  s3?: S3Options;
}

export interface PaimonSchema<Columns extends PaimonColumns, K extends readonly string[]> extends PaimonAccess {
  /** Of a table that exists, any that are not named here are left out of its rows. */
  columns: Columns;
  /** The primary key, with the partition's columns. An append-only table has `[]`. */
  key: K;
  /**
   * Columns whose values name nested folders, among those of `key` if it has any. The default is none, and it must agree
   * with a table that exists.
   */
  partitionBy?: readonly NoInfer<KeyOrAny<K, Columns>>[];
}

export interface ReadOptions {
  /** The id of the snapshot to read. The default is the latest, and 0 is the empty table before the first. */
  snapshot?: number;
  /** Reads the latest snapshot that had been committed by this time, in milliseconds since 1970. */
  at?: number;
}

export interface FollowOptions extends ReadOptions {
  /** After the snapshot's rows come the changes of each later one. */
  follow: true;
  /** The id of the last snapshot to follow. Without it, there is no end. */
  until?: number;
}

export interface Abortable {
  /** Makes the call reject when it next looks, so a short one may still succeed. What it has committed stays. */
  signal?: AbortSignal;
}

export interface ExpireOptions extends Abortable {
  /** Also removes the files that no snapshot reaches, if they are older than this. A running job's are among them. */
  orphans?: Duration;
}

/** How many of each have gone. */
export interface Expired {
  partitions: number;
  snapshots: number;
  orphans: number;
}

/** A Paimon table, opened only when it is used. */
export interface PaimonTable<Row = Record<string, unknown>, K extends readonly string[] = readonly string[]>
  extends ExternalTable<Row, K> {
  /** Writes exactly once, and creates the table if need be. It commits at each checkpoint, or at most so often. */
  sink(options?: { commitEvery?: Duration }): Sink<PaimonRecord<Row>>;
  source(options: FollowOptions): Source<PaimonChange<Row>>;
  source(options?: ReadOptions & { follow?: false }): Source<Row>;
  /** What `source` gives, outside a job. */
  read(options: FollowOptions & Abortable): AsyncIterable<PaimonChange<Row>>;
  read(options?: ReadOptions & Abortable & { follow?: false }): AsyncIterable<Row>;
  /** Creates the table, or checks that the one which exists is as declared. */
  create(): Promise<void>;
  /**
   * Deletes the rows that have these values in some of the key's columns, or any one of an array's. An append-only table
   * takes only its partition's columns. It may run while a job writes, and resolves with how many rows it found.
   */
  delete(
    where: { [Name in KeyOrAny<K, Row> & keyof Row]?: Row[Name] | readonly Row[Name][] },
    options?: Abortable,
  ): Promise<number>;
  /** Merges files where the table's options call for it or, with `full`, all of them. Resolves with how many it took. */
  compact(options?: Abortable & { full?: boolean }): Promise<number>;
  /** Removes the partitions, records and snapshots that the table's options say have expired. */
  expire(options?: ExpireOptions): Promise<Expired>;
}
