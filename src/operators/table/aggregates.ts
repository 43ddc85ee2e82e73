/** The merges that keep aggregates as the row, either of a stream's records or of another table's rows. */

import { synchronous } from '../../base/callback.js';
import { copyValue } from '../../data/rows/copy.js';
import { decodeKey, type Key, type Scalar } from '../../data/stored/key.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { Upgrade } from '../../state/cache/restoration.js';
import type { Peeked, StateTable } from '../../state/cache/state-table.js';
import { ExactSums } from '../../state/collections/exact-sums.js';
import { KeyedHeap } from '../../state/collections/keyed-heap.js';
import { MemberCounts, MemberSets } from '../../state/collections/members.js';
import { isExactDistinct } from '../shared/aggregates.js';
import {
  type Aggregation,
  addToFolds,
  checkWholeSum,
  compileAggregation,
  initFolds,
  NO_WINDOW,
} from '../shared/aggregation.js';
import { foldMigration } from '../shared/fold-versions.js';
import type { Merge } from './merge.js';
import { columnsOf, type Regrouping, type TableStep } from './step.js';

/** An aggregate with state outside the row. `number` is its index in the step, and `place` is its column. */
interface AuxiliaryState<State> {
  readonly number: number;
  readonly place: number;
  readonly state: State;
}

/** A group's `sum`, or the sum in its `mean`. */
interface Sum extends AuxiliaryState<ExactSums> {
  /** The name is set only for a `sum`, whose whole numbers must stay exact. */
  readonly name: string | undefined;
  /** These describe the current change: the sum before it, and the terms that it retracted and added. */
  before: number;
  left: number;
  entered: number;
}

/** An entry has the aggregates' columns, and then the number of records in it. Its object is the folds' accumulators. */
abstract class Aggregates<Members extends MemberSets | MemberCounts> implements Merge {
  readonly width: number;
  readonly upgrade: Upgrade | undefined;
  protected readonly aggregation: Aggregation;
  protected readonly distincts: AuxiliaryState<Members>[];
  private readonly keyFields: Scalar[] = [];

  constructor(
    protected readonly step: TableStep,
    protected readonly context: OperatorContext,
    members: (name: string) => Members,
  ) {
    const columns = columnsOf(step);
    const aggregation = compileAggregation(step.key, columns, { isWindowless: true, keepsMembers: true });
    this.aggregation = aggregation;
    this.width = aggregation.width + 1;
    const folds = aggregation.folds.map(({ name }) => name);
    this.upgrade = foldMigration(context, folds) as Upgrade | undefined;
    this.distincts = Object.values(columns).flatMap((spec, number) =>
      isExactDistinct(spec)
        ? [{ number, place: aggregation.places[number]!, state: members(`aggregate ${number}`) }]
        : [],
    );
  }

  abstract accepts(record: unknown): boolean;
  abstract apply(table: StateTable, entry: number, key: Key, record: unknown): boolean;

  reset(table: StateTable, entry: number, _key: Key, _isNew: boolean): void {
    this.aggregation.clear(table.rows.numbers, table.rows.columnsOf(entry));
    table.setColumn(entry, this.aggregation.width, 0);
    table.clearObject(entry);
  }

  /** A kept table has only aggregates whose one column is their result. A null leaves one empty. */
  load(table: StateTable, entry: number, row: unknown): void {
    const { places, width } = this.aggregation;
    for (const [number, name] of Object.keys(columnsOf(this.step)).entries()) {
      const value = (row as Record<string, number | null>)[name]!;
      if (value !== null) table.setColumn(entry, places[number]!, value);
    }
    table.setColumn(entry, width, 1);
  }

  rowOf(entry: Peeked, key: Key): unknown {
    const { aggregation } = this;
    if (entry.column(aggregation.width) === 0) return undefined;
    return aggregation.result(decodeKey(key, this.keyFields), NO_WINDOW, entry.numbers, entry.at, entry.object);
  }

  isNeeded(table: StateTable, entry: number): boolean {
    return table.column(entry, this.aggregation.width) !== 0;
  }

  protected lifts(record: unknown): boolean {
    const message = this.aggregation.lift(record);
    if (message !== undefined) this.context.reject({ step: this.step.id, reason: 'decode', message, record });
    return message === undefined;
  }

  /** Adds the record that was lifted last. */
  protected add(table: StateTable, entry: number, key: Key, record: unknown): void {
    const { aggregation, distincts } = this;
    for (let i = 0; i < distincts.length; i++) {
      const { number, place, state } = distincts[i]!;
      aggregation.lifted[place] = Number(state.add(key, aggregation.members[number]));
    }
    const at = table.rows.columnsOf(entry);
    aggregation.add(table.rows.numbers, at);
    table.rows.numbers[at + aggregation.width]!++;
    if (aggregation.folds.length === 0) return;
    const folded = (table.objectOf(entry) as unknown[] | undefined) ?? initFolds(aggregation);
    addToFolds(aggregation, folded, 0, record);
    table.setObject(entry, folded);
  }
}

export class StreamAggregates extends Aggregates<MemberSets> {
  constructor(step: TableStep, context: OperatorContext) {
    super(step, context, (name) => new MemberSets(context.state, name));
  }

  accepts(record: unknown): boolean {
    return this.lifts(record);
  }

  override reset(table: StateTable, entry: number, key: Key, isNew: boolean): void {
    super.reset(table, entry, key, isNew);
    if (!isNew) for (const { state } of this.distincts) state.clear(key);
  }

  apply(table: StateTable, entry: number, key: Key, record: unknown): boolean {
    this.add(table, entry, key, record);
    return true;
  }
}

/**
 * Retracts each row from its group's aggregates when the row changes or is deleted.
 *
 * When the groups are rebuilt, each keeps its old row, flagged as stale by a negated record count, until the first of
 * the table's rows reaches it. So its next change starts from the row that downstream steps last saw.
 */
export class GroupAggregates extends Aggregates<MemberCounts> {
  /** Each `min` and `max` keeps all of the group's values in a heap. The values of a `max` are negated. */
  private readonly extremes: (AuxiliaryState<KeyedHeap> & { readonly sign: number })[];
  private readonly sums: Sum[];
  private readonly liftsEntering: (row: unknown) => boolean | undefined;

  constructor(step: TableStep, context: OperatorContext) {
    super(step, context, (name) => new MemberCounts(context.state, name));
    this.liftsEntering = context.throws.attempted((row) => this.lifts(row));
    this.extremes = Object.values(columnsOf(step)).flatMap(({ kind }, number) => {
      if (kind !== 'min' && kind !== 'max') return [];
      const state = new KeyedHeap(context.state, `aggregate ${number}`);
      return [{ number, place: this.aggregation.places[number]!, state, sign: kind === 'min' ? 1 : -1 }];
    });
    this.sums = Object.entries(columnsOf(step)).flatMap(([name, { kind }], number) => {
      if (kind !== 'sum' && kind !== 'mean') return [];
      const state = new ExactSums(context.state, `aggregate ${number}`);
      const place = this.aggregation.places[number]!;
      return [{ number, place, state, name: kind === 'sum' ? name : undefined, before: 0, left: 0, entered: 0 }];
    });
  }

  accepts(): boolean {
    return true;
  }

  markStale(table: StateTable, entry: number): void {
    const { width } = this.aggregation;
    table.setColumn(entry, width, -Math.abs(table.column(entry, width)));
  }

  isStale(entry: Peeked): boolean {
    return entry.column(this.aggregation.width) < 0;
  }

  /** A row that was rejected on arrival is in no group, so it is not retracted. */
  apply(table: StateTable, entry: number, key: Key, record: unknown): boolean {
    const { aggregation, extremes, sums } = this;
    const { '#before': before, '#after': after } = record as Regrouping;
    const wasStale = table.column(entry, aggregation.width) < 0;
    if (wasStale) this.reset(table, entry, key, false);
    for (const sum of sums) {
      sum.before = table.column(entry, sum.place);
      sum.left = sum.entered = 0;
    }
    const leaves = before !== undefined && this.isNeeded(table, entry) && this.wasAdded(before);
    if (leaves) this.retract(table, entry, key, before);
    const enters = after !== undefined && this.liftsEntering(after) === true;
    if (enters) {
      for (const { place, state, sign } of extremes) state.add(key, sign * aggregation.lifted[place]!);
      for (const sum of sums) sum.entered = this.move(sum, table, entry, key, 1);
      this.add(table, entry, key, after);
    }
    for (const { place, state, sign } of extremes) table.setColumn(entry, place, sign * state.lowest(key));
    for (const { name, place, before, left, entered } of sums) {
      const sum = table.column(entry, place);
      if (name !== undefined && Math.abs(sum) > Number.MAX_SAFE_INTEGER)
        checkWholeSum(name, sum, before, left, entered);
    }
    return leaves || enters || wasStale;
  }

  /** Adds or retracts a lifted term in its exact sum, and zeroes it in `lifted` so that it is not applied twice. */
  private move({ place, state }: Sum, table: StateTable, entry: number, key: Key, sign: 1 | -1): number {
    const { lifted } = this.aggregation;
    const term = lifted[place]!;
    lifted[place] = 0;
    table.setColumn(entry, place, state.add(key, table.column(entry, place), term, sign));
    return term;
  }

  /** Lifts the row again to find out whether it was accepted on arrival. */
  private wasAdded(row: unknown): boolean {
    try {
      return this.aggregation.lift(row) === undefined;
    } catch (error) {
      if (!this.context.throws.rejectsThrows) throw error;
      return false;
    }
  }

  private retract(table: StateTable, entry: number, key: Key, row: unknown): void {
    const { lifted, members, folds, width } = this.aggregation;
    for (const { place, state, sign } of this.extremes) state.remove(key, sign * lifted[place]!);
    for (const { number, place, state } of this.distincts) lifted[place] = Number(state.remove(key, members[number]));
    for (const sum of this.sums) sum.left = this.move(sum, table, entry, key, -1);
    const rows = table.column(entry, width) - 1;
    if (rows === 0) {
      for (const { state } of this.sums) state.clear(key);
      this.reset(table, entry, key, false);
      return;
    }
    table.setColumn(entry, width, rows);
    for (let i = 0; i < width; i++) table.setColumn(entry, i, table.column(entry, i) - lifted[i]!);
    if (folds.length === 0) return;
    const folded = table.objectOf(entry) as unknown[];
    for (const [i, { spec }] of folds.entries()) folded[i] = synchronous(spec.retract!(folded[i], copyValue(row)));
    table.setObject(entry, folded);
  }
}
