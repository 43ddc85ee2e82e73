import { retryForMsOf } from '../../base/async/outage-retry.js';
import { checkOptions, checkPath } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import type { Sink } from '../../contracts/connector.js';
import { SQL_OPTIONS, type SqlSinkOptions, settingsOf } from '../sql/options.js';
import { SqlSink } from '../sql/sink.js';
import { DuckdbDatabase } from './database.js';

/** Fields go to the columns of their names. The table must exist, unless `create` is given. */
export interface DuckdbOptions<T> extends SqlSinkOptions<T> {
  /** The database's file. The sink holds it only while it starts and while it commits. */
  path: string;
  /** SQL that creates the table. It is run if the table is missing, and then the file may be missing too. */
  create?: string;
}

/** Appends records to a table in a DuckDB file or, with `key` or from `table.to`, upserts them. Each takes effect exactly once. */
export function duckdb<T extends object = object>(options: DuckdbOptions<T>): Sink<T> {
  checkOptions('duckdb()', options, ['path', 'create', ...SQL_OPTIONS]);
  const settings = settingsOf(options);
  const { create } = options;
  if (create !== undefined && (typeof create !== 'string' || create.trim() === '')) {
    throw new MillraceError(`\`create\` is ${show(create)}. Give it a CREATE TABLE statement.`);
  }
  if (options.path === ':memory:') {
    throw new MillraceError("`path` is ':memory:', but nothing could read such a database. Give it a file.");
  }
  const path = checkPath('`path`', options.path, "the path of a file, such as 'visits.duckdb'");
  const database = new DuckdbDatabase({ path, table: settings.table, create, retryForMs: retryForMsOf(options) });
  return new SqlSink(database, settings);
}
