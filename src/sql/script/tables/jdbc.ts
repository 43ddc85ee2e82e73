/** `'connector' = 'jdbc'`, for PostgreSQL. */
import { isDeletion } from '../../../connectors/changes.js';
import { addressOf } from '../../../connectors/postgres/address.js';
import { Lookup, type PostgresLookupOptions } from '../../../connectors/postgres/lookup.js';
import { postgres } from '../../../connectors/postgres/sink.js';
import { sourceSettingsOf } from '../../../connectors/postgres/source/settings.js';
import { PostgresSource } from '../../../connectors/postgres/source/source.js';
import type { Source } from '../../../contracts/connector.js';
import type { Column, Row } from '../../types.js';
import { jsonWriterOf } from '../formats/json.js';
import { postgresFields } from '../formats/postgres.js';
import { type Convert, rowConverter } from '../formats/rows.js';
import type { Options } from '../options.js';
import {
  type Connector,
  namesOf,
  refuseMetadata,
  storedColumnsOf,
  streamOf,
  type TableDefinition,
} from './connector.js';

const CACHE_LIFE = ['lookup.partial-cache.expire-after-write', 'lookup.cache.ttl'];
const CACHE_ROWS = ['lookup.partial-cache.max-rows', 'lookup.cache.max-rows'];
const OPTIONS = [
  ...['connector', 'url', 'table-name', 'username', 'password', 'driver', 'connection.max-retry-timeout'],
  ...['lookup.cache', ...CACHE_LIFE, ...CACHE_ROWS],
];
/** The cache is bounded in bytes, and Flink's option counts rows. */
const CACHE_BYTES_PER_ROW = 1024;
/** The sink takes all others in the form that they have in SQL. */
const AS_IN_JSON = ['TIME', 'MAP', 'ROW'];

export function jdbc(table: TableDefinition): Connector {
  const options = table.options.only(OPTIONS);
  refuseMetadata(table);
  options.choice('driver', ['org.postgresql.Driver']);
  const [url, name, retryFor] = [
    urlOf(options),
    options.required('table-name'),
    options.duration('connection.max-retry-timeout'),
  ];
  const columns = storedColumnsOf(table);
  const key = namesOf(table.primaryKey);
  const upserting = key.length > 0 && { key, deleteIf: isDeletion };
  const place = { url, table: name, ...(retryFor && { retryFor }) };
  const sink = postgres({ ...place, fields: namesOf(columns), ...upserting });
  const cache = cacheOf(options);
  const convert = rowConverter(columns, writerOf, true);
  return {
    reader: (settings) => ({
      mode: 'append',
      isEndless: false,
      read(request) {
        const source = new PostgresSource({ ...sourceSettingsOf(place), fields: postgresFields(request.columns) });
        // The rows come in the order of their keys, whatever their times.
        return streamOf(request, source as Source<Row>, settings, 'any');
      },
      external() {
        const lookup = new Lookup({ ...place, key, ...cache }, postgresFields(columns));
        const writers = key.map((own) => writerOf(columns.find((column) => column.name === own)!));
        const written = (value: unknown, i: number): unknown =>
          value === null ? null : (writers[i]?.(value as never) ?? value);
        return { find: (values) => lookup.get(values.map(written)) };
      },
    }),
    writer: () => ({ takes: upserting ? 'upserts' : 'rows', write: (rows, id) => rows.map(convert).to(id, sink) }),
  };
}

function writerOf({ type }: Column): Convert | undefined {
  return AS_IN_JSON.includes(type.kind) ? jsonWriterOf(type) : undefined;
}

/** As in Flink, there is no cache unless one is asked for, and its rows expire only if they are given a life. */
function cacheOf(options: Options): Pick<PostgresLookupOptions<never, never>, 'cacheFor' | 'cacheBytes'> {
  const [life, rows] = [CACHE_LIFE, CACHE_ROWS].map((keys) => keys.find((key) => options.text(key) !== undefined));
  const kind = options.text('lookup.cache') && options.choice('lookup.cache', ['NONE', 'PARTIAL']);
  if (kind === 'PARTIAL' && !life && !rows)
    options.refuse('lookup.cache', `needs '${CACHE_LIFE[0]}' or '${CACHE_ROWS[0]}'.`);
  if (kind === 'NONE' || (!life && !rows)) return { cacheFor: '0s' };
  return {
    cacheFor: life ? options.duration(life)! : '36500d',
    ...(rows && { cacheBytes: options.count(rows) * CACHE_BYTES_PER_ROW }),
  };
}

function urlOf(options: Options): string {
  const url = options.required('url').replace(/^jdbc:/, '');
  try {
    addressOf(url, undefined);
  } catch {
    options.refuse('url', "must be such as 'jdbc:postgresql://host:5432/database'. No other database is supported.");
  }
  const login = Object.entries({ user: options.text('username'), password: options.text('password') });
  const query = login.flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeURIComponent(value)}`));
  return query.length === 0 ? url : `${url}${url.includes('?') ? '&' : '?'}${query.join('&')}`;
}
