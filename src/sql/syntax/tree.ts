/** The syntax tree. An optional part that was not written is `null`. */
import type { Place } from '../errors.js';
import type { SqlType } from '../types.js';

interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly at: Place;
}

export interface Name {
  readonly name: string;
  readonly at: Place;
}

/**
 * Operators and special forms are calls too, named in capitals, with their keywords as `symbol` arguments:
 *
 * - `+ - * / % || = <> < <= > >=`, `NEGATE`, `AND`, `OR`, `NOT`, `IS NULL`, `IS TRUE`, `IS FALSE`, `IS DISTINCT FROM`,
 *   `IS JSON`(x, symbol), `IN`(x, ...list), `LIKE` and `SIMILAR TO`(x, pattern, escape?), `OVERLAPS`(a, b, c, d).
 *   A negated form is `NOT` of the plain one, and `BETWEEN` is two comparisons.
 * - `CASE`(when, then, ..., else), `ITEM`(x, index), `ARRAY`, `MAP` and `ROW`(...values).
 * - `EXTRACT`(unit, x), `FLOOR` and `CEIL`(x, unit?), `TIMESTAMPADD` and `TIMESTAMPDIFF`(unit, a, b),
 *   `TRIM`(side, characters, x), `POSITION`(needle, x, from?), `SUBSTRING`(x, from, for?), `OVERLAY`(x, y, from, for?).
 * - `JSON_VALUE`, `JSON_QUERY`, `JSON_EXISTS`(x, path, ...clauses), `JSON_OBJECT`(key, value, ..., clause?) and
 *   `JSON_ARRAY`(...values, clause?). A clause is a symbol of its words, such as `NULL ON EMPTY`, `ABSENT ON NULL` or
 *   `WITH CONDITIONAL WRAPPER`. `DEFAULT ON ERROR` is followed by its value, and `RETURNING` by a NULL of the type.
 */
export interface Call extends Node<'call'> {
  readonly name: string;
  readonly args: readonly Expression[];
  readonly isDistinct?: boolean;
  readonly filter?: Expression | null;
  readonly over?: WindowSpec | null;
  readonly nulls?: 'IGNORE' | 'RESPECT' | null;
}

export type Expression =
  | Call
  | (Node<'name'> & { readonly parts: readonly Name[] })
  | (Node<'star'> & { readonly parts: readonly Name[] })
  | (Node<'number'> & { readonly text: string })
  | (Node<'string'> & { readonly value: string })
  | (Node<'bytes'> & { readonly hex: string })
  | (Node<'boolean'> & { readonly value: boolean })
  | Node<'null'>
  | (Node<'symbol'> & { readonly word: string })
  | (Node<'time'> & { readonly type: 'DATE' | 'TIME' | 'TIMESTAMP' | 'TIMESTAMP_LTZ'; readonly text: string })
  | (Node<'interval'> & { readonly text: string; readonly unit: string; readonly to: string | null })
  | (Node<'parameter'> & { readonly index: number })
  | (Node<'cast'> & { readonly value: Expression; readonly type: SqlType; readonly isTry: boolean })
  | (Node<'field'> & { readonly value: Expression; readonly field: Name })
  | (Node<'subquery' | 'exists'> & { readonly query: Query })
  | (Node<'in'> & { readonly value: Expression; readonly operator: string; readonly query: Query });

export interface Ordering {
  readonly value: Expression;
  readonly isDescending: boolean;
  readonly nulls: 'FIRST' | 'LAST' | null;
}

export interface Bound {
  readonly side: 'PRECEDING' | 'FOLLOWING' | 'CURRENT';
  /** Null for UNBOUNDED and CURRENT ROW. */
  readonly distance: Expression | null;
}

export interface WindowSpec {
  readonly at: Place;
  readonly base: Name | null;
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly Ordering[];
  readonly frame: { readonly unit: 'ROWS' | 'RANGE'; readonly from: Bound; readonly to: Bound } | null;
}

export interface SelectItem {
  readonly value: Expression;
  readonly alias: Name | null;
}

/** A plain expression is one set of one value. ROLLUP and CUBE have a list of values for each of their elements. */
export interface Grouping extends Node<'SETS' | 'ROLLUP' | 'CUBE'> {
  readonly sets: readonly (readonly Expression[])[];
}

export interface Select extends Node<'select'> {
  readonly isDistinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from: From | null;
  readonly where: Expression | null;
  readonly groupBy: readonly Grouping[] | null;
  readonly having: Expression | null;
  readonly windows: readonly { readonly name: Name; readonly spec: WindowSpec }[];
  readonly qualify: Expression | null;
}

export interface NamedQuery {
  readonly name: Name;
  readonly columns: readonly Name[] | null;
  readonly query: Query;
}

export interface Ordered extends Node<'ordered'> {
  readonly query: Query;
  readonly orderBy: readonly Ordering[];
  readonly limit: Expression | null;
  readonly offset: Expression | null;
}

export interface SetOperation extends Node<'UNION' | 'INTERSECT' | 'EXCEPT'> {
  readonly isAll: boolean;
  readonly left: Query;
  readonly right: Query;
}

export type Query =
  | Select
  | Ordered
  | SetOperation
  | (Node<'values'> & { readonly rows: readonly Expression[] })
  | (Node<'with'> & { readonly views: readonly NamedQuery[]; readonly query: Query });

/** `'key' = 'value'`. */
export interface Option {
  readonly key: string;
  readonly value: string;
  readonly at: Place;
}

/** A table's name. One with a catalog or a database has its parts joined by dots. */
export interface TableName extends Node<'table'> {
  readonly name: string;
  /** True for a path in single quotes. */
  readonly isFile: boolean;
  /** Those of an OPTIONS hint. */
  readonly options: readonly Option[];
}

export interface Join extends Node<'join'> {
  readonly type: 'INNER' | 'LEFT' | 'RIGHT' | 'FULL';
  readonly left: From;
  readonly right: From;
  readonly on: Expression | null;
  readonly using: readonly Name[] | 'NATURAL' | null;
}

export type TableArgument = { readonly name: Name | null } & (
  | (Node<'input'> & { readonly input: From; readonly partitionBy: readonly Expression[] })
  | (Node<'descriptor'> & { readonly column: Name })
  | (Node<'value'> & { readonly value: Expression })
);

/** A window function such as TUMBLE, UNNEST, or a user's table function. */
export interface TableFunction extends Node<'function'> {
  readonly name: string;
  readonly args: readonly TableArgument[];
  readonly hasOrdinality: boolean;
}

export interface PatternTerm {
  readonly variable: Name;
  readonly min: number;
  readonly max: number;
  readonly isReluctant: boolean;
}

export interface MatchRecognize extends Node<'match'> {
  readonly input: From;
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly Ordering[];
  readonly measures: readonly SelectItem[];
  readonly skip: { readonly to: 'NEXT' | 'PAST' | 'FIRST' | 'LAST'; readonly variable: Name | null } | null;
  readonly pattern: readonly PatternTerm[];
  readonly within: Expression | null;
  readonly define: readonly { readonly variable: Name; readonly condition: Expression }[];
}

export type From =
  | TableName
  | Join
  | TableFunction
  | MatchRecognize
  | (Node<'parameter'> & { readonly index: number })
  | (Node<'derived'> & { readonly query: Query })
  | (Node<'asOf'> & { readonly input: From; readonly time: Expression })
  | (Node<'alias'> & { readonly input: From; readonly alias: Name; readonly columns: readonly Name[] | null });

export type ColumnDefinition = Name &
  (
    | { readonly kind: 'physical'; readonly type: SqlType; readonly isNotNull: boolean }
    | { readonly kind: 'metadata'; readonly type: SqlType; readonly key: string; readonly isVirtual: boolean }
    | { readonly kind: 'computed'; readonly value: Expression }
  );

export interface TableSchema {
  readonly columns: readonly ColumnDefinition[];
  readonly primaryKey: readonly Name[] | null;
  readonly watermark: { readonly column: Name; readonly value: Expression } | null;
}

export interface CreateTable extends Node<'createTable'>, TableSchema {
  readonly name: Name;
  readonly isTemporary: boolean;
  readonly ifNotExists: boolean;
  readonly partitionedBy: readonly Name[];
  readonly options: readonly Option[];
  /** Set for CREATE TABLE ... AS SELECT. */
  readonly query: Query | null;
}

export interface CreateView extends Node<'createView'>, NamedQuery {
  readonly ifNotExists: boolean;
}

export interface Insert extends Node<'insert'> {
  readonly table: TableName;
  readonly isOverwrite: boolean;
  readonly columns: readonly Name[] | null;
  readonly query: Query;
}

export type Statement =
  | CreateTable
  | CreateView
  | Insert
  | (Node<'query'> & { readonly query: Query })
  | (Node<'statementSet'> & { readonly inserts: readonly Insert[] })
  | (Node<'delete'> & { readonly table: TableName; readonly where: Expression | null })
  | (Node<'alterTable'> & {
      readonly table: TableName;
      readonly set: readonly Option[];
      readonly reset: readonly string[];
    })
  | (Node<'createCatalog'> & { readonly name: Name; readonly options: readonly Option[] })
  | (Node<'createDatabase'> & { readonly name: Name })
  | (Node<'createFunction'> & { readonly name: Name; readonly exported: string; readonly module: string | null })
  | (Node<'use'> & { readonly name: Name; readonly isCatalog: boolean })
  | (Node<'drop'> & { readonly what: 'TABLE' | 'VIEW'; readonly name: Name; readonly ifExists: boolean })
  | (Node<'set'> & { readonly option: Option })
  | (Node<'explain'> & { readonly statement: Statement });
