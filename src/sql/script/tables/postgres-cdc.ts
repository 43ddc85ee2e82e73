/** `'connector' = 'postgres-cdc'`: a PostgreSQL table, and then its changes. */
import { sourceSettingsOf } from '../../../connectors/postgres/source/settings.js';
import { PostgresSource } from '../../../connectors/postgres/source/source.js';
import { quoted } from '../../../connectors/sql/database.js';
import type { Source } from '../../../contracts/connector.js';
import { refuse } from '../../errors.js';
import type { Row } from '../../types.js';
import { postgresFields } from '../formats/postgres.js';
import { about, type Options } from '../options.js';
import {
  type Connector,
  namesOf,
  refuseMetadata,
  storedColumnsOf,
  streamOf,
  type TableDefinition,
} from './connector.js';

const IN_URL = {
  ...{ hostname: 'host', port: 'port', 'database-name': 'dbname', username: 'user', password: 'password' },
  ...{ 'debezium.database.sslmode': 'sslmode', 'debezium.database.sslrootcert': 'sslrootcert' },
};
const OPTIONS = [
  ...['connector', 'schema-name', 'table-name', 'slot.name', 'decoding.plugin.name', 'changelog-mode'],
  ...['scan.startup.mode', 'scan.incremental.snapshot.enabled', 'connect.timeout'],
  ...['debezium.publication.name', 'debezium.truncate.handling.mode', ...Object.keys(IN_URL)],
];

export function postgresCdc(table: TableDefinition): Connector {
  const options = table.options.only(OPTIONS);
  refuseMetadata(table);
  if (table.primaryKey === null) refuse(table.at, "A 'postgres-cdc' table needs a PRIMARY KEY.");
  options.choice('decoding.plugin.name', ['pgoutput']);
  options.choice('changelog-mode', ['all', 'upsert']);
  options.flag('scan.incremental.snapshot.enabled');
  const key = namesOf(table.primaryKey);
  const [timeout, publication] = [options.duration('connect.timeout'), options.text('debezium.publication.name')];
  const name = `${quoted(options.text('schema-name') ?? 'public')}.${quoted(options.required('table-name'))}`;
  const reading = { url: urlOf(options), table: name, ...(timeout && { timeout }) };
  const isSnapshot = options.choice('scan.startup.mode', ['initial', 'snapshot']) === 'snapshot';
  const ignores = options.choice('debezium.truncate.handling.mode', ['fail', 'skip']) === 'skip';
  return {
    reader(settings) {
      const follows = !isSnapshot && !settings.isBatch;
      const following = follows && {
        ...{ follow: true, slot: options.required('slot.name'), ...(publication && { publication }) },
        onTruncate: ignores ? ('ignore' as const) : ('fail' as const),
      };
      const { follow, ...source } = about(table.at, () => sourceSettingsOf({ ...reading, ...following }));
      return {
        mode: follows ? 'upsert' : 'append',
        isEndless: follows,
        read(request) {
          const used = [...key, ...namesOf(request.columns)];
          const fields = postgresFields(storedColumnsOf(table).filter((column) => used.includes(column.name)));
          const isTimed = request.time !== undefined;
          const rows = new PostgresSource({ ...source, fields, follow: follow && { ...follow, key, isTimed } });
          // The table's rows come in the order of their keys, whatever their times.
          return streamOf(request, rows as Source<Row>, settings, follows ? undefined : 'any');
        },
      };
    },
    writer: () => refuse(table.at, "A 'postgres-cdc' table can only be read. Write to it through a 'jdbc' table."),
  };
}

function urlOf(options: Options): string {
  for (const key of ['hostname', 'database-name', 'username']) options.required(key);
  if (options.text('port') !== undefined) options.count('port');
  const given = Object.entries(IN_URL).filter(([key]) => options.text(key) !== undefined);
  return `postgres:///?${given.map(([key, name]) => `${name}=${encodeURIComponent(options.text(key)!)}`).join('&')}`;
}
