/** A table: one row for each key. */

import type { KeptTable, TableLink } from '../../contracts/internal/external-table.js';
import type { AlignedSpec } from '../../contracts/windows.js';
import type { Accessor, ClockName, OperatorStep, Order, TtlSpec, VersionSpec } from '../../plan/logical.js';
import type { Schema } from '../../plan/stored/schema.js';
import { type AggregateSpecs, aggregatesText } from '../shared/aggregates.js';
import { orderText } from '../shared/words.js';
import { describeSides, type JoinSpec } from '../table-join/step.js';
import { boundsText, type StoredWindow } from '../window/schema.js';

/** How a table's row follows from the records of its key. */
export type MergeSpec =
  | {
      readonly kind: 'latest';
      readonly sequence: Accessor | undefined;
      readonly deleteIf: ((record: unknown) => unknown) | undefined;
    }
  | { readonly kind: 'patch' }
  | { readonly kind: 'aggregate'; readonly columns: AggregateSpecs }
  | GroupSpec
  | JoinSpec;

/** The only input of a `groupBy` is a table, whose changes reach it as `Regrouping`s. */
export interface GroupSpec {
  readonly kind: 'groupBy';
  readonly columns: AggregateSpecs;
  readonly keys: readonly (readonly [name: string, of: Accessor])[];
  /** If set, a row is in a group for each window that holds its time. The key then ends with `start` and `end`. */
  readonly window?: { readonly spec: AlignedSpec; readonly time: Accessor } | undefined;
  /** Set if the changes are not a table's, so that there are no stored rows to build the groups from again. */
  readonly isOfChanges?: boolean;
}

/** Holds the row that leaves a group and the row that enters it. The record also has the group's key fields. */
export interface Regrouping {
  '#before': unknown;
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
  /** Set if one change may stand for all of a key's records since the last checkpoint. */
  mergesChanges?: boolean;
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
  /** Set for a `groupBy` with a window. `time` is the field that holds a row's time, if no function gives it. */
  readonly window?: { readonly bounds: StoredWindow; readonly time: string | undefined } | undefined;
  readonly sides?: JoinSpec['sides'] | undefined;
  /** The aggregates of groups that cannot be built again. A new one would have to take back rows that it never had. */
  readonly fixed?: readonly string[];
}

export interface TableLayout {
  readonly ttl: ClockName | undefined;
  readonly keepsHistory: boolean;
}

export function describeTable({
  settings,
  aggregates,
  builtFrom,
}: Pick<Schema<TableSettings>, 'settings' | 'aggregates' | 'builtFrom'>): string {
  const { merge, order, window, sides } = settings;
  if (sides !== undefined) return `${describeSides(sides)} of ${builtFrom!.join(' and ')}`;
  const subject = builtFrom ? `groups of ${builtFrom[0]}${window ? ` in ${boundsText(window.bounds)}` : ''}` : 'table';
  return `${subject}: ${aggregates ? aggregatesText(aggregates) : merge}${orderText(order)}`;
}

export function columnsOf({ merge }: TableStep): AggregateSpecs {
  return 'columns' in merge ? merge.columns : {};
}

export function groupedTableOf({ merge, inputs }: TableStep): TableStep | undefined {
  return merge.kind === 'groupBy' && !merge.isOfChanges ? (inputs[0]!.from as TableStep) : undefined;
}

export function keptTableOf({ id, key, merge, ttl, keptIn }: TableStep): KeptTable | undefined {
  const aggregates = 'columns' in merge ? Object.keys(merge.columns) : undefined;
  return keptIn && { id, key, link: keptIn, aggregates, isSparse: merge.kind === 'patch', hasTtl: ttl !== undefined };
}
