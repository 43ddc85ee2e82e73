/** Makes a table's rows from its topic's messages. */
import { isDeepStrictEqual } from 'node:util';
import { show } from '../../../base/errors.js';
import type { TopicPartition } from '../../../connectors/kafka/cluster.js';
import { type ChangeFormat, changeAdder, keyDecoderOf } from '../../../connectors/kafka/debezium/changes.js';
import type { Message } from '../../../connectors/kafka/source/batches.js';
import { BadMessage, keyIn, valueIn } from '../../../connectors/kafka/source/decoders.js';
import { type AddRecords, headersIn } from '../../../connectors/kafka/source/messages.js';
import type { Zone } from '../../../formats/cells/zone.js';
import { refuse, unknown } from '../../errors.js';
import type { ColumnDefinition } from '../../syntax/tree.js';
import { type Column, type Row, typeName } from '../../types.js';
import { ENVELOPE_METADATA } from '../formats/debezium.js';
import { type MessageFormat, rowDecoderOf } from './kafka-format.js';

export type Metadata = Extract<ColumnDefinition, { kind: 'metadata' }>;

/** Where a table's columns are in its messages. */
export interface MessageLayout {
  readonly isUpsert: boolean;
  readonly primaryKey: readonly string[];
  readonly key: MessageFormat | undefined;
  readonly value: MessageFormat;
  readonly metadata: readonly Metadata[];
}

type ReadMetadata = (message: Message, place: TopicPartition) => unknown;

const METADATA: Readonly<Record<string, { readonly types: RegExp; readonly read: ReadMetadata }>> = {
  topic: { types: /^STRING$/, read: (_, { topic }) => topic },
  partition: { types: /^(?:BIG)?INT$/, read: (_, { partition }) => partition },
  offset: { types: /^BIGINT$/, read: ({ offset }) => offset },
  timestamp: { types: /^TIMESTAMP/, read: ({ time }) => time },
  headers: { types: /^MAP<STRING, BYTES>$/, read: (message) => new Map(headersIn(message)) },
};

const OF_ENVELOPE = new Map(Object.entries(ENVELOPE_METADATA).map(([key, each]) => [`value.${key}`, each]));

export function checkMetadata(column: Metadata, value: MessageFormat): Metadata {
  const { key, type, at } = column;
  const known = new Map<string, { types: RegExp }>([
    ...Object.entries(METADATA),
    ...(value.changes ? OF_ENVELOPE : []),
  ]);
  const { types } = known.get(key) ?? unknown(at, 'metadata key', key, [...known.keys()]);
  if (!types.test(typeName(type))) refuse(at, `A message's ${key} is no ${typeName(type)}.`);
  return column;
}

export function rowAdderOf(layout: MessageLayout, used: readonly Column[], zone: Zone): AddRecords<Row> {
  const metadata = layout.metadata.filter(({ name }) => used.some((column) => column.name === name));
  const ofMessage = metadata.filter(({ key }) => !OF_ENVELOPE.has(key));
  const decodeKey = layout.key && rowDecoderOf(layout.key, used, zone);
  const complete = (row: Row, message: Message, place: TopicPartition, key: Row | null | undefined): Row => {
    for (const column of ofMessage) row[column.name] = METADATA[column.key]!.read(message, place);
    if (!key) return row;
    // Of a column that both have, Flink takes the value's. An upsert goes by its key, as its tombstone has to.
    for (const name in key) {
      const own = Object.hasOwn(row, name) ? row[name] : null;
      row[name] = layout.isUpsert ? (key[name] ?? own) : (own ?? key[name]);
    }
    return row;
  };

  if (layout.value.changes !== undefined) {
    const add = changeAdder(changeFormatOf(layout, metadata, used, zone), (changes, message, place, isTombstone) => {
      const key = decodeKey && keyIn(message, decodeKey);
      const rows = changes.map((row) => complete(row, message, place, key));
      if (isTombstone) checkNamesRow(rows[0]!, layout.primaryKey);
      return upsertsOf(rows, layout.primaryKey);
    });
    return layout.value.ignoresErrors ? ignoringErrors(add) : add;
  }

  const decodeValue = rowDecoderOf(layout.value, used, zone);
  return (rows, message, place) => {
    const key = decodeKey && keyIn(message, decodeKey);
    const value = valueIn(message, decodeValue);
    const row = layout.isUpsert && value === null && key ? { _kind: '-D' } : value;
    if (row) rows.push(complete(row, message, place, key));
  };
}

function changeFormatOf(
  { value, key }: MessageLayout,
  metadata: readonly Metadata[],
  used: readonly Column[],
  zone: Zone,
): ChangeFormat {
  const [decodeValue, rowOf] = [value.decoder(), value.rowReader(used, zone)];
  const ofEnvelope = metadata.filter((column) => OF_ENVELOPE.has(column.key));
  return {
    decodeValue,
    // A table with a key format takes the columns of a tombstone from that.
    decodeKey: key ? () => ({}) : keyDecoderOf(value.changes!.keyDecoder()),
    declared: value.changes!.declared,
    hasUpdateBefore: true,
    omitsUnavailable: false,
    rowOf(fields, _isWhole, envelope) {
      const row = rowOf(fields);
      for (const column of ofEnvelope) row[column.name] = OF_ENVELOPE.get(column.key)!.read(envelope);
      return row;
    },
  };
}

/** No key of a database is NULL, so such a deletion would leave its row in place. */
function checkNamesRow(deletion: Row, primaryKey: readonly string[]): void {
  const missing = primaryKey.find((name) => deletion[name] === null);
  if (missing === undefined) return;
  throw new BadMessage(
    `The message is a tombstone whose deletion was not read, and its key has no ${show(missing)}, so it names no row. Declare the PRIMARY KEY that the messages' keys have, and check 'key.format' if the table has one.`,
  );
}

/** The row as it was before an update matters only if the update has changed its key. */
function upsertsOf(changes: readonly Row[], primaryKey: readonly string[]): readonly Row[] {
  const [before, after] = changes;
  if (before === undefined || after === undefined) return changes;
  const isKnown = primaryKey.every((name) => before[name] !== null);
  const hasMoved = isKnown && primaryKey.some((name) => !isDeepStrictEqual(before[name], after[name]));
  return hasMoved ? [{ ...before, _kind: '-D' }, after] : [after];
}

function ignoringErrors(add: AddRecords<Row>): AddRecords<Row> {
  return (rows, message, place, deletions) => {
    try {
      add(rows, message, place, deletions);
    } catch (error) {
      if (!(error instanceof BadMessage)) throw error;
    }
  };
}
