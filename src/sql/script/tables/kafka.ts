/** `'connector' = 'kafka'` and `'upsert-kafka'`. */
import { isDeepStrictEqual } from 'node:util';
import { isDeletion } from '../../../connectors/changes.js';
import { kafkaSink } from '../../../connectors/kafka/index.js';
import { topicSource } from '../../../connectors/kafka/source/topic-source.js';
import type { KafkaConnection, KafkaSinkOptions, TopicOptions } from '../../../connectors/kafka/types.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import { jsonText } from '../../../formats/json/lines.js';
import { refuse, unknown } from '../../errors.js';
import type { Row } from '../../types.js';
import { withOldRows } from '../formats/debezium.js';
import { jsonRowWriter } from '../formats/json.js';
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
import { formatOptionsOf, messageFormatOf } from './kafka-format.js';
import { checkMetadata, type MessageLayout, rowAdderOf } from './kafka-rows.js';

const GROUP = 'properties.group.id';
const OPTIONS = [
  ...['connector', 'topic', GROUP, 'properties.compression.type', 'properties.transaction.timeout.ms'],
  ...[
    'scan.startup.mode',
    'scan.startup.timestamp-millis',
    'scan.bounded.mode',
    'scan.topic-partition-discovery.interval',
  ],
  ...['sink.delivery-guarantee', 'sink.transactional-id-prefix', 'sink.max-time-ahead', 'value.fields-include'],
  ...CONNECTION_OPTIONS,
];

interface Topic extends MessageLayout {
  readonly table: TableDefinition;
  readonly options: Options;
  readonly connection: KafkaConnection;
}

export function kafka(table: TableDefinition): Connector {
  const { options, primaryKey } = table;
  const isUpsert = options.choice('connector', ['kafka', 'upsert-kafka']) === 'upsert-kafka';
  const prefix = isUpsert || options.text('value.format') !== undefined ? 'value.' : '';
  options.only([
    ...OPTIONS,
    ...formatOptionsOf(options, prefix),
    ...formatOptionsOf(options, 'key.'),
    ...(isUpsert ? [] : ['key.fields']),
  ]);
  if (isUpsert && primaryKey === null) refuse(table.at, "An 'upsert-kafka' table needs a PRIMARY KEY.");
  const columns = storedColumnsOf(table);
  const hasKey = isUpsert || options.list.some(({ key }) => key.startsWith('key.'));
  const keyNames = isUpsert ? namesOf(primaryKey) : hasKey ? options.required('key.fields').split(';') : [];
  const keyColumns = keyNames.map(
    (name) => columns.find((own) => own.name === name.trim()) ?? unknown(table.at, 'column', name, namesOf(columns)),
  );
  const hasAll = options.choice('value.fields-include', ['ALL', 'EXCEPT_KEY']) === 'ALL';
  const key = hasKey ? messageFormatOf(options, 'key.', keyColumns) : undefined;
  const value = messageFormatOf(options, prefix, hasAll ? columns : columns.filter((own) => !keyColumns.includes(own)));
  if (key?.changes) options.refuse('key.format', "is Debezium's, which is for values only.");
  if (isUpsert && value.changes) options.refuse('value.format', "is Debezium's, which needs 'connector' = 'kafka'.");
  if (!isUpsert && !value.changes && primaryKey !== null)
    refuse(primaryKey[0]!.at, "A 'kafka' table has no primary key. Use 'upsert-kafka'.");
  const topic: Topic = {
    ...{ table, options, isUpsert, key, value, primaryKey: namesOf(primaryKey), connection: connectionOf(options) },
    metadata: table.columns.filter((column) => column.kind === 'metadata').map((each) => checkMetadata(each, value)),
  };
  return {
    location: `${topic.connection.brokers}/${options.required('topic')}`,
    reader: (settings) => readerOf(topic, settings),
    writer: () => writerOf(topic),
  };
}

function startOf({ options, isUpsert }: Topic): NonNullable<TopicOptions['from']> {
  const key = 'scan.startup.mode';
  if (options.text(key) === undefined && (isUpsert || options.text(GROUP) === undefined)) return 'earliest';
  const mode = options.choice(key, ['group-offsets', 'earliest-offset', 'latest-offset', 'timestamp']);
  if (mode === 'group-offsets') return { group: options.required(GROUP) };
  if (mode === 'timestamp') return { time: options.count('scan.startup.timestamp-millis') };
  return mode === 'earliest-offset' ? 'earliest' : 'latest';
}

function readerOf(topic: Topic, settings: Settings): TableReader | string {
  const { options, isUpsert, value, primaryKey } = topic;
  if (value.changes && primaryKey.length === 0) return "A table of Debezium's changes needs a PRIMARY KEY to be read.";
  const follow =
    options.choice('scan.bounded.mode', ['unbounded', 'latest-offset']) === 'unbounded' && !settings.isBatch;
  const [group, discoverEvery] = [options.text(GROUP), options.duration('scan.topic-partition-discovery.interval')];
  const reading = {
    ...{ ...topic.connection, topic: options.required('topic').split(';'), from: startOf(topic), follow },
    ...(group && { group }),
    ...(discoverEvery && { discoverEvery }),
  };
  return {
    mode: isUpsert || value.changes ? 'upsert' : 'append',
    isEndless: follow,
    read(request) {
      const rows = topicSource(reading, rowAdderOf(topic, request.columns, zoneNamed(settings.zone)));
      return streamOf(request, rows, settings);
    },
  };
}

function writerOf(topic: Topic): TableWriter {
  const { options, connection, isUpsert, value, metadata, primaryKey } = topic;
  const maxTimeAhead = options.duration('sink.max-time-ahead');
  const isExact =
    options.choice('sink.delivery-guarantee', ['at-least-once', 'exactly-once', 'none']) === 'exactly-once';
  const timeoutKey = 'properties.transaction.timeout.ms';
  const sending: KafkaSinkOptions<Row, unknown> = {
    ...connection,
    topic: options.required('topic'),
    compression: options.choice('properties.compression.type', ['none', 'gzip', 'snappy', 'lz4', 'zstd']),
    ...(maxTimeAhead && { maxTimeAhead }),
    ...encodingOf(topic),
    value: (row) => (isUpsert && isDeletion(row) ? null : value.encode(row)),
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
  const write: TableWriter['write'] = (rows, id) => rows.to(id, kafkaSink(sending));
  if (!value.changes) return { takes: isUpsert ? 'upserts' : 'rows', write };
  if (primaryKey.length === 0) return { takes: 'retractions', write };
  return { takes: 'upserts', write: (rows, id) => write(withOldRows(rows, primaryKey, `${id}-old-rows`), id) };
}

/** The options of a sink that give it its keys, and say how they and its values become bytes. */
function encodingOf({ table, options, key, value, primaryKey }: Topic): object {
  const [ofKeys, ofValues] = [key?.registered?.(), value.registered?.()];
  if (ofKeys && ofValues && !isDeepStrictEqual(ofKeys.registry, ofValues.registry)) {
    options.refuse('key.format', 'has other options for its registry than the values have. Give both the same.');
  }
  // The changes of a row stay in order only if they have one key.
  const primaryKeyOf = jsonRowWriter(storedColumnsOf(table).filter(({ name }) => primaryKey.includes(name)));
  const keyOf = key?.encode ?? (primaryKey.length > 0 ? (row: Row) => jsonText(primaryKeyOf(row)) : undefined);
  return {
    ...(keyOf && { key: keyOf }),
    ...(ofKeys && { registry: ofKeys.registry, keySchema: ofKeys.schema }),
    ...(ofValues ?? { encode: (bytes: unknown) => bytes }),
  };
}
