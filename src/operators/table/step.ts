/** A table: one row for each key. */

import type { KeptTable, TableLink } from '../../contracts/internal/external-table.js';
import type { Accessor, ClockName, OperatorStep, Order, TtlSpec, VersionSpec } from '../../plan/logical.js';
import { aggregatesText, type Columns, type NamedAggregate } from '../shared/aggregates.js';
import { orderText } from '../shared/words.js';

/** How a table's row follows from the records of its key. */
export type MergeSpec =
  | {
      readonly kind: 'latest';
      readonly sequence: Accessor | undefined;
      readonly deleteIf: ((record: unknown) => unknown) | undefined;
    }
  | { readonly kind: 'patch' }
  | { readonly kind: 'aggregate'; readonly columns: Columns }
  /** Its one input is a table, whose changes reach it as `Regrouping`s. */
  | { readonly kind: 'groupBy'; readonly columns: Columns };

/** Beside the group's key fields: the row that leaves the group, and the one that enters it. */
export interface Regrouping {
  readonly '#before': unknown;
  readonly '#after': unknown;
  readonly '#isStored': boolean;
}

/** It emits a `TableChange` for each change. */
export interface TableStep extends OperatorStep, VersionSpec {
  readonly spreadBy: number;
  readonly merge: MergeSpec;
  readonly ttl: TtlSpec | undefined;
  readonly order: Order;
  readonly keptIn?: TableLink | undefined;
}

/** Beside the row's key fields. */
export interface TableChange {
  readonly at: number;
  readonly before: unknown;
  readonly after: unknown;
  /** It is no change, but a row that a broadcast copy or a group is built from. */
  readonly '#isStored'?: true;
  /** For such a row, if a copy is read as of a time. The row itself may then have gone. */
  readonly '#past'?: RowPast | undefined;
}

export interface RowPast {
  /** The changes that some reader may not have passed, oldest first, each with the row before it. */
  readonly changes: readonly (readonly [at: number, before: unknown])[];
  /** In event time. */
  readonly expiresAt: number;
}

/** The name under which checkpoints know the version of its rows. */
export const ROWS = 'rows';

export interface TableSettings {
  readonly merge: MergeSpec['kind'] | 'latest by sequence';
  readonly order: Order;
  readonly aggregates?: readonly NamedAggregate[] | undefined;
  /** For a `groupBy`: its table, and the fields by which it takes a row back. */
  readonly grouped?: { readonly table: string; readonly fields: readonly string[] } | undefined;
}

export interface TableLayout {
  readonly ttl: ClockName | undefined;
  readonly keepsHistory: boolean;
}

export function describeTable({ merge, order, aggregates, grouped }: TableSettings): string {
  return `${grouped ? `groups of ${grouped.table}` : 'table'}: ${aggregates ? aggregatesText(aggregates) : merge}${orderText(order)}`;
}

export function columnsOf({ merge }: TableStep): Columns {
  return 'columns' in merge ? merge.columns : {};
}

/** The table whose rows the step groups, if it does. */
export function groupedTableOf({ merge, inputs }: TableStep): TableStep | undefined {
  return merge.kind === 'groupBy' ? (inputs[0]!.from as TableStep) : undefined;
}

export function keptTableOf({ id, key, merge, ttl, keptIn }: TableStep): KeptTable | undefined {
  const aggregates = 'columns' in merge ? Object.keys(merge.columns) : undefined;
  return keptIn && { id, key, keptIn, aggregates, isSparse: merge.kind === 'patch', hasTtl: ttl !== undefined };
}
