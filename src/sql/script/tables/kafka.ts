/** `'connector' = 'kafka'` and `'upsert-kafka'`. */
import { isDeletion } from '../../../connectors/changes.js';
import { kafkaSink, kafkaSource } from '../../../connectors/kafka/index.js';
import type {
  KafkaConnection,
  KafkaRecord,
  KafkaSinkOptions,
  KafkaSourceOptions,
} from '../../../connectors/kafka/types.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import { refuse, unknown } from '../../errors.js';
import type { ColumnDefinition } from '../../syntax/tree.js';
import { type Row, typeName } from '../../types.js';
import type { Options } from '../options.js';
import type { Settings } from '../settings.js';
import {
  type Connector,
  namesOf,
  storedColumnsOf,
  streamOf,
  type TableDefinition,
  type TableReader,
  type TableWriter,
} from './connector.js';
import { CONNECTION_OPTIONS, connectionOf } from './kafka-connection.js';
import { formatOptionsOf, type MessageFormat, messageFormatOf } from './kafka-format.js';
import { rowSource } from './row-source.js';

const GROUP = 'properties.group.id';
const OPTIONS = [
  ...['connector', 'topic', GROUP, 'properties.compression.type', 'properties.transaction.timeout.ms'],
  ...[
    'scan.startup.mode',
    'scan.startup.timestamp-millis',
    'scan.bounded.mode',
    'scan.topic-partition-discovery.interval',
  ],
  ...['sink.delivery-guarantee', 'sink.transactional-id-prefix', 'value.fields-include'],
  ...CONNECTION_OPTIONS,
];

type Message = KafkaRecord<Row | undefined, Row | undefined>;
type Metadata = Extract<ColumnDefinition, { kind: 'metadata' }>;

const METADATA: Readonly<Record<string, { readonly types: RegExp; read(message: Message): unknown }>> = {
  topic: { types: /^STRING$/, read: ({ topic }) => topic },
  partition: { types: /^(?:BIG)?INT$/, read: ({ partition }) => partition },
  offset: { types: /^BIGINT$/, read: ({ offset }) => offset },
  timestamp: { types: /^TIMESTAMP/, read: ({ time }) => time },
  headers: {
    types: /^MAP<STRING, BYTES>$/,
    read: ({ headers }) => new Map(headers.map(([name, bytes]) => [name, bytes && new Uint8Array(bytes)])),
  },
};

interface Topic {
  readonly options: Options;
  readonly connection: KafkaConnection;
  readonly isUpsert: boolean;
  readonly key: MessageFormat | undefined;
  readonly value: MessageFormat;
  readonly metadata: readonly Metadata[];
}

export function kafka(table: TableDefinition): Connector {
  const { options, primaryKey } = table;
  const isUpsert = options.choice('connector', ['kafka', 'upsert-kafka']) === 'upsert-kafka';
  const prefix = isUpsert || options.text('value.format') !== undefined ? 'value.' : '';
  options.only([
    ...OPTIONS,
    ...formatOptionsOf(prefix),
    ...formatOptionsOf('key.'),
    ...(isUpsert ? [] : ['key.fields']),
  ]);
  if (isUpsert && primaryKey === null) refuse(table.at, "An 'upsert-kafka' table needs a PRIMARY KEY.");
  if (!isUpsert && primaryKey !== null)
    refuse(primaryKey[0]!.at, "A 'kafka' table has no primary key. Use 'upsert-kafka'.");
  const columns = storedColumnsOf(table);
  const hasKey = isUpsert || options.list.some(({ key }) => key.startsWith('key.'));
  const keyNames = isUpsert || !hasKey ? namesOf(primaryKey) : options.required('key.fields').split(';');
  const keyColumns = keyNames.map(
    (name) => columns.find((own) => own.name === name.trim()) ?? unknown(table.at, 'column', name, namesOf(columns)),
  );
  const hasAll = options.choice('value.fields-include', ['ALL', 'EXCEPT_KEY']) === 'ALL';
  const topic: Topic = {
    ...{ options, isUpsert, connection: connectionOf(options) },
    key: hasKey ? messageFormatOf(options, 'key.', keyColumns) : undefined,
    value: messageFormatOf(options, prefix, hasAll ? columns : columns.filter((own) => !keyColumns.includes(own))),
    metadata: table.columns.filter((column) => column.kind === 'metadata').map(checkMetadata),
  };
  return {
    location: `${topic.connection.brokers}/${options.required('topic')}`,
    reader: (settings) => readerOf(topic, settings),
    writer: () => writerOf(topic),
  };
}

function checkMetadata(column: Metadata): Metadata {
  const { key, type, at } = column;
  if (!Object.hasOwn(METADATA, key)) unknown(at, 'metadata key', key, Object.keys(METADATA));
  if (!METADATA[key]!.types.test(typeName(type))) refuse(at, `A message's ${key} is no ${typeName(type)}.`);
  return column;
}

function startOf({ options, isUpsert }: Topic): NonNullable<KafkaSourceOptions<never>['from']> {
  const key = 'scan.startup.mode';
  if (options.text(key) === undefined && (isUpsert || options.text(GROUP) === undefined)) return 'earliest';
  const mode = options.choice(key, ['group-offsets', 'earliest-offset', 'latest-offset', 'timestamp']);
  if (mode === 'group-offsets') return { group: options.required(GROUP) };
  if (mode === 'timestamp') return { time: options.count('scan.startup.timestamp-millis') };
  return mode === 'earliest-offset' ? 'earliest' : 'latest';
}

function readerOf(topic: Topic, settings: Settings): TableReader {
  const { options, isUpsert } = topic;
  const follow =
    options.choice('scan.bounded.mode', ['unbounded', 'latest-offset']) === 'unbounded' && !settings.isBatch;
  const [group, discoverEvery] = [options.text(GROUP), options.duration('scan.topic-partition-discovery.interval')];
  const reading = {
    ...{ ...topic.connection, topic: options.required('topic').split(';'), from: startOf(topic), follow },
    ...(group && { group }),
    ...(discoverEvery && { discoverEvery }),
  };
  return {
    mode: isUpsert ? 'upsert' : 'append',
    isEndless: follow,
    read(request) {
      const [used, zone] = [namesOf(request.columns), zoneNamed(settings.zone)];
      const decodeKey = topic.key?.decoder(request.columns, zone) ?? (() => undefined);
      const source = kafkaSource({ ...reading, decode: topic.value.decoder(request.columns, zone), decodeKey });
      const metadata = topic.metadata.filter(({ name }) => used.includes(name));
      const rows = rowSource<Message>(source, (message) => {
        const { key, value } = message;
        const row = isUpsert && value === null && key ? { _kind: '-D' } : value;
        if (row === null || row === undefined) return undefined;
        for (const column of metadata) (row as Row)[column.name] = METADATA[column.key]!.read(message);
        return key ? Object.assign(row, key) : row;
      });
      return streamOf(request, rows, settings);
    },
  };
}

function writerOf({ options, connection, isUpsert, key, value, metadata }: Topic): TableWriter {
  const isExact =
    options.choice('sink.delivery-guarantee', ['at-least-once', 'exactly-once', 'none']) === 'exactly-once';
  const timeoutKey = 'properties.transaction.timeout.ms';
  const sending: KafkaSinkOptions<Row, string | Uint8Array> = {
    ...connection,
    topic: options.required('topic'),
    compression: options.choice('properties.compression.type', ['none', 'gzip', 'snappy', 'lz4', 'zstd']),
    ...(key && { key: key.encode }),
    value: (row) => (isUpsert && isDeletion(row) ? null : value.encode(row)),
    encode: (bytes) => bytes,
    ...(isExact
      ? {
          transactionalIdPrefix: options.required('sink.transactional-id-prefix'),
          transactionTimeout: options.duration(timeoutKey) ?? '1m',
        }
      : { guarantee: 'at-least-once' }),
  };
  for (const { name, key: part, at } of metadata.filter(({ isVirtual }) => !isVirtual)) {
    if (part === 'timestamp') sending.time = (row) => (row[name] as number | null) ?? Date.now();
    else if (part === 'headers') sending.headers = (row) => [...((row[name] as Map<string, Uint8Array> | null) ?? [])];
    else refuse(at, `A message's ${part} cannot be written. Declare the column as VIRTUAL.`);
  }
  return { takes: isUpsert ? 'upserts' : 'rows', write: (rows, id) => rows.to(id, kafkaSink(sending)) };
}
