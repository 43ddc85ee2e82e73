/** What stands between the planner and those who use it: a script, or a query in a job. */
import type { Flow, Stream } from '../api/stream.js';
import type { Table, TableOptions } from '../api/table.js';
import type { ExternalTable } from '../contracts/internal/external-table.js';
import type { Place } from './errors.js';
import type { Option, TableName, TableSchema } from './syntax/tree.js';
import type { Column, Row, SqlType } from './types.js';

/** A condition on one column, which a source may use to skip input. The query tests it again. */
export interface PushedFilter {
  readonly column: string;
  readonly operator: '=' | '<>' | '<' | '<=' | '>' | '>=';
  readonly value: unknown;
}

export interface ReadRequest {
  readonly flow: Flow;
  /** The id for the source's step. */
  readonly id: string;
  /** The physical and metadata columns that are used. Rows may have others too. */
  readonly columns: readonly Column[];
  /** Rows that fail any of these are not needed. */
  readonly filters: readonly PushedFilter[];
  /** Set if the table has a watermark that the queries use. `of` takes a row, and gives its event time. */
  readonly time: { readonly of: (row: Row) => number; readonly disorderMs: number } | undefined;
  /** Set if the table is only looked up in, so that it should be read to its present end before any other. */
  readonly isBootstrap: boolean;
  /** Those of an OPTIONS hint. */
  readonly options: readonly Option[];
}

/** A table that queries can read. Each is read once, however many queries name it. */
export interface ReadableTable extends TableSchema {
  readonly name: string;
  /**
   * With 'upsert', a row replaces the earlier one of its primary key, or removes it if its `_kind` is '-D'. With
   * 'append' a primary key is only a promise, by which FOR SYSTEM_TIME AS OF finds a row's versions. With 'changes' the
   * records are `RowUpdate`s.
   */
  readonly mode: 'append' | 'upsert' | 'changes';
  /** Set if its values are as a program wrote them, so that each must be checked and converted when it is used. */
  readonly isForeign?: boolean;
  /** Rows have the columns' names, and values in the forms of `types.ts`. A missing field is NULL. */
  read(request: ReadRequest): Stream<Row>;
  /** Set if a lookup join can ask the table itself by its key. */
  readonly external?: (() => IndexedTable | ServedTable) | undefined;
}

/** A table that the engine's `lookup` reads. `toRow` converts what it finds. */
export interface IndexedTable {
  readonly table: ExternalTable<unknown, readonly string[]>;
  toRow(found: unknown): Row;
}

/** A table on a server. `find` takes the values of its primary key, and gives up by itself if the server is away. */
export interface ServedTable {
  find(key: readonly unknown[]): Promise<Row | undefined>;
}

/** A scalar function written in TypeScript. Its arguments are cast to `parameters`, and may be null. */
export interface UserFunction {
  readonly parameters: readonly SqlType[];
  readonly returns: SqlType;
  readonly call: (...values: never[]) => unknown;
}

export interface PlannerSettings {
  /** Flink's `table.local-time-zone`. */
  zone: string;
  /** Flink's `table.exec.state.ttl`. */
  ttlMs: number | undefined;
  /** Finds a table that is not a view. It returns the same object each time that it is asked for the same table. */
  findTable(name: TableName): ReadableTable | undefined;
  /** The names to suggest when `findTable` finds nothing. */
  tableNames(): Iterable<string>;
  /** By their names in capitals. */
  readonly functions: ReadonlyMap<string, UserFunction>;
}

/** An insertion has only `after`, and a deletion only `before`. */
export interface RowUpdate {
  readonly before: Row | undefined;
  readonly after: Row | undefined;
}

/** A query whose names and types have been checked. */
export interface PlannedQuery {
  readonly columns: readonly Column[];
  /** False if rows that it has given can change or go. */
  readonly isAppendOnly: boolean;
  /** Columns that no two rows share, if the query has such. It is empty for a result of one row. */
  readonly key: readonly string[] | undefined;
  /** Set if the query ends with ORDER BY. It compares two rows of the result, for a reader that has them all. */
  readonly compare: ((a: Row, b: Row) => number) | undefined;
  /** Set if that ORDER BY has no effect on the rows that the query gives, so that only such a reader can honour it. */
  readonly unsortedAt: Place | undefined;
  /** The plan as an indented tree, with what is pushed down to each source. */
  explain(): string;
}

/** A query whose steps are in a job. Call one of these, once. Rows have the names of the query's columns. */
export interface BuiltQuery {
  /** Throws unless the query only appends. */
  stream(): Stream<Row>;
  /** The result is a multiset: apply these in their order to have it. */
  updates(): Stream<RowUpdate>;
  /** The latest row of each key, as upserts: a row whose `_kind` is '-D' removes its key. */
  upserts(key: readonly string[]): Stream<Row>;
  /** The latest row of each key. No column of the key may be NULL. */
  table(key: readonly string[], options?: TableOptions): Table<Row, readonly string[]>;
}
