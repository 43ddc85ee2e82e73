/** What the public declarations refer to. They must not name `pg`, whose types a user may not have installed. */
import type { ConnectionOptions } from 'node:tls';
import type { OutageOptions } from '../../base/async/outage-retry.js';
import type { Duration } from '../../base/duration.js';

/** How to reach a PostgreSQL database. */
export interface PostgresConnection extends OutageOptions {
  /** Such as `postgres://user:password@host:5432/database`. */
  url: string;
  /** Connects with TLS, unless the URL has TLS settings of its own. An object holds the options of `tls.connect`. */
  tls?: true | ConnectionOptions;
  /** How long a connection or one statement may take before it counts as an outage. The default is `'30s'`. */
  timeout?: Duration;
}

export const CONNECTION_OPTIONS = ['url', 'tls', 'timeout', 'retryFor'] as const;

/** A value in its type's text form. */
export type Cell = string | null;
