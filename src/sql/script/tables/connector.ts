/** What each connector gives a script. */
import type { Stream } from '../../../api/stream.js';
import type { BlockSource, Sink, Source } from '../../../contracts/connector.js';
import type { ReadableTable, ReadRequest } from '../../contracts.js';
import { type Place, refuse } from '../../errors.js';
import type { ColumnDefinition, Name, TableSchema } from '../../syntax/tree.js';
import type { Column, Row } from '../../types.js';
import type { Options } from '../options.js';
import type { Settings } from '../settings.js';

export interface TableDefinition extends TableSchema {
  readonly name: string;
  readonly at: Place;
  readonly partitionedBy: readonly Name[];
  readonly options: Options;
}

export interface TableReader extends Pick<ReadableTable, 'mode' | 'external' | 'read'> {
  readonly isEndless: boolean;
}

export interface TableWriter {
  /**
   * What it takes of a query whose rows change: upserts by the table's key, or each row that goes and each that comes.
   * Both have a `_kind`. A writer that takes only `rows` is given the final ones of a finite input.
   */
  readonly takes: 'rows' | 'upserts' | 'retractions';
  /** Runs once, before the job starts. */
  prepare?(): Promise<void>;
  write(rows: Stream<Row>, id: string): void;
}

/** Making one checks the table's options, and does no I/O. */
export interface Connector {
  /** Names the data, so that two tables of one folder or topic are seen to be the same. It holds no secret. */
  readonly location?: string;
  /** Returns why not, if the table cannot be read. */
  reader(settings: Settings): TableReader | string;
  writer(): TableWriter;
}

export type StoredColumn = Extract<ColumnDefinition, { kind: 'physical' }>;

export function storedColumnsOf({ columns }: TableSchema): StoredColumn[] {
  return columns.filter((column) => column.kind === 'physical');
}

export function namesOf(names: readonly { readonly name: string }[] | null): string[] {
  return names?.map(({ name }) => name) ?? [];
}

/** The schema of a table that the script has not declared. */
export function schemaOf(columns: readonly Column[], key: readonly string[] | null, at: Place): TableSchema {
  return {
    columns: columns.map(({ name, type }) => ({ name, type, at, kind: 'physical', isNotNull: false })),
    primaryKey: key?.map((name) => ({ name, at })) ?? null,
    watermark: null,
  };
}

export function refuseMetadata({ columns }: TableSchema): void {
  const column = columns.find(({ kind }) => kind === 'metadata');
  if (column !== undefined) refuse(column.at, 'Only a Kafka table has METADATA columns.');
}

export function streamOf(
  { flow, id, time, isBootstrap }: ReadRequest,
  source: Source<Row> | BlockSource<Row>,
  { idle }: Pick<Settings, 'idle'>,
  disorder?: 'any',
): Stream<Row> {
  const timing = time && {
    time: time.of,
    disorder: disorder ?? (`${time.disorderMs}ms` as const),
    ...(idle && { idle }),
  };
  return flow.from(id, source, { ...timing, bootstrap: isBootstrap });
}

/** For connectors whose types follow from columns that are known only at run time. */
export function sinkOfRows(sink: unknown): Sink<Row> {
  return sink as Sink<Row>;
}
