/** Gives SQL the types of what a job has in TypeScript: streams, tables and functions. */
import { StreamBuilder } from '../api/builder/stream.js';
import { TableBuilder } from '../api/builder/tables/table.js';
import type { Stream } from '../api/stream.js';
import type { TableOf } from '../api/table.js';
import type { Carries, KeyFields } from '../api/types.js';
import { synchronous } from '../base/callback.js';
import { checkFunction, checkOptions } from '../base/check.js';
import { MillraceError, show } from '../base/errors.js';
import type { ReadableTable, UserFunction } from './contracts.js';
import { nearest, SqlError } from './errors.js';
import type { AnyTable, Records } from './lower/steps.js';
import { updatesOfCopy } from './lower/table-copy.js';
import { parseType } from './syntax/parse.js';
import type { Name } from './syntax/tree.js';
import type { Row, SqlType } from './types.js';

/** A stream or a table whose columns have SQL types. Interpolate it in a query's FROM. */
export interface Relation extends Carries<'relation'> {}

/** A scalar function that queries can call. */
export interface SqlFunction extends Carries<'function'> {}

/** The SQL type of each field that queries may read, such as `{ id: 'BIGINT', price: 'DECIMAL(8, 2)' }`. */
type ColumnTypes<T> = { readonly [Field in keyof T & string]?: string };

/** What a stream's records say besides their values. */
export interface RelationOptions<T> {
  /** The column that has the records' event time, which their source was given as `time`. Windows need it. */
  time?: keyof T & string;
  /** A record replaces the earlier one with these columns, or removes it if its `_kind` is '-D'. */
  key?: readonly (keyof T & string)[];
}

/** What a function is given for a value of a SQL type. */
type ValueOfType<Type extends string> =
  Uppercase<Type> extends 'BIGINT'
    ? number | bigint
    : Uppercase<Type> extends 'BOOLEAN'
      ? boolean
      : Uppercase<Type> extends `${'STRING' | 'VARCHAR' | 'CHAR' | 'DECIMAL'}${'' | `(${string})`}`
        ? string
        : Uppercase<Type> extends `${'TINYINT' | 'SMALLINT' | 'INT' | 'INTEGER' | 'FLOAT' | 'DOUBLE' | 'DATE' | 'TIME' | 'TIMESTAMP' | 'TIMESTAMP_LTZ'}${'' | `(${string})`}`
          ? number
          : unknown;

export class RelationHandle {
  constructor(
    readonly stream: StreamBuilder,
    readonly table: ReadableTable,
  ) {}
}

/** Lets queries read a stream, or a table of the job. A value that does not fit its type stops the job. */
export function relation<T>(
  stream: Stream<T>,
  columns: ColumnTypes<NoInfer<T>>,
  options?: RelationOptions<NoInfer<T>>,
): Relation;
export function relation<T>(table: TableOf<T, KeyFields>, columns: ColumnTypes<NoInfer<T>>): Relation;
export function relation(input: unknown, types: ColumnTypes<Row>, options: RelationOptions<Row> = {}): unknown {
  const table = input instanceof TableBuilder ? input : undefined;
  const stream = table ? TableBuilder.changesOf(table) : input;
  if (!(stream instanceof StreamBuilder))
    throw new MillraceError(
      `The first argument of relation is ${show(input)}. Give it a stream, before any keyBy, or a table.`,
    );
  checkOptions('relation', options, table ? [] : ['time', 'key']);
  const entries = Object.entries(types ?? {});
  if (entries.length === 0 || entries.some(([, type]) => typeof type !== 'string')) {
    throw new MillraceError(
      `The columns of the relation are ${show(types)}. Give each its SQL type: { id: 'BIGINT', name: 'STRING' }.`,
    );
  }
  const nameOf = (name: string): Name => ({ name, at: { source: { text: name }, offset: 0 } });
  const declared = (name: string, role: string): Name => {
    if (Object.hasOwn(types, name)) return nameOf(name);
    const near = nearest(String(name), Object.keys(types));
    throw new MillraceError(
      `The ${role} ${show(name)} is not among the columns of the relation. ${near ? `Did you mean ${show(near)}?` : 'Give it a type too.'}`,
    );
  };
  const key = table ? TableBuilder.stepOf(table).key : options.key;
  const time = options.time === undefined ? undefined : declared(options.time, 'time');
  return new RelationHandle(stream, {
    name: StreamBuilder.routesOf(stream)[0]!.from.id,
    mode: table ? 'changes' : key ? 'upsert' : 'append',
    isForeign: true,
    columns: entries.map(([name, type]) => ({
      ...nameOf(name),
      kind: 'physical',
      type: typeOfColumn(name, type!),
      isNotNull: false,
    })),
    primaryKey: key?.map((name) => declared(name, 'key field')) ?? null,
    watermark: time ? { column: time, value: { kind: 'name', at: time.at, parts: [time] } } : null,
    read: (request) =>
      table ? updatesOfCopy(table as unknown as AnyTable, key!, request) : (stream as unknown as Records),
    external: table && (() => ({ table: table as never, toRow: (found) => found as Row })),
  });
}

function typeOfColumn(name: string, type: string): SqlType {
  try {
    return parseType(type);
  } catch (error) {
    if (error instanceof SqlError)
      error.message = `The relation's column ${show(name)} has a wrong type. ${error.message}`;
    throw error;
  }
}

const FUNCTIONS = new WeakMap<object, UserFunction>();

/** Makes a function for `sql.with({ functions })`. It must give equal results for equal arguments. NULL is `null`. */
export function sqlFunction<const Parameters extends readonly string[], const Returns extends string>(
  parameters: Parameters,
  returns: Returns,
  fn: (
    ...values: { -readonly [I in keyof Parameters]: ValueOfType<Parameters[I]> | null }
  ) => ValueOfType<Returns> | null | undefined,
): SqlFunction {
  if (!Array.isArray(parameters) || ![...parameters, returns].every((type) => typeof type === 'string')) {
    throw new MillraceError(
      "sqlFunction takes the types of the arguments and of the result: sqlFunction(['STRING'], 'INT', fn).",
    );
  }
  const call = checkFunction<(...values: unknown[]) => unknown>('The third argument of sqlFunction', fn);
  const handle = Object.freeze({});
  FUNCTIONS.set(handle, {
    parameters: parameters.map(parseType),
    returns: parseType(returns),
    call: (...values) => synchronous(call(...values)),
  });
  return handle as SqlFunction;
}

export function userFunctionOf(name: string, value: unknown): UserFunction {
  const found = FUNCTIONS.get(value as object);
  if (found !== undefined) return found;
  throw new MillraceError(
    `The function ${name} is ${show(value)}. Give it its types: sqlFunction(['STRING'], 'INT', fn).`,
  );
}
