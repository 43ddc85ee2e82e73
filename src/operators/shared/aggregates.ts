/** Describes aggregates as they appear in a plan. `aggregation.ts` compiles them. */

import type { Accessor, VersionSpec } from '../../plan/logical.js';
import type { FieldRead } from '../../plan/stored/schema.js';
import type { ObjectKind } from '../../state/cache/object-format.js';

/** What a distinct count takes from each record. */
export interface MemberSpec {
  /** Names the aggregator and its options in stored schemas. */
  readonly label: string;
  readonly of: Accessor;
  /** Whether this is `distinct`, whose members some steps keep as separate entries instead of in the fold's set. */
  readonly isExact: boolean;
  accepts(member: unknown): boolean;
  /** Ends the sentence "The aggregate needs ...". */
  readonly wanted: string;
}

export interface FoldSpec extends VersionSpec {
  readonly kind: 'fold';
  /** If set, `add` is given the member and not the record, and their order does not matter. */
  readonly member?: MemberSpec;
  /** This is set only for `top`. */
  readonly ranking?: { readonly size: number; readonly by: Accessor };
  init(): unknown;
  add(accumulator: unknown, record: unknown): unknown;
  merge(a: unknown, b: unknown): unknown;
  retract?(accumulator: unknown, record: unknown): unknown;
  result(accumulator: unknown): unknown;
}

export type AggregatorSpec =
  { readonly kind: 'count' } | { readonly kind: 'sum' | 'min' | 'max' | 'mean'; readonly of: Accessor } | FoldSpec;

export type AggregateSpecs = Readonly<Record<string, AggregatorSpec>>;

/** An aggregate's name, and its kind as a schema has it. */
export type NamedAggregate = readonly [name: string, kind: string];

export function memberOf(column: AggregatorSpec): MemberSpec | undefined {
  return column.kind === 'fold' ? column.member : undefined;
}

/** Returns the accessor of the aggregate's input, or undefined if it takes no input or the whole record. */
export function accessorOf(column: AggregatorSpec): Accessor | undefined {
  return 'of' in column ? column.of : memberOf(column)?.of;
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
    const ranking = spec.kind === 'fold' ? spec.ranking : undefined;
    return { name, field: fieldOf(ranking?.by ?? accessorOf(spec)), size: ranking?.size };
  });
}

export function fieldOf(accessor: unknown): string | undefined {
  return typeof accessor === 'string' ? accessor : undefined;
}

export function foldVersions(columns: AggregateSpecs): Map<string, VersionSpec> {
  return new Map(Object.entries(columns).filter((entry): entry is [string, FoldSpec] => entry[1].kind === 'fold'));
}

/** Sets of members and rankings outgrow a row after a few records. */
export function accumulatorKindOf(specs: AggregateSpecs): ObjectKind {
  return Object.values(specs).some((spec) => spec.kind === 'fold' && isBuiltInFold(spec))
    ? 'collections'
    : 'accumulators';
}

/** Millrace's own folds change nothing that they are given, apart from their accumulator. */
export function isBuiltInFold({ member, ranking }: FoldSpec): boolean {
  return member !== undefined || ranking !== undefined;
}
