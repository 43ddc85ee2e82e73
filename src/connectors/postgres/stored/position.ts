/** Where a source stands in a table and in the server's log. This is a stored format. */
import { MillraceError, show } from '../../../base/errors.js';
import { checkVersion } from '../../stored-version.js';

export const POSITION_VERSION = 1;
export const READ_ANEW =
  'To read the table from its start, give the source a new id, and `discard` the old one and the state that it has fed.';

/** A point in the log, which may be inside a transaction. */
export interface LogPoint {
  /** All transactions whose commit record begins before this place have been read. */
  readonly lsn: bigint;
  /** How many changes have been read of the transaction whose commit record begins there. */
  readonly changes: number;
}

export interface Followed extends LogPoint {
  /** The server's system identifier, since a place in the log means nothing on another. */
  readonly system: string;
  readonly publication: string;
  /** The oid of the table, and those of the tables that hold its rows: its partitions, or else itself. */
  readonly table: number;
  readonly leaves: readonly number[];
}

/** The job has the rows up to `lastKey`. If the source follows, it has them as they were at the point `log`. */
export interface Position {
  readonly version: number;
  /** The columns in whose order the rows are read. It is empty for a table that has no key. */
  readonly key: readonly string[];
  /** The key of the last row that was read, as text. It is null once all have been read. */
  readonly lastKey: readonly string[] | null;
  readonly log: Followed | null;
}

export function checkPosition(position: Position, follows: boolean): void {
  checkVersion('a position in a PostgreSQL table', position.version, POSITION_VERSION);
  if ((position.log !== null) === follows) return;
  throw new MillraceError(`The source has read its table ${follows ? 'without' : 'with'} \`follow\`. ${READ_ANEW}`);
}

/** Under another key, the rows that are left would be others, and a deletion would not name its row as the job knows it. */
export function checkSameKey(position: Position, table: string, key: readonly string[]): void {
  if (JSON.stringify(position.key) === JSON.stringify(key)) return;
  throw new MillraceError(`The key of ${table} was ${show(position.key)}, and is now ${show(key)}. ${READ_ANEW}`);
}
