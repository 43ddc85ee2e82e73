import { checkOptions } from '../../base/check.js';
import type { Sink } from '../../contracts/connector.js';
import { SQL_OPTIONS, type SqlSinkOptions, settingsOf } from '../sql/options.js';
import { SqlSink } from '../sql/sink.js';
import { Server } from './connection.js';
import { PostgresDatabase } from './database.js';
import type { PostgresConnection } from './types.js';

/** Fields go to the columns of their names. The table must exist. */
export interface PostgresOptions<T> extends SqlSinkOptions<T>, PostgresConnection {}

/** Appends records to a PostgreSQL table or, with `key` or from `table.to`, upserts them. Each takes effect exactly once. */
export function postgres<T extends object = object>(options: PostgresOptions<T>): Sink<T> {
  checkOptions('postgres()', options, ['url', ...SQL_OPTIONS, 'tls', 'timeout']);
  const settings = settingsOf(options);
  return new SqlSink(new PostgresDatabase(new Server('postgres()', options), settings.table), settings);
}
