/** A schema file, and what follows from it: the columns, the keys and their order. */
import { MillraceError, show } from '../../../base/errors.js';
import { type ColumnType, isNested, type Member } from '../../../formats/parquet/nesting.js';
import type { Projection } from './binary-row.js';
import { type Comparison, comparisonOf, type Tuple } from './cells.js';
import { type Field, memberOf } from './field-types.js';
import { OptionReader, type Options, refuseUnsupported } from './options.js';

export const SCHEMA_VERSION = 3;

export interface SchemaFile {
  readonly version?: number;
  readonly id: number;
  readonly fields: readonly Field[];
  readonly highestFieldId: number;
  readonly partitionKeys: readonly string[];
  readonly primaryKeys: readonly string[];
  readonly options: Options;
  readonly timeMillis?: number;
}

export interface Column extends Member {
  readonly place: number;
}

const PARTITION_KINDS: readonly ColumnType['kind'][] = ['string', 'integer', 'boolean', 'date', 'decimal'];

export function schemaPath(id: number | ''): string {
  return `schema/schema-${id}`;
}

export function columnsIn({ fields }: SchemaFile): Column[] {
  return fields.map((field, place) => ({ ...memberOf(field), place }));
}

export class Schema {
  readonly id: number;
  readonly options: OptionReader;
  readonly columns: readonly Column[];
  readonly partition: readonly Column[];
  /** The primary key without the partition's columns. Files are sorted by it. */
  readonly key: readonly Column[];
  readonly bucketKey: readonly Column[];
  /** The number of buckets in each partition, or -1 if that is not fixed. */
  readonly buckets: number;
  /** It has no key, so its rows are never merged. */
  readonly isAppendOnly: boolean;
  /** An append-only table with no fixed buckets has all its files in bucket 0, and any worker writes them. */
  readonly isUnbucketed: boolean;
  /** It has a key and no fixed buckets, so an index says which bucket has each hash of a key. */
  readonly isDynamic: boolean;
  readonly compareKeys: Comparison<Tuple>;

  /** Refuses a table that Millrace cannot read. */
  constructor(
    readonly file: SchemaFile,
    overrides: Options = {},
  ) {
    const { version = 1, primaryKeys, partitionKeys } = file;
    if (version > SCHEMA_VERSION) throw new MillraceError(`Its schema has version ${version}. Upgrade Millrace.`);
    const formerDefaults = { ...(version < 2 && { bucket: '1' }), ...(version < 3 && { 'file.format': 'orc' }) };
    this.id = file.id;
    this.options = new OptionReader({ ...formerDefaults, ...file.options, ...overrides });
    refuseUnsupported(this.options.all, 'read');
    this.buckets = Number(this.options.text('bucket'));
    if (!Number.isInteger(this.buckets) || (this.buckets < 1 && this.buckets !== -1))
      this.options.refuse('bucket', 'Millrace takes a number of buckets or -1, and no postponed (-2) ones');
    this.isAppendOnly = primaryKeys.length === 0;
    this.isUnbucketed = this.isAppendOnly && this.buckets === -1;
    this.isDynamic = !this.isAppendOnly && this.buckets === -1;
    this.columns = columnsIn(file);
    this.partition = partitionKeys.map((name) => this.column(name, 'The partition'));
    this.key = primaryKeys.filter((name) => !partitionKeys.includes(name)).map((name) => this.column(name, 'The key'));
    const bucketKey = this.options.list('bucket-key').map((name) => this.column(name, "'bucket-key'"));
    this.bucketKey = bucketKey.length > 0 ? bucketKey : this.key;
    this.compareKeys = orderBy(this.key);
    this.checkKeys();
  }

  /** `user` is what names it, for the message. */
  column(name: string, user: string): Column {
    const column = this.columns.find((each) => each.name === name);
    if (column !== undefined) return column;
    throw new MillraceError(`${user} names the column ${show(name)}, but the columns are ${namesOf(this.columns)}.`);
  }

  isPrimary(column: Column): boolean {
    return this.file.primaryKeys.includes(column.name);
  }

  /** The key omits a column of the partition, so a row can move from one partition to another. */
  get crossesPartitions(): boolean {
    return !this.isAppendOnly && !this.partition.every((column) => this.isPrimary(column));
  }

  /** Why such a table is refused for a use that has to know where each key is. `use` is such as 'write to'. */
  crossingRefusal(use: string): string {
    return (
      `Its key ${show(this.file.primaryKeys)} lacks a column of the partition, ${namesOf(this.partition)}. Millrace ` +
      `reads the snapshots of such a table, but cannot ${use} it.`
    );
  }

  private checkKeys(): void {
    const nested = [...this.key, ...this.bucketKey].find(({ type }) => isNested(type));
    if (nested !== undefined)
      throw new MillraceError(`The column ${show(nested.name)} is nested, so it cannot be in a key.`);
    if (this.buckets === -1 && this.options.text('bucket-key') !== '')
      this.options.refuse('bucket-key', "That needs a fixed number of buckets: set 'bucket'");
    if (!this.isAppendOnly && (this.key.length === 0 || (this.crossesPartitions && !this.isDynamic))) {
      throw new MillraceError(
        `Its key ${show(this.file.primaryKeys)} must have all the partition's columns, ${namesOf(this.partition)}, and ` +
          'at least one more.',
      );
    }
    if (!this.isAppendOnly && !this.bucketKey.every((column) => this.key.includes(column))) {
      this.options.refuse('bucket-key', `Choose among the key's columns outside the partition: ${namesOf(this.key)}`);
    }
    const odd = this.partition.find(({ type }) => !PARTITION_KINDS.includes(type.kind));
    if (odd === undefined) return;
    throw new MillraceError(
      `It is partitioned by ${show(odd.name)}, a ${odd.typeName}, which Millrace does not support.`,
    );
  }
}

export function namesOf(columns: readonly Column[]): string {
  return `[${columns.map(({ name }) => show(name)).join(', ')}]`;
}

/** Nulls come first, in either direction. */
export function orderBy(columns: Projection, sign: 1 | -1 = 1): Comparison<Tuple> {
  const [first, ...rest] = columns;
  if (first === undefined) return () => 0;
  const { place } = first;
  const compare = comparisonOf(first.type);
  const next = rest.length > 0 ? orderBy(rest, sign) : undefined;
  return (a, b) => {
    const x = a[place]!;
    const y = b[place]!;
    const order = x === y ? 0 : x === null ? -1 : y === null ? 1 : sign * compare(x, y);
    return order !== 0 || next === undefined ? order : next(a, b);
  };
}
