/** A table: one row for each key. */

import type { KeptTable, TableLink } from '../../contracts/internal/external-table.js';
import type { Accessor, ClockName, OperatorStep, Order, TtlSpec, VersionSpec } from '../../plan/logical.js';
import { type AggregateSpecs, aggregatesText, type NamedAggregate } from '../shared/aggregates.js';
import { orderText } from '../shared/words.js';

/** How a table's row follows from the records of its key. */
export type MergeSpec =
  | {
      readonly kind: 'latest';
      readonly sequence: Accessor | undefined;
      readonly deleteIf: ((record: unknown) => unknown) | undefined;
    }
  | { readonly kind: 'patch' }
  | { readonly kind: 'aggregate'; readonly columns: AggregateSpecs }
  /** The only input of a `groupBy` is a table, whose changes reach it as `Regrouping`s. */
  | { readonly kind: 'groupBy'; readonly columns: AggregateSpecs };

/** Holds the row that leaves a group and the row that enters it. The record also has the group's key fields. */
export interface Regrouping {
  readonly '#before': unknown;
  readonly '#after': unknown;
  readonly '#isStored': boolean;
}

/** A table step emits a `TableChange` for each change. */
export interface TableStep extends OperatorStep, VersionSpec {
  readonly spreadBy: number;
  readonly merge: MergeSpec;
  readonly ttl: TtlSpec | undefined;
  readonly order: Order;
  readonly keptIn?: TableLink | undefined;
}

/** One change of a row. The record also has the row's key fields. */
export interface TableChange {
  readonly at: number;
  readonly before: unknown;
  readonly after: unknown;
  /** This is set if the record is no change, but a stored row that is replayed to build a broadcast copy or a group. */
  readonly '#isStored'?: true;
  /** The history of a replayed row, if a broadcast copy is read as of a time. The row itself may have been deleted. */
  readonly '#past'?: RowPast | undefined;
}

export interface RowPast {
  /** The changes that some reader may not have passed, oldest first, each with the row before it. */
  readonly changes: readonly (readonly [at: number, before: unknown])[];
  /** When the row expires in event time, or Infinity. */
  readonly expiresAt: number;
}

/** The name under which checkpoints store the version of a table's rows. */
export const ROWS = 'rows';

export interface TableSettings {
  readonly merge: MergeSpec['kind'] | 'latest by sequence';
  readonly order: Order;
  readonly aggregates?: readonly NamedAggregate[] | undefined;
  /** This is set for a `groupBy`. It names the grouped table, and the fields that are read to retract a row. */
  readonly grouped?: { readonly table: string; readonly fields: readonly string[] } | undefined;
}

export interface TableLayout {
  readonly ttl: ClockName | undefined;
  readonly keepsHistory: boolean;
}

export function describeTable({ merge, order, aggregates, grouped }: TableSettings): string {
  return `${grouped ? `groups of ${grouped.table}` : 'table'}: ${aggregates ? aggregatesText(aggregates) : merge}${orderText(order)}`;
}

export function columnsOf({ merge }: TableStep): AggregateSpecs {
  return 'columns' in merge ? merge.columns : {};
}

export function groupedTableOf({ merge, inputs }: TableStep): TableStep | undefined {
  return merge.kind === 'groupBy' ? (inputs[0]!.from as TableStep) : undefined;
}

export function keptTableOf({ id, key, merge, ttl, keptIn }: TableStep): KeptTable | undefined {
  const aggregates = 'columns' in merge ? Object.keys(merge.columns) : undefined;
  return keptIn && { id, key, link: keptIn, aggregates, isSparse: merge.kind === 'patch', hasTtl: ttl !== undefined };
}
