import type { ConnectionOptions } from 'node:tls';
import { checkOptions } from '../../base/check.js';
import { type Duration, durationMs, MAX_TIMER_MS } from '../../base/duration.js';
import { retryForMsOf } from '../../base/outage-retry.js';
import type { Sink } from '../../contracts/connector.js';
import { SQL_OPTIONS, type SqlOptions, settingsOf } from '../sql/options.js';
import { SqlSink } from '../sql/sink.js';
import { addressOf } from './address.js';
import { PostgresDatabase } from './database.js';

/** Fields go to the columns of their names. The table must exist. */
export interface PostgresOptions<T> extends SqlOptions<T> {
  /** Such as `postgres://user:password@host:5432/database`. */
  url: string;
  /** Connects with TLS, unless the URL has TLS settings of its own. An object holds the options of `tls.connect`. */
  tls?: true | ConnectionOptions;
  /** How long a connection or one statement may take before it counts as an outage. The default is `'30s'`. */
  timeout?: Duration;
}

/** Appends records to a PostgreSQL table or, with `key` or from `table.to`, upserts them. Each takes effect exactly once. */
export function postgres<T extends object = object>(options: PostgresOptions<T>): Sink<T> {
  checkOptions('postgres()', options, ['url', ...SQL_OPTIONS, 'tls', 'timeout']);
  const settings = settingsOf(options);
  const database = new PostgresDatabase({
    address: addressOf(options.url, options.tls),
    table: settings.table,
    // PostgreSQL's timeouts have the same limit as Node's timers.
    timeoutMs: Math.min(durationMs('`timeout`', options.timeout ?? '30s', 'positive'), MAX_TIMER_MS),
    retryForMs: retryForMsOf(options),
  });
  return new SqlSink(database, settings);
}
