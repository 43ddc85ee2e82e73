import { checkOptions } from '../../../base/check.js';
import type { RowChange, Source } from '../../../contracts/connector.js';
import type { FileColumns, FileRow } from '../../../formats/parquet/types.js';
import { CONNECTION_OPTIONS, type PostgresConnection } from '../types.js';
import { FOLLOW_OPTIONS, sourceSettingsOf } from './settings.js';
import { PostgresSource } from './source.js';

/** Which table to read, and how. */
export interface PostgresSourceOptions<Columns extends FileColumns = FileColumns> extends PostgresConnection {
  /** As it is written in SQL, such as `orders` or `sales."Big Orders"`. */
  table: string;
  /** The columns to read, with their types. Without it, rows have all columns, each in a form that holds it exactly. */
  columns?: Columns;
  /** After the table's rows, reads its changes without end, by logical replication. It needs `slot`. */
  follow?: boolean;
  /** The replication slot, which is created if it is missing. Each source needs its own. Drop it when the job is retired. */
  slot?: string;
  /** The publication that has the table. It is created if it is missing. The default is named after the table. */
  publication?: string;
  /** The log does not name the rows that a truncation removes, so one stops the job. With `'ignore'`, the job keeps them. */
  onTruncate?: 'fail' | 'ignore';
}

/** The row of declared columns, or of any columns if none are declared. */
export type RowOf<Columns extends FileColumns> = string extends keyof Columns
  ? Record<string, unknown>
  : FileRow<Columns>;

/**
 * Reads a PostgreSQL table and then its changes, each exactly once. A row whose `_kind` is `'-D'` has only the columns
 * of the key, unless the table has `REPLICA IDENTITY FULL`.
 */
export function postgresSource<const Columns extends FileColumns = FileColumns>(
  options: PostgresSourceOptions<Columns> & { follow: true; slot: string },
): Source<RowOf<Columns> & RowChange>;
/** Reads the rows of a PostgreSQL table or view. */
export function postgresSource<const Columns extends FileColumns = FileColumns>(
  options: PostgresSourceOptions<Columns>,
): Source<RowOf<Columns>>;
export function postgresSource(options: PostgresSourceOptions): Source<unknown> {
  checkOptions('postgresSource()', options, [...CONNECTION_OPTIONS, 'table', 'columns', 'follow', ...FOLLOW_OPTIONS]);
  return new PostgresSource(sourceSettingsOf(options));
}
