/** What a program says of a table. It makes the table if there is none, and is held against the one that there is. */

import { isDeepStrictEqual } from 'node:util';
import { checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { openStore } from '../../objects/open.js';
import type { S3Options } from '../../objects/s3/settings.js';
import { checkS3Options } from '../../objects/s3/settings.js';
import { declaredOf, fieldsOf } from './columns.js';
import { TableFolder } from './folder.js';
import {
  FIELD_OPTION,
  FIXED_OPTIONS,
  namesIn,
  type Options,
  refuseUndeclarable,
  TUNING_OPTIONS,
} from './format/options.js';
import { SCHEMA_VERSION, Schema, type SchemaFile, schemaPath } from './format/schema.js';
import { Rows } from './rows.js';
import { Table } from './table.js';
import type { PaimonAccess, PaimonColumns, PaimonSchema } from './types.js';
import { checkUpkeep } from './upkeep/settings.js';
import { checkWritable } from './write/writable.js';

const DEFAULT_BUCKETS = '4';
const NEEDS_KEY = /^(?:merge-engine|changelog-producer|force-lookup|sequence\.field)$/;
const RESERVED_NAME = /^(?:_kind|_snapshot|_KEY_.*|_SEQUENCE_NUMBER|_VALUE_KIND|_LEVEL|_ROW_ID|rowkind|__proto__|)$/;

export interface Opened {
  readonly table: Table;
  readonly rows: Rows;
}

export class Declaration {
  readonly location: string;
  /** The schema that the table gets if this program creates it. Undefined if it declares no columns. */
  readonly schema: Schema | undefined;
  readonly columns: PaimonColumns | undefined;
  /** The program writes to the table, so whoever opens it first creates it. */
  isWritten = false;
  private readonly options: Options;
  readonly #path: string;
  readonly #s3: S3Options | undefined;

  constructor(path: string, given: PaimonAccess & Partial<PaimonSchema<PaimonColumns, readonly string[]>>) {
    if (typeof path !== 'string')
      throw new MillraceError(`paimon() needs a folder's path or an s3:// URL, not ${show(path)}.`);
    checkOptions('paimon()', given, ['columns', 'key', 'partitionBy', 'options', 's3']);
    const { columns, key, partitionBy, options = {}, s3 } = given;
    checkS3Options('`s3`', s3 ?? {});
    this.location = openStore(path, { s3 }).location;
    this.#path = /^s3/i.test(this.location) ? path : this.location;
    this.#s3 = s3;
    this.columns = columns;
    this.options = this.about(() => optionsOf(options));
    if (columns === undefined && key === undefined && partitionBy === undefined) return;
    this.schema = this.about(() => new Schema(schemaFileOf(columns!, key!, partitionBy ?? [], this.options)));
    this.opened(this.folder(), this.schema.file, AbortSignal.abort());
  }

  /** Throws unless the program declares columns and a key, which `use` needs while the job is built. */
  declaredSchema(use: string): Schema {
    if (this.schema !== undefined) return this.schema;
    throw new MillraceError(
      `${use} needs the columns and key of ${this.location}. Give paimon() \`columns\` and \`key\`.`,
    );
  }

  async open(signal: AbortSignal = new AbortController().signal, creates: boolean = this.isWritten): Promise<Opened> {
    const folder = this.folder(signal);
    const id = (await folder.numbersAfter(schemaPath(''))).at(-1);
    if (id === undefined) await this.create(folder, creates);
    const file = await folder.readJson<SchemaFile>(schemaPath(id ?? 0));
    if (!Array.isArray(file?.fields) || !Array.isArray(file.primaryKeys) || !Array.isArray(file.partitionKeys)) {
      throw folder.damaged(schemaPath(id ?? 0), 'it is no schema');
    }
    return this.opened(folder, file, signal);
  }

  /** Opens the table for anything that commits to it. */
  async openToCommit(signal?: AbortSignal, creates?: boolean): Promise<Opened> {
    const opened = await this.open(signal, creates);
    this.about(() => checkWritable(opened.table));
    await opened.table.folder.checkCreate();
    return opened;
  }

  async exists(): Promise<boolean> {
    return (await this.folder().numbersAfter(schemaPath(''))).length > 0;
  }

  /** Stores other tuning options in a new schema. Undefined puts an option back to its default. */
  async alter(changes: Partial<Record<keyof typeof TUNING_OPTIONS, string | undefined>>): Promise<void> {
    for (;;) {
      const { folder, schema } = (await this.openToCommit(undefined, false)).table;
      const entries = Object.entries({ ...schema.file.options, ...changes }).filter(([, value]) => value !== undefined);
      const options = Object.fromEntries(entries) as Options;
      if (isDeepStrictEqual(options, schema.file.options)) return;
      const file = { ...schema.file, id: schema.id + 1, options, timeMillis: Date.now() };
      const { table } = this.opened(folder, file, AbortSignal.abort());
      this.about(() => checkUpkeep(table));
      this.about(() => checkWritable(table));
      if (await folder.store.writeIfAbsent(schemaPath(file.id), Buffer.from(JSON.stringify(file, null, 2)))) return;
    }
  }

  /** Makes what it throws say which table it is about. */
  about<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof MillraceError ? new MillraceError(`The table ${this.location}: ${error.problem}`) : error;
    }
  }

  private folder(signal?: AbortSignal): TableFolder {
    return new TableFolder(openStore(this.#path, { s3: this.#s3, signal }));
  }

  private async create(folder: TableFolder, creates: boolean): Promise<void> {
    if (!creates || this.schema === undefined) {
      const advice = creates
        ? 'To create it, give its columns and key.'
        : "Give the table's own folder, which has schema/ in it.";
      throw new MillraceError(`There is no Paimon table at ${this.location}. ${advice}`);
    }
    const file = { ...this.schema.file, timeMillis: Date.now() };
    const opened = this.opened(folder, file, AbortSignal.abort());
    this.about(() => checkWritable(opened.table));
    await folder.checkCreate();
    await folder.store.writeIfAbsent(schemaPath(0), Buffer.from(JSON.stringify(file, null, 2)));
  }

  private opened(folder: TableFolder, file: SchemaFile, signal: AbortSignal): Opened {
    return this.about(() => {
      const tuning = Object.entries(this.options).filter(([name]) => Object.hasOwn(TUNING_OPTIONS, name));
      const schema = new Schema(file, Object.fromEntries(tuning));
      this.checkAgrees(schema);
      const table = new Table(folder, schema, signal);
      if (file === this.schema?.file) checkUpkeep(table);
      return { table, rows: new Rows(schema, this.columns, this.location) };
    });
  }

  private checkAgrees({ file, options }: Schema): void {
    const differ = (what: string, stored: unknown, declared: unknown): never => {
      throw new MillraceError(
        `Its ${what} is ${show(stored)}, but the program says ${show(declared)}. Make the program agree.`,
      );
    };
    const { primaryKeys, partitionKeys } = this.schema?.file ?? file;
    if (primaryKeys.join() !== file.primaryKeys.join()) differ('key', file.primaryKeys, primaryKeys);
    if (partitionKeys.join() !== file.partitionKeys.join()) differ('`partitionBy`', file.partitionKeys, partitionKeys);
    const plain = (value: string): string => namesIn(value.toLowerCase()).join();
    for (const [name, value] of Object.entries(this.options)) {
      const stored = options.text(name as 'bucket');
      if (plain(stored) !== plain(value)) differ(`option '${name}'`, stored, value);
    }
  }
}

function optionsOf(given: NonNullable<PaimonAccess['options']>): Options {
  const options = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, String(value)]));
  refuseUndeclarable(options);
  const isKnown = (name: string): boolean =>
    Object.hasOwn(FIXED_OPTIONS, name) || Object.hasOwn(TUNING_OPTIONS, name) || FIELD_OPTION.test(name);
  const unknown = Object.keys(options).find((name) => !isKnown(name));
  if (unknown === undefined) return options;
  throw new MillraceError(`Millrace does not act on the option ${show(unknown)}. Check its spelling, or leave it out.`);
}

function schemaFileOf(
  columns: PaimonColumns,
  key: readonly string[],
  partitionBy: readonly string[],
  options: Options,
): SchemaFile {
  const isList = (names: unknown): boolean => Array.isArray(names) && new Set(names).size === names.length;
  if (typeof columns !== 'object' || columns === null || !isList(key) || !isList(partitionBy)) {
    throw new MillraceError(
      "Declare it as in { columns: { id: 'int', day: 'string' }, key: ['day', 'id'], partitionBy: ['day'] }, naming each once. An append-only table has `key: []`.",
    );
  }
  const { fields, highestFieldId } = fieldsOf(columns);
  if (fields.length === 0) throw new MillraceError('It needs at least one column.');
  for (const [name, type] of Object.entries(columns)) {
    if (RESERVED_NAME.test(name)) throw new MillraceError(`The name ${show(name)} is reserved. Rename the column.`);
    if (declaredOf(type, name).isOptional && key.includes(name))
      throw new MillraceError(`The key's column ${show(name)} cannot be null. Take the ? off.`);
  }
  const keyed = key.length === 0 ? Object.keys(options).find((option) => NEEDS_KEY.test(option)) : undefined;
  if (keyed !== undefined && !/^(?:deduplicate|none|false)$/i.test(options[keyed]!))
    throw new MillraceError(`The option ${show(keyed)} needs a table with a key, and this one is append-only.`);
  const stray = Object.keys(options).find((option) =>
    namesIn(FIELD_OPTION.exec(option)?.[1] ?? '').some((name) => !Object.hasOwn(columns, name)),
  );
  if (stray !== undefined) throw new MillraceError(`The option ${show(stray)} names a column that is not declared.`);
  const replacesRows = /^(?:deduplicate|first-row|)$/i.test(options['merge-engine'] ?? '');
  const idle = Object.keys(options).find((option) => FIELD_OPTION.test(option) && replacesRows);
  if (idle !== undefined)
    throw new MillraceError(`The option ${show(idle)} needs 'merge-engine': aggregation or partial-update.`);
  const defaults = key.length > 0 && { bucket: DEFAULT_BUCKETS };
  return {
    ...{ version: SCHEMA_VERSION, id: 0, fields, highestFieldId },
    ...{ partitionKeys: [...partitionBy], primaryKeys: [...key], options: { ...defaults, ...options } },
  };
}
