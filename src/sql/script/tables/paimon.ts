/** `'connector' = 'paimon'`, and the tables of a Paimon catalog. */
import { Declaration } from '../../../connectors/paimon/declaration.js';
import {
  FIELD_OPTION,
  FIXED_OPTIONS,
  refuseUndeclarable,
  TUNING_OPTIONS,
} from '../../../connectors/paimon/format/options.js';
import { paimon } from '../../../connectors/paimon/handle.js';
import type { PaimonTable } from '../../../connectors/paimon/types.js';
import { deleteMatching } from '../../../connectors/paimon/write/delete.js';
import { TABLE_LINK, type TableLink } from '../../../contracts/internal/external-table.js';
import type { Option } from '../../syntax/tree.js';
import type { Column, Row } from '../../types.js';
import {
  paimonTypesOf,
  sqlTypeOf,
  storedRowReader,
  storedRowWriter,
  type TimestampForm,
} from '../formats/stored-columns.js';
import { about, type Options } from '../options.js';
import type { Settings } from '../settings.js';
import {
  type Connector,
  namesOf,
  refuseMetadata,
  storedColumnsOf,
  streamOf,
  type TableDefinition,
  type TableReader,
  type TableWriter,
} from './connector.js';
import { localPathOf } from './filesystem.js';
import { rowSource } from './row-source.js';
import { accessOf, S3_OPTIONS } from './s3.js';

const OWN_OPTIONS = [
  'connector',
  'path',
  'auto-create',
  'scan.mode',
  'scan.snapshot-id',
  'scan.timestamp-millis',
  ...S3_OPTIONS,
];
const TABLE_OPTIONS = Object.keys({ ...FIXED_OPTIONS, ...TUNING_OPTIONS });

/** A table that exists, as plain data. */
export interface StoredTable {
  readonly columns: readonly Column[];
  /** Null if it is append-only. */
  readonly key: readonly string[] | null;
  readonly partitionedBy: readonly string[];
  readonly options: Readonly<Record<string, string>>;
}

/** Null if there is no table at the option `path`. */
export async function findPaimonTable(options: Options): Promise<StoredTable | null> {
  const declaration = new Declaration(localPathOf(options.required('path')), accessOf(options));
  if (!(await declaration.exists())) return null;
  const { columns, file } = (await declaration.open()).table.schema;
  return {
    columns: columns.map(({ name, type }) => ({ name, type: sqlTypeOf(type) })),
    ...{
      key: file.primaryKeys.length > 0 ? file.primaryKeys : null,
      partitionedBy: file.partitionKeys,
      options: file.options,
    },
  };
}

export function isTableOption(key: string): boolean {
  return TABLE_OPTIONS.includes(key) || FIELD_OPTION.test(key);
}

export class PaimonConnector implements Connector {
  readonly location: string;
  readonly #path: string;

  constructor(private readonly table: TableDefinition) {
    const { options } = table;
    for (const { key, value, at } of options.list) about(at, () => refuseUndeclarable({ [key]: value }));
    options.only([...OWN_OPTIONS, ...TABLE_OPTIONS, ...options.list.map(({ key }) => key).filter(isTableOption)]);
    refuseMetadata(table);
    this.#path = localPathOf(options.required('path'));
    this.location = this.#declaration('text').location;
  }

  async create(): Promise<void> {
    await this.#declaration('text').open(undefined, true);
  }

  alter(set: readonly Option[], reset: readonly string[]): Promise<void> {
    const changes = [...set.map(({ key, value }) => [key, value]), ...reset.map((key) => [key, undefined])];
    return new Declaration(this.#path, accessOf(this.table.options)).alter(Object.fromEntries(changes));
  }

  /** `matches` is given rows with just these columns. Resolves with the number of rows that it has deleted. */
  delete(columns: readonly Column[], matches: (row: Row) => boolean): Promise<number> {
    const rowOf = storedRowReader(columns);
    return deleteMatching(this.#declaration('time'), namesOf(columns), (row) => matches(rowOf(row)));
  }

  reader(settings: Settings): TableReader {
    const { options } = this.table;
    options.choice('scan.mode', ['default', 'latest-full', 'from-snapshot-full']);
    const given = (key: string, name: string): object =>
      options.text(key) === undefined ? {} : { [name]: options.count(key) };
    const start = { ...given('scan.snapshot-id', 'snapshot'), ...given('scan.timestamp-millis', 'at') };
    const isEndless = !settings.isBatch;
    if (isEndless && Object.keys(start).length > 0 && options.text('scan.mode') !== 'from-snapshot-full') {
      options.refuse(
        'scan.mode',
        "must be 'from-snapshot-full' to follow the table from an earlier snapshot. To read just that one, SET 'execution.runtime-mode' = 'batch'.",
      );
    }
    const handle = this.#handle();
    const hasKey = this.table.primaryKey !== null;
    return {
      mode: isEndless && hasKey ? 'upsert' : 'append',
      isEndless,
      read(request) {
        const rowOf = storedRowReader(request.columns, isEndless && hasKey);
        const source = isEndless ? handle.source({ ...start, follow: true }) : handle.source(start);
        const rows = rowSource<Row>(source, (row) => (row._kind === '-U' ? undefined : rowOf(row)));
        // A snapshot's rows come in the order of their keys, whatever their times.
        return streamOf(request, rows, settings, isEndless ? undefined : 'any');
      },
      external: hasKey && Object.keys(start).length === 0 ? () => this.#external(handle) : undefined,
    };
  }

  writer(): TableWriter {
    const hasKey = this.table.primaryKey !== null;
    const convert = storedRowWriter(storedColumnsOf(this.table), 'time', hasKey);
    const aggregates = this.table.options.text('merge-engine')?.toLowerCase() === 'aggregation';
    return {
      takes: hasKey ? (aggregates ? 'retractions' : 'upserts') : 'rows',
      prepare: () => this.create(),
      write: (rows, id) => rows.map(convert).to(id, this.#handle().sink()),
    };
  }

  /** A lookup's key has the values of SQL, which become those of the table's columns. */
  #external(handle: PaimonTable): ReturnType<NonNullable<TableReader['external']>> {
    const columns = storedColumnsOf(this.table);
    const link = (handle as unknown as { [TABLE_LINK]: TableLink })[TABLE_LINK];
    const lookupBy: TableLink['lookupBy'] = (fields) => {
      const typeOf = (name: string) => columns.find((column) => column.name === name)!.type;
      const keyOf = storedRowWriter(
        fields.map((name, i) => ({ name, type: typeOf(handle.key[i]!) })),
        'time',
      );
      const lookup = link.lookupBy(fields);
      const readKey = lookup.readKey.bind(lookup);
      lookup.readKey = (record, key) => readKey(keyOf(record as Row), key);
      return lookup;
    };
    const table = { key: handle.key, [TABLE_LINK]: { ...link, lookupBy } } as unknown as PaimonTable;
    return { table, toRow: storedRowReader(columns) as (found: unknown) => Row };
  }

  #handle(): PaimonTable {
    return paimon(this.#path, this.#schema('time')) as PaimonTable;
  }

  #declaration(timestamps: TimestampForm): Declaration {
    return new Declaration(this.#path, this.#schema(timestamps));
  }

  #schema(timestamps: TimestampForm) {
    const { table } = this;
    const key = namesOf(table.primaryKey);
    const columns = storedColumnsOf(table).map((column) => ({
      ...column,
      isNotNull: column.isNotNull || key.includes(column.name),
    }));
    const options = table.options.list
      .filter((option) => isTableOption(option.key))
      .map(({ key, value }) => [key, value]);
    return {
      ...{
        columns: paimonTypesOf(columns, timestamps),
        key,
        partitionBy: namesOf(table.partitionedBy),
      },
      ...{ options: Object.fromEntries(options) as Record<string, string>, ...accessOf(table.options) },
    };
  }
}
