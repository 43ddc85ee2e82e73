import type { OperatorStep } from '../../plan/logical.js';
import type { SortOrder } from '../../state/collections/sorted-node.js';

/** An insertion has only `after`, and a deletion only `before`. */
export interface Update {
  readonly before: unknown;
  readonly after: unknown;
}

/** Keeps each key's rows in order, and emits an `Update` for each change of those from place `from` up to `to`. */
export interface RankStep extends OperatorStep, SortOrder {
  /** Only equal rows may tie. */
  readonly compare: (a: unknown, b: unknown) => number;
  /** Says in words what the rows hold and how they are ordered. State is restored only if it is the same. */
  readonly terms: string;
  readonly from: number;
  readonly to: number;
  /** If true, its records are `Update`s, and every row is kept, since any may move up. Otherwise they are new rows. */
  readonly takesUpdates: boolean;
  /** If set, results have their number from 1, which this adds to a copy of the row. */
  readonly numbered: ((row: unknown, number: number) => unknown) | undefined;
}
