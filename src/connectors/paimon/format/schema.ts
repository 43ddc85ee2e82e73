/** A schema file, and what follows from it: the columns, the keys and their order. */
import { MillraceError, show } from '../../../base/errors.js';
import { type DataType, parseType } from '../../../formats/parquet/cells.js';
import type { Projection } from './binary-row.js';
import { type Comparison, comparisonOf, type Tuple } from './cells.js';
import { OptionReader, type Options, refuseUnsupported } from './options.js';

export const SCHEMA_VERSION = 3;

export interface SchemaFile {
  readonly version?: number;
  readonly id: number;
  readonly fields: readonly {
    readonly id: number;
    readonly name: string;
    /** An object, if it is nested. */
    readonly type: string | { readonly type: string };
    readonly defaultValue?: string;
  }[];
  readonly highestFieldId: number;
  readonly partitionKeys: readonly string[];
  readonly primaryKeys: readonly string[];
  readonly options: Options;
  readonly timeMillis?: number;
}

export interface Column {
  readonly id: number;
  readonly name: string;
  readonly type: DataType;
  /** The type as the schema file spells it, without `NOT NULL`. */
  readonly typeName: string;
  readonly isNullable: boolean;
  readonly place: number;
}

const PARTITION_KINDS: readonly DataType['kind'][] = ['string', 'integer', 'boolean', 'date', 'decimal'];

export function schemaPath(id: number | ''): string {
  return `schema/schema-${id}`;
}

export function columnsIn({ fields }: SchemaFile): Column[] {
  return fields.map(({ id, name, type }, place) => {
    const text = typeof type === 'string' ? type : String(type?.type);
    const typeName = text.replace(/ NOT NULL$/i, '');
    return { id, name, type: parseType(typeName, name), typeName, isNullable: typeName === text, place };
  });
}

export class Schema {
  readonly id: number;
  readonly options: OptionReader;
  readonly columns: readonly Column[];
  readonly partition: readonly Column[];
  /** The primary key without the partition's columns. Files are sorted by it. */
  readonly key: readonly Column[];
  readonly bucketKey: readonly Column[];
  readonly buckets: number;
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
    if (primaryKeys.length === 0) throw new MillraceError('It has no primary key, and Millrace needs one.');
    refuseUnsupported(this.options.all, 'read');
    this.buckets = Number(this.options.text('bucket'));
    if (!Number.isInteger(this.buckets) || this.buckets < 1) {
      this.options.refuse(
        'bucket',
        'Millrace needs a fixed number of buckets, not dynamic (-1) or postponed (-2) ones',
      );
    }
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

  private checkKeys(): void {
    if (this.key.length === 0 || !this.partition.every((column) => this.isPrimary(column))) {
      throw new MillraceError(
        `Its key ${show(this.file.primaryKeys)} must have all the partition's columns, ${namesOf(this.partition)}, and ` +
          'at least one more.',
      );
    }
    if (!this.bucketKey.every((column) => this.key.includes(column))) {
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
