/**
 * The relational plan of a query. Columns have ids that are unique in it, so no node renames or drops any: each has its
 * inputs' columns or its own, and `needs.ts` finds out which are used.
 */
import type { ReadableTable } from '../contracts.js';
import type { Place } from '../errors.js';
import type { ColumnRef, Expr } from '../expressions/expr.js';
import type { MatchRecognize, Option, PatternTerm } from '../syntax/tree.js';

interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly at: Place;
}

interface Unary<Kind extends string> extends Node<Kind> {
  readonly input: Rel;
}

export interface Definition {
  readonly column: ColumnRef;
  readonly value: Expr;
}

export interface Scan extends Node<'scan'> {
  readonly table: ReadableTable;
  /** Named as the fields of the table's rows. */
  readonly columns: readonly ColumnRef[];
  readonly key: readonly ColumnRef[] | undefined;
  /** The column may be computed further up. The value reads only the scan's own. */
  readonly time: (Definition & { readonly disorderMs: number }) | undefined;
  readonly options: readonly Option[];
  /** Set for a file that the query names by its path, which can declare no watermark. */
  readonly isFile?: boolean;
  /** Copies of the conditions that are tested right above it. */
  readonly filters: readonly Expr[];
}

/** Keeps the latest row of each key. */
export interface Upsert extends Unary<'upsert'> {
  readonly key: readonly ColumnRef[];
  readonly isDeletion: Expr;
}

export interface Filter extends Unary<'filter'> {
  readonly conditions: readonly Expr[];
}

/** Adds one column. */
export interface Extend extends Unary<'extend'>, Definition {}

/** Gives a row for each element of an array. With `isOuter`, an empty one gives a row too. */
export interface Unnest extends Unary<'unnest'>, Definition {
  readonly ordinal: ColumnRef;
  readonly isOuter: boolean;
}

export type WindowShape =
  | {
      readonly kind: 'TUMBLE' | 'HOP' | 'CUMULATE';
      readonly sizeMs: number;
      readonly stepMs: number;
      readonly offsetMs: number;
    }
  | { readonly kind: 'SESSION'; readonly gapMs: number }
  | { readonly kind: 'CALENDAR'; readonly unit: 'day' | 'month' | 'year'; readonly zone: string };

export interface WindowBounds {
  readonly start: ColumnRef;
  readonly end: ColumnRef;
  /** The window's last instant. */
  readonly last: ColumnRef;
}

/** Gives each row once for each of its windows. */
export interface Window extends Unary<'window'> {
  readonly time: ColumnRef;
  readonly shape: WindowShape;
  readonly partitionBy: readonly Expr[];
  readonly bounds: WindowBounds;
  /** Turns an instant into the TIMESTAMP that `start` and `end` show. */
  readonly shown: (instant: Expr) => Expr;
}

/** One of the aggregates of `aggregates/accumulators.ts`. It skips the rows whose value is NULL. */
export interface AggregateCall extends Definition {
  readonly name: string;
  readonly isDistinct: boolean;
  /** Such as the separator of LISTAGG. */
  readonly parameter?: unknown;
}

export interface Aggregate extends Unary<'aggregate'> {
  /** A key that is a plain column keeps its id. */
  readonly keys: readonly Definition[];
  readonly calls: readonly AggregateCall[];
}

export interface Over extends Unary<'over'> {
  readonly partitionBy: readonly Expr[];
  readonly time: Expr;
  /** How many rows or milliseconds the frame reaches back. */
  readonly frame: { readonly unit: 'ROWS' | 'RANGE'; readonly reach: number };
  readonly calls: readonly AggregateCall[];
}

export interface SortKey {
  readonly value: Expr;
  readonly isDescending: boolean;
  readonly areNullsFirst: boolean;
}

/** Numbers each partition's rows from 1, and keeps those after the first `from`, up to number `to`. */
export interface Rank extends Unary<'rank'> {
  readonly partitionBy: readonly Expr[];
  readonly orderBy: readonly SortKey[];
  readonly column: ColumnRef;
  readonly from: number;
  readonly to: number;
}

/** SEMI and ANTI keep the left rows with and without a partner. MARK keeps all, and says in `mark` which have one. */
export interface Join extends Node<'join'> {
  readonly type: 'INNER' | 'LEFT' | 'RIGHT' | 'FULL' | 'SEMI' | 'ANTI' | 'MARK';
  readonly left: Rel;
  readonly right: Rel;
  readonly on: readonly Expr[];
  readonly mark?: ColumnRef | undefined;
  /** The left side's time, for FOR SYSTEM_TIME AS OF. */
  readonly asOf?: Expr | undefined;
}

export interface Union extends Node<'union'> {
  readonly columns: readonly ColumnRef[];
  readonly inputs: readonly { readonly rel: Rel; readonly values: readonly Expr[] }[];
}

/** A value that is taken from the rows of one pattern variable, or of them all. */
export interface Navigation {
  readonly variable: string | undefined;
  readonly call: AggregateCall;
  /** For FIRST and LAST, which are not aggregates. */
  readonly offset: number | undefined;
}

/** An expression over `navigations`, and in a condition over the row that is being tested too. */
export interface OfMatch {
  readonly value: Expr;
  readonly navigations: readonly Navigation[];
}

export interface Match extends Unary<'match'> {
  readonly partitionBy: readonly ColumnRef[];
  readonly orderBy: readonly SortKey[];
  readonly pattern: readonly (PatternTerm & { readonly condition: OfMatch | undefined })[];
  readonly measures: readonly (OfMatch & Definition & { readonly isTime: boolean })[];
  readonly skip: MatchRecognize['skip'];
  readonly withinMs: number | undefined;
}

export type Stateless = Filter | Extend | Unnest;
export type Rel = Scan | Upsert | Stateless | Window | Aggregate | Over | Rank | Join | Union | Match;

export function inputsOf(rel: Rel): readonly Rel[] {
  if (rel.kind === 'scan') return [];
  if (rel.kind === 'join') return [rel.left, rel.right];
  return rel.kind === 'union' ? rel.inputs.map((input) => input.rel) : [rel.input];
}

export const hasPairs = ({ type }: Join): boolean => type !== 'SEMI' && type !== 'ANTI' && type !== 'MARK';

/** The columns that the node itself makes. */
export function ownColumnsOf(rel: Rel): readonly ColumnRef[] {
  switch (rel.kind) {
    case 'scan':
    case 'union':
      return rel.columns;
    case 'extend':
    case 'rank':
      return [rel.column];
    case 'unnest':
      return [rel.column, rel.ordinal];
    case 'window':
      return Object.values(rel.bounds);
    case 'aggregate':
      return [...rel.keys, ...rel.calls].map(({ column }) => column);
    case 'over':
      return rel.calls.map(({ column }) => column);
    case 'match':
      return [...rel.partitionBy, ...rel.measures.map(({ column }) => column)];
    case 'join':
      return rel.mark === undefined ? [] : [rel.mark];
    default:
      return [];
  }
}

const knownColumns = new WeakMap<Rel, readonly ColumnRef[]>();

/** Call it only once the plan is bound, since until then a node may gain aggregates. */
export function columnsOf(rel: Rel): readonly ColumnRef[] {
  if (knownColumns.has(rel)) return knownColumns.get(rel)!;
  const hidesInputs = rel.kind === 'aggregate' || rel.kind === 'union' || rel.kind === 'match';
  const shown = hidesInputs ? [] : rel.kind === 'join' && !hasPairs(rel) ? [rel.left] : inputsOf(rel);
  const columns = ([] as ColumnRef[]).concat(...shown.map(columnsOf), ownColumnsOf(rel));
  knownColumns.set(rel, columns);
  return columns;
}

/** What the node evaluates, leaving out the definitions of the columns that are not used. */
export function expressionsOf(rel: Rel, isUsed: (column: ColumnRef) => boolean = () => true): readonly Expr[] {
  const valuesOf = (items: readonly { value: Expr }[]): Expr[] => items.map(({ value }) => value);
  const used = (definitions: readonly Definition[]): Expr[] =>
    valuesOf(definitions.filter(({ column }) => isUsed(column)));
  switch (rel.kind) {
    case 'scan':
      return [];
    case 'upsert':
      return [...rel.key, rel.isDeletion];
    case 'filter':
      return rel.conditions;
    case 'extend':
      return used([rel]);
    case 'unnest':
      return [rel.value];
    case 'window':
      return [rel.time, ...rel.partitionBy];
    case 'aggregate':
      return [...valuesOf(rel.keys), ...used(rel.calls)];
    case 'over':
      return [rel.time, ...rel.partitionBy, ...used(rel.calls)];
    case 'rank':
      return [...rel.partitionBy, ...valuesOf(rel.orderBy)];
    case 'join':
      return rel.asOf === undefined ? rel.on : [...rel.on, rel.asOf];
    case 'union':
      return rel.inputs.flatMap(({ values }) => values.filter((_, i) => isUsed(rel.columns[i]!)));
    case 'match': {
      const parts = [...rel.measures, ...rel.pattern.flatMap(({ condition }) => condition ?? [])];
      const navigated = parts.flatMap(({ navigations }) => navigations.map(({ call }) => call));
      return [...rel.partitionBy, ...valuesOf([...rel.orderBy, ...parts, ...navigated])];
    }
  }
}

export function filtered(input: Rel, conditions: readonly Expr[], at: Place = input.at): Rel {
  return conditions.length === 0 ? input : { kind: 'filter', at, input, conditions };
}

/** Splits off the stateless nodes at the top. They are listed from the bottom up, in the order in which they run. */
export function peel(rel: Rel): { readonly chain: readonly Stateless[]; readonly base: Exclude<Rel, Stateless> } {
  const chain: Stateless[] = [];
  let base = rel;
  for (; base.kind === 'filter' || base.kind === 'extend' || base.kind === 'unnest'; base = base.input)
    chain.push(base);
  return { chain: chain.reverse(), base };
}

/** Puts stateless nodes on another base. */
export function stacked(chain: readonly Stateless[], base: Rel): Rel {
  return chain.reduce<Rel>((input, node) => ({ ...node, input }), base);
}
