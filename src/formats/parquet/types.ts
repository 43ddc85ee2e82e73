/** The public types of declared columns, which `files()` writes and `parquet()` reads. */

import type { Decimal } from '../../data/decimal.js';

interface ColumnValues {
  string: string;
  boolean: boolean;
  bytes: Uint8Array;
  int: number;
  int32: number;
  int16: number;
  int8: number;
  bigint: bigint;
  float: number;
  float32: number;
  /** Milliseconds since 1970, as are the next two. */
  time: number;
  'time:s': number;
  'time:ms': number;
  /** Such as `'2024-01-31'`. */
  date: string;
}

type BaseType = keyof ColumnValues | `timestamp(${number})` | `decimal(${number},${number})`;

/** A trailing `?` lets the column be null. Dates, timestamps and decimals are text, so that they stay exact. */
export type FileColumnType = BaseType | `${BaseType}?`;

/** Each column's type by its name, for `files()` and `parquet()`. `csv()` takes the fewer types of `CsvColumns`. */
export type FileColumns = Readonly<Record<string, FileColumnType>>;

type BaseValue<Type> = Type extends keyof ColumnValues
  ? ColumnValues[Type]
  : Type extends `decimal${string}`
    ? Decimal
    : string;
export type Value<Type> = Type extends `${infer Base}?` ? BaseValue<Base> | null : BaseValue<Type>;

/** A record of `parquet()`. Every declared column is there, with `null` where it has no value. */
export type FileRow<Columns extends FileColumns> = { -readonly [Name in keyof Columns]: Value<Columns[Name]> } & {};

/** What a sink takes. A column that may be null may be left out, and other fields are ignored. */
export type FileRecord<Row> = { [Name in keyof Row as null extends Row[Name] ? never : Name]: Row[Name] } & {
  [Name in keyof Row as null extends Row[Name] ? Name : never]?:
    | Row[Name]
    | (Name extends '_partial' ? readonly string[] : never)
    | undefined;
};
