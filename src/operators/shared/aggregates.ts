/** Describes aggregates as they appear in a plan. `aggregation.ts` compiles them. */

import type { Numeric } from '../../data/decimal.js';
import type { Accessor, VersionSpec } from '../../plan/logical.js';
import type { FieldRead, NamedAggregate } from '../../plan/stored/schema.js';
import type { SortOrder } from '../../state/collections/sorted-node.js';
import type { ObjectKind } from '../../state/rows/object-format.js';

/** What a built-in fold takes from each record. A record whose value is null or undefined is skipped. */
export interface MemberSpec {
  /** Names the aggregator and its options in stored schemas. */
  readonly label: string;
  /** Undefined if it takes the record itself. */
  readonly of: Accessor | undefined;
  /** If set, the fold is given a `Ranked`, whose rank is what this reads, or else the record's time. */
  readonly rank?: { readonly by: Accessor | undefined } | undefined;
  /** Whether this is `distinct`, whose members some steps keep as separate entries instead of in the fold's set. */
  readonly isExact: boolean;
  accepts(member: unknown): boolean;
  /** Ends the sentence "The aggregate needs ...". */
  readonly wanted: string;
}

export type Ranked = [rank: Numeric, value: unknown];

/** How a group works an aggregate out from all of its rows' inputs, which it keeps in order. */
export interface SortedSpec extends SortOrder {
  /** How many of the first inputs the result depends on. */
  readonly reach: number;
  /** Set for a percentile. */
  readonly fractions?: FieldRead['fractions'];
  /** `slice` gives the inputs from one place up to another. */
  result(slice: (from: number, to: number) => unknown[], size: number): unknown;
}

/** Says that a fold's result depends only on the few of its inputs that rank best. */
export interface Retention {
  readonly count: number;
  /** 1 if the lowest rank is best, and -1 if the highest is. */
  readonly sign: 1 | -1;
  /** Whether the later of two inputs of equal rank is better. Only a fold that retains one may say so. */
  readonly prefersLater: boolean;
}

interface Filtered {
  /** The aggregate skips the records for which this does not hold. */
  readonly where?: ((record: unknown) => unknown) | undefined;
}

export interface FoldSpec extends VersionSpec, Filtered {
  readonly kind: 'fold';
  /** If set, `add` is given the member and not the record, and their order does not matter. */
  readonly member?: MemberSpec;
  /** This is set only for `top`, whose `add` is given a `Ranked`. */
  readonly ranking?: { readonly size: number; readonly by: Accessor };
  /** Set if it can be in a group without `retract`. Its accumulator there is its result. */
  readonly sorted?: SortedSpec;
  readonly retains?: Retention;
  init(): unknown;
  add(accumulator: unknown, record: unknown): unknown;
  /** Adds the first `count` values, which it may overwrite. A fold has this if it takes numbers in any order. */
  addNumbers?(accumulator: unknown, values: Float64Array, count: number): unknown;
  merge(a: unknown, b: unknown): unknown;
  retract?(accumulator: unknown, record: unknown): unknown;
  result(accumulator: unknown): unknown;
}

/** A `tally` adds up the flags of a `distinct` that has been split off. */
export type NumericSpec = Filtered &
  (
    | { readonly kind: 'count' }
    | { readonly kind: 'sum' | 'min' | 'max' | 'mean' | 'tally'; readonly of: Accessor }
    | { readonly kind: 'variance' | 'stddev'; readonly of: Accessor; readonly isOfPopulation?: boolean }
  );

export type AggregatorSpec = NumericSpec | FoldSpec;

export type AggregateSpecs = Readonly<Record<string, AggregatorSpec>>;

export function memberOf(column: AggregatorSpec): MemberSpec | undefined {
  return column.kind === 'fold' ? column.member : undefined;
}

/** Returns the accessor of the aggregate's input, or undefined if it takes no input or the whole record. */
export function accessorOf(column: AggregatorSpec): Accessor | undefined {
  return 'of' in column ? column.of : memberOf(column)?.of;
}

/** Returns how the aggregate ranks its records, if it does. */
export function rankOf(column: AggregatorSpec): MemberSpec['rank'] {
  return column.kind === 'fold' ? (column.ranking ?? column.member?.rank) : undefined;
}

export function ranksByTime(column: AggregatorSpec): boolean {
  return rankOf(column) !== undefined && rankOf(column)!.by === undefined;
}

/** Everything by which the aggregate reads a record, apart from a user's fold itself. */
export function accessorsOf(column: AggregatorSpec): Accessor[] {
  return [accessorOf(column), rankOf(column)?.by, column.where].filter((each) => each !== undefined);
}

export function isExactDistinct(column: AggregatorSpec): boolean {
  return memberOf(column)?.isExact ?? false;
}

export function kindOfAggregate(spec: AggregatorSpec): string {
  return memberOf(spec)?.label ?? spec.kind;
}

export function namedAggregates(columns: AggregateSpecs): NamedAggregate[] {
  return Object.entries(columns).map(([name, column]) => [name, kindOfAggregate(column)]);
}

export function aggregatesText(aggregates: readonly NamedAggregate[]): string {
  return aggregates.map(([name, kind]) => (name === kind ? name : `${name} (${kind})`)).join(', ');
}

export function readsOf(columns: AggregateSpecs): FieldRead[] {
  return Object.entries(columns).map(([name, spec]) => {
    const size = spec.kind === 'fold' ? spec.ranking?.size : undefined;
    const by = accessorOf(spec) === undefined ? undefined : fieldOf(rankOf(spec)?.by);
    const fractions = spec.kind === 'fold' ? spec.sorted?.fractions : undefined;
    const field = fieldOf(accessorOf(spec) ?? rankOf(spec)?.by);
    return { name, field, size, ...(by !== undefined && { by }), ...(fractions !== undefined && { fractions }) };
  });
}

export function fieldOf(accessor: unknown): string | undefined {
  return typeof accessor === 'string' ? accessor : undefined;
}

export function foldVersions(columns: AggregateSpecs): Map<string, VersionSpec> {
  return new Map(Object.entries(columns).filter((entry): entry is [string, FoldSpec] => entry[1].kind === 'fold'));
}

/** The built-in folds outgrow a row after a few records, or cost more to encode than to update. */
export function accumulatorKindOf(specs: AggregateSpecs): ObjectKind {
  return Object.values(specs).some(isBuiltInFold) ? 'collections' : 'accumulators';
}

/** Millrace's own folds change nothing that they are given, apart from their accumulator. */
export function isBuiltInFold(spec: AggregatorSpec): boolean {
  return spec.kind === 'fold' && (spec.member !== undefined || spec.ranking !== undefined);
}

export function isUsersFold(spec: AggregatorSpec): boolean {
  return spec.kind === 'fold' && !isBuiltInFold(spec);
}

/** Whether all that the aggregates take from a record is numbers, which they can take in any order. */
export function takeOnlyNumbers(columns: AggregateSpecs): boolean {
  return Object.values(columns).every((column) => column.kind !== 'fold' || column.addNumbers !== undefined);
}
