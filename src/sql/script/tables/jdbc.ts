/** `'connector' = 'jdbc'`, for PostgreSQL. */
import { isDeletion } from '../../../connectors/changes.js';
import { addressOf } from '../../../connectors/postgres/address.js';
import { postgres } from '../../../connectors/postgres/sink.js';
import { jsonWriterOf } from '../formats/json.js';
import { rowConverter } from '../formats/rows.js';
import type { Options } from '../options.js';
import { type Connector, namesOf, refuseMetadata, storedColumnsOf, type TableDefinition } from './connector.js';

const OPTIONS = ['connector', 'url', 'table-name', 'username', 'password', 'driver', 'connection.max-retry-timeout'];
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
  const sink = postgres({ url, table: name, fields: namesOf(columns), ...upserting, ...(retryFor && { retryFor }) });
  const convert = rowConverter(
    columns,
    ({ type }) => (AS_IN_JSON.includes(type.kind) ? jsonWriterOf(type) : undefined),
    true,
  );
  return {
    reader: () => 'A PostgreSQL table can only be written to. Export its rows to a file or a topic, and read that.',
    writer: () => ({ takes: upserting ? 'upserts' : 'rows', write: (rows, id) => rows.map(convert).to(id, sink) }),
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
