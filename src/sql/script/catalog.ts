/** The tables that a script can name: those that it declares, those of a Paimon catalog, and files. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isS3 } from '../../objects/s3/settings.js';
import type { ReadableTable } from '../contracts.js';
import { nearest, type Place, refuse, unknown, unsupported } from '../errors.js';
import type { CreateTable, Name, Option, TableName } from '../syntax/tree.js';
import type { Facts } from './facts.js';
import { inferFiles } from './infer/files.js';
import { lakeFor } from './lake.js';
import { about, Options } from './options.js';
import type { Settings } from './settings.js';
import {
  type Connector,
  namesOf,
  schemaOf,
  storedColumnsOf,
  type TableDefinition,
  type TableReader,
} from './tables/connector.js';
import { blackhole, print } from './tables/console.js';
import { fileReaderOf } from './tables/file-reader.js';
import { filesystem, localPathOf } from './tables/filesystem.js';
import { jdbc } from './tables/jdbc.js';
import { kafka } from './tables/kafka.js';
import { postgresCdc } from './tables/postgres-cdc.js';
import { S3_OPTIONS } from './tables/s3.js';

const CONNECTORS: Readonly<Record<string, (table: TableDefinition) => Connector>> = {
  ...{ filesystem, kafka, 'upsert-kafka': kafka, jdbc, 'postgres-cdc': postgresCdc, print, blackhole },
  paimon: (table) => new (lakeFor(table.at).PaimonConnector)(table),
};
const OWN_CATALOG = 'default_catalog';
const OWN_DATABASE = 'default_database';

/** A table that a job reads, or in which it looks rows up. */
export interface Reading {
  readonly location: string | undefined;
  readonly isEndless: boolean;
  readonly isLookup?: boolean;
}

export function connectorOf(table: TableDefinition): Connector {
  const { options } = table;
  const option =
    options.list.find(({ key }) => key === 'connector') ?? options.list.find(({ key }) => nearest(key, ['connector']));
  if (option === undefined) return options.refuse('connector', 'is needed here.');
  const { key, value: name, at } = option;
  if (key !== 'connector') unknown(at, 'option', key, ['connector']);
  if (!Object.hasOwn(CONNECTORS, name)) unknown(at, 'connector', name, Object.keys(CONNECTORS));
  return about(table.at, () => CONNECTORS[name]!(table));
}

export class Catalog {
  /** Is told of each table that a job reads, while the job is built. */
  onRead: (reading: Reading) => void = () => {};
  /** By their full names. */
  readonly #tables = new Map<string, TableDefinition>();
  readonly #warehouses = new Map<string, Options>();
  readonly #readable = new Map<string, ReadableTable>();
  #current: readonly [catalog: string, database: string] = [OWN_CATALOG, OWN_DATABASE];

  constructor(private readonly facts: Facts) {}

  get names(): string[] {
    return [...this.#tables.values()].map(({ name }) => name);
  }

  createCatalog({ name, at }: Name, list: readonly Option[]): void {
    const options = new Options(this.expanded(list), at).only(['type', 'warehouse', 'metastore', ...S3_OPTIONS]);
    options.choice('type', ['paimon']);
    options.choice('metastore', ['filesystem']);
    options.required('warehouse');
    this.#warehouses.set(name, options);
  }

  use({ name, at }: Name, isCatalog: boolean): void {
    const parts = name.split('.');
    const [catalog, database] = isCatalog ? [name] : parts.length === 1 ? [this.#current[0], name] : parts;
    this.#warehouseOf(catalog!, at);
    this.#current = [catalog!, database ?? (catalog === OWN_CATALOG ? OWN_DATABASE : 'default')];
  }

  /** Returns the table, unless IF NOT EXISTS has found one. */
  create(statement: CreateTable): TableDefinition | undefined {
    const { name, at } = statement.name;
    if (statement.query !== null)
      unsupported(statement.at, 'CREATE TABLE ... AS', 'Declare its columns, and use INSERT INTO.');
    if (this.#tables.has(this.#fullName(name))) {
      return statement.ifNotExists ? undefined : refuse(at, `There is a table named ${name} already.`);
    }
    checkColumns(statement);
    const own = this.expanded(statement.options);
    const placing = own.some(({ key }) => key === 'connector') ? [] : this.#placeOf(statement.name);
    const table = { ...statement, name, at, options: new Options([...placing, ...own], at) };
    connectorOf(table);
    this.#tables.set(this.#fullName(name), table);
    return table;
  }

  /** Forgets a declaration, and returns whether there was one. No data is ever removed. */
  drop({ name, at }: Name): boolean {
    const table = this.#tables.get(this.#fullName(name));
    if (
      this.#placeOf({ name, at }).length > 0 &&
      (table === undefined || table.options.text('connector') === 'paimon')
    ) {
      unsupported(at, 'DROP TABLE in a Paimon catalog', "Use DELETE, or remove the table's folder.");
    }
    this.#readable.clear();
    return this.#tables.delete(this.#fullName(name));
  }

  /** Later statements see the table without these options, which it has stored by then. */
  forgetOptions({ name }: TableName, keys: readonly string[]): void {
    const table = this.#tables.get(this.#fullName(name));
    if (table === undefined) return;
    const options = new Options(
      table.options.list.filter(({ key }) => !keys.includes(key)),
      table.at,
    );
    this.#tables.set(this.#fullName(name), { ...table, options });
  }

  /** With the options of its hint. A path in quotes is found only if it is a Paimon table's. */
  definitionOf(name: TableName): TableDefinition | undefined {
    const { at } = name;
    const table = name.isFile
      ? this.#paimonAt(this.#pathOf(name), at)
      : (this.#tables.get(this.#fullName(name.name)) ?? this.#stored(name, this.#placeOf(name)));
    return (
      table && { ...table, options: new Options([...table.options.list, ...this.expanded(name.options)], table.at) }
    );
  }

  readable(name: TableName, settings: Settings): ReadableTable | undefined {
    const hint = this.expanded(name.options);
    const identity = JSON.stringify([
      name.isFile ? this.#pathOf(name) : [this.#fullName(name.name)],
      hint.map(({ key, value }) => [key, value]),
    ]);
    const key = identity + JSON.stringify([settings.isBatch, settings.zone, settings.idle]);
    if (this.#readable.has(key)) return this.#readable.get(key);
    const table = this.definitionOf(name);
    if (table !== undefined) {
      const connector = connectorOf(table);
      const reader = connector.reader(name.isFile ? { ...settings, isBatch: true } : settings);
      if (typeof reader === 'string') refuse(name.at, reader);
      return this.#note(key, table, reader, connector.location);
    }
    if (!name.isFile && /\.(?:[ct]sv|jsonl?|parquet)$/i.test(name.name))
      refuse(name.at, `A path goes in single quotes: '${name.name}'.`);
    if (!name.isFile) return undefined;
    const path = this.#pathOf(name);
    if (isS3(path))
      refuse(
        name.at,
        'There is no Paimon table at this path. To read files in a bucket, declare a table with CREATE TABLE.',
      );
    const files = this.facts.get(`files ${identity}`, name.at, () => inferFiles(path, new Options(hint, name.at)));
    const schema = { ...schemaOf(files.columns, null, name.at), name: name.name, at: name.at };
    return this.#note(key, schema, fileReaderOf(files, settings, name.at), resolve(path));
  }

  /** Puts the value of a `--param`, or else of an environment variable, in the place of each `${NAME}`. */
  expanded(options: readonly Option[]): Option[] {
    return options.map((option) => ({ ...option, value: this.#expand(option.value, option.at) }));
  }

  #expand(text: string, at: Place): string {
    return text.replace(/\$\{(\w+)\}/g, (_, name: string) => {
      const missing = (): never =>
        refuse(at, `${name} has no value. Add --param ${name}=VALUE, or set it in the environment.`);
      return this.facts.get(variableKey(name), at, () => process.env[name] ?? missing());
    });
  }

  #pathOf({ name, at }: TableName): string {
    return localPathOf(this.#expand(name, at));
  }

  #note(
    key: string,
    table: Omit<TableDefinition, 'options' | 'partitionedBy'>,
    reader: TableReader,
    location: string | undefined,
  ): ReadableTable {
    const { name, at, columns, primaryKey, watermark } = table;
    const read: ReadableTable['read'] = (request) => {
      this.onRead({ location, isEndless: reader.isEndless });
      return about(at, () => reader.read(request));
    };
    const external: ReadableTable['external'] =
      reader.external &&
      (() => {
        this.onRead({ location, isEndless: false, isLookup: true });
        return reader.external!();
      });
    return this.#readable.set(key, { ...reader, name, columns, primaryKey, watermark, read, external }).get(key)!;
  }

  #fullName(name: string): string {
    const parts = name.split('.');
    const full = [...this.#current.slice(0, Math.max(0, 3 - parts.length)), ...parts].join('.');
    // A table that was declared before USE keeps its plain name.
    const earlier = `${OWN_CATALOG}.${OWN_DATABASE}.${name}`;
    return !this.#tables.has(full) && this.#tables.has(earlier) ? earlier : full;
  }

  #warehouseOf(catalog: string, at: Place): Options | undefined {
    if (catalog === OWN_CATALOG) return undefined;
    return this.#warehouses.get(catalog) ?? unknown(at, 'catalog', catalog, [OWN_CATALOG, ...this.#warehouses.keys()]);
  }

  /** The options that say where a Paimon catalog keeps the table, or none if it is in no such catalog. */
  #placeOf({ name, at }: Name): Option[] {
    const [catalog, database, ...rest] = this.#fullName(name).split('.');
    const warehouse = this.#warehouseOf(catalog!, at);
    if (warehouse === undefined) return [];
    if (rest.length !== 1 || /[\\/]/.test(name) || rest[0] === '')
      refuse(at, 'This name cannot be the name of a folder.');
    const path = `${warehouse.required('warehouse').replace(/\/$/, '')}/${database}.db/${rest[0]}`;
    return [
      ...optionsOf({ connector: 'paimon', path, 'auto-create': 'true' }, at),
      ...warehouse.list.filter(({ key }) => S3_OPTIONS.includes(key)),
    ];
  }

  #paimonAt(path: string, at: Place): TableDefinition | undefined {
    const isTable = this.facts.get(
      `is table ${path}`,
      at,
      () => path.startsWith('s3://') || existsSync(join(path, 'schema', 'schema-0')),
    );
    return isTable ? this.#stored({ name: path, at }, optionsOf({ connector: 'paimon', path }, at)) : undefined;
  }

  #stored({ name, at }: Name, placing: readonly Option[]): TableDefinition | undefined {
    if (placing.length === 0) return undefined;
    const options = new Options(placing, at);
    const { findPaimonTable } = lakeFor(at);
    const found = this.facts.get(`table ${options.text('path')}`, at, () => findPaimonTable(options));
    if (found === null) return undefined;
    const engine = optionsOf({ 'merge-engine': found.options['merge-engine'] ?? 'deduplicate' }, at);
    return {
      ...{ ...schemaOf(found.columns, found.key, at), name, at },
      partitionedBy: found.partitionedBy.map((name) => ({ name, at })),
      options: new Options([...placing, ...engine], at),
    };
  }
}

export function variableKey(name: string): string {
  return `variable ${name}`;
}

function optionsOf(values: Readonly<Record<string, string>>, at: Place): Option[] {
  return Object.entries(values).map(([key, value]) => ({ key, value, at }));
}

function checkColumns(table: CreateTable): void {
  const [all, stored] = [namesOf(table.columns), namesOf(storedColumnsOf(table))];
  if (stored.length === 0) refuse(table.name.at, 'A table needs at least one column that is stored.');
  for (const [index, { name, at }] of table.columns.entries()) {
    if (all.indexOf(name) < index) refuse(at, `There are two columns named ${name}.`);
    if (name === '_kind') refuse(at, 'The name _kind is reserved. Rename the column.');
  }
  for (const { name, at } of [...(table.primaryKey ?? []), ...table.partitionedBy]) {
    if (!stored.includes(name)) unknown(at, 'column', name, stored);
  }
}
