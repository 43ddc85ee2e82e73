/** What the SQL sink needs of a database. Values reach it as parameters, and names come from its own catalog. */
import type { Service } from '../../base/async/outage-retry.js';
import type { Kind } from './kinds.js';
import type { Row } from './stored/packed.js';
import type { Slice, StoredSlice } from './stored/prepared.js';

export interface SqlColumn {
  readonly name: string;
  /** As it is written in SQL. */
  readonly type: string;
  readonly kind: Kind;
  readonly isNullable: boolean;
  readonly hasDefault: boolean;
  readonly isGenerated: boolean;
  /** True if its default comes from a sequence, the clock or a new UUID, and so says which row it is or when it came. */
  readonly isStamped: boolean;
  /** SQL that makes this column's value of SQL that gives its text. */
  cast(text: string): string;
}

/** A column of a unique index, with the way in which that index compares its values. */
export interface KeyColumn {
  readonly name: string;
  /** SQL that makes the value that an insert would store, rounding included, of SQL that gives its text. */
  stored(text: string): string;
  /** SQL that says whether the column, as `own` names it, holds a value that `stored` has made. */
  equals(own: string, value: string): string;
  /**
   * Set only if two different cells can be the same key. Two cells for which it is false are the same key just if they
   * are the same text.
   */
  readonly isAmbiguous: ((cell: string) => boolean) | undefined;
}

/** Something that a row must meet, which only the database can judge. */
export interface Rule {
  readonly name: string;
  readonly columns: readonly string[];
  /** An aggregate over those columns. It is false, or raises an error, if some row breaks the rule. */
  readonly holds: string;
}

export interface Violation {
  readonly row: Row;
  readonly reason: string;
}

export interface Table {
  /** Both are quoted, and the name is qualified by the schema. */
  readonly name: string;
  readonly schema: string;
  readonly columns: readonly SqlColumn[];
  /** The columns of each index that an upsert can use. */
  readonly uniqueIndexes: readonly (readonly KeyColumn[])[];
  /** Whether row security may make a delete pass over a row, which is no error to the database. */
  readonly mayIgnoreDeletes: boolean;
  /** Whether loading rows in bulk does all that inserting them would. */
  readonly takesBulk?: boolean;
  /** Whether the user may lock it, which rights to single columns do not allow. */
  readonly mayLock?: boolean;
  /** The rules that `vet` can test. */
  readonly rules: readonly Rule[];
}

export interface Session {
  query<Found = unknown>(sql: string, parameters?: readonly string[]): Promise<Found[]>;
}

/** Appends the rows of one transaction in the way that the database takes them fastest. */
export interface Loader {
  /** Resolves once the rows have been sent. If they need an `INSERT`, it resolves with false once the session is free. */
  load(slice: StoredSlice): Promise<boolean>;
  /** Resolves once the database has taken all the rows, and the session is free. */
  finish(): Promise<void>;
}

export interface Database {
  /** True for a database that is a local file. */
  readonly isOnOneMachine?: boolean;
  readonly service: Service;
  /** One try. A transaction that `work` leaves open by throwing is rolled back. Nothing outlives the signal. */
  use<T>(access: 'read' | 'write', signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T>;
  /** Resolves once all that was used under this signal is gone, for a database that takes a while over that. */
  close?(signal: AbortSignal): Promise<void>;
  /** Throws a `MillraceError` if there is no such table. */
  describe(session: Session): Promise<Table>;
  /** Makes the user's table, if it is missing and they have said how. */
  create?(session: Session): Promise<void>;
  /** Makes one of the sink's own tables beside the user's, unless it is there. */
  createOwn(session: Session, table: Table, name: string, columns: string): Promise<void>;
  /**
   * Throws a `MillraceError` if a crash could lose or repeat what is written to one of these tables. In a transaction,
   * it also looks at where that has put its rows.
   */
  checkDurable?(session: Session, tables: readonly string[]): Promise<void>;
  /** Finds a row that breaks one of the table's rules, and changes nothing. */
  vet?(session: Session, table: Table, slice: Slice): Promise<Violation | undefined>;
  /** For a table that `takesBulk`, in a transaction. */
  loaderOf?(session: Session, table: Table): Loader;
  /** Begins a transaction that is durable once it has been committed. */
  begin(session: Session): Promise<void>;
  /** Ends a `SELECT` that has to wait for other transactions on its rows, and then keep them out. */
  readonly lockClause: string;
  /** What follows `FROM` to read `$1`, a JSON array of rows that are arrays of text. */
  readonly rowSource: string;
  /** The text in one cell of such a row, counted from 0. */
  cellAt(index: number): string;
  /** Whether an error is the fault of some row, so that other rows may still be taken. */
  isRefusal(error: unknown): boolean;
}

const STAMP = /\b(?:nextval|now|today|\w*uuid\w*|\w+_timestamp)"?\(|\b(?:current_(?:date|time)|localtime)/i;

/** Whether a column's default, as the catalog spells it, makes the column `isStamped`. */
export function isStamp(expression: string | null): boolean {
  return expression !== null && STAMP.test(expression.replace(/'[^']*'/g, ''));
}

export function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
