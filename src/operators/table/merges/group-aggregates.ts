import { synchronous } from '../../../base/callback.js';
import { MillraceError, show } from '../../../base/errors.js';
import { compareNumerics, type Exact, exactSum } from '../../../data/decimal.js';
import { compareValues } from '../../../data/order.js';
import { copyValue } from '../../../data/rows/copy.js';
import type { Key } from '../../../data/stored/key.js';
import type { OperatorContext } from '../../../plan/operator.js';
import type { Peeked } from '../../../state/cache/peeked.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import { ExactSums } from '../../../state/collections/exact-sums.js';
import { KeyedHeap } from '../../../state/collections/keyed-heap.js';
import { MemberCounts } from '../../../state/collections/members.js';
import { SortedSets } from '../../../state/collections/sorted-sets.js';
import {
  type AggregateSpecs,
  type AggregatorSpec,
  isExactDistinct,
  isUsersFold,
  ranksByTime,
} from '../../shared/aggregates.js';
import { checkWholeSum, needsObject } from '../../shared/aggregation.js';
import { type Exacts, type Extras, exactsOf, extrasAt } from '../../shared/extras.js';
import { exactVarianceFold } from '../../shared/folds/exact-variance.js';
import type { Rebuildable } from '../merge.js';
import type { Regrouping, TableStep } from '../step.js';
import { Aggregates, type AuxiliaryState } from './aggregates.js';
import { SortedChange } from './sorted-change.js';

type Sign = 1 | -1;

/** A group's `sum`, or the sum in its `mean`. */
interface Sum {
  readonly residues: ExactSums;
  /** For a `sum`: how many of the group's rows it has skipped. */
  readonly skipped: MemberCounts | undefined;
  /** These describe the current change: the sum before it, and the terms that it retracted and added. */
  before: number;
  left: number;
  entered: number;
}

/** All the values of a `min` or `max`. The heap has the numbers, which are negated for a `max`. */
interface Extreme {
  readonly sign: number;
  readonly numbers: KeyedHeap;
  readonly exacts: SortedSets;
}

/**
 * Keeps the aggregates of another table's rows, and retracts each row when it changes or is deleted.
 *
 * When the groups are rebuilt, each keeps its old row, flagged as stale by a negated record count, until the first of
 * the table's rows reaches it. So its next change starts from the row that downstream steps last saw.
 */
export class GroupAggregates extends Aggregates<MemberCounts> implements Rebuildable {
  readonly lastChange: SortedChange | undefined;
  private readonly extremes: AuxiliaryState<Extreme>[];
  private readonly sums: AuxiliaryState<Sum>[];
  /** By the aggregate's number: all the inputs of a fold that cannot retract one. */
  private readonly sorted: (SortedSets | undefined)[] = [];
  private readonly liftsEntering: (row: unknown) => boolean | undefined;

  constructor(step: TableStep, context: OperatorContext) {
    super(step, context, (name) => new MemberCounts(context.state, name));
    const { state } = context;
    this.liftsEntering = context.throws.attempted((row) => this.lifts(row));
    this.extremes = this.auxiliary(
      ({ kind }) => kind === 'min' || kind === 'max',
      (name, { kind }) => {
        const sign = kind === 'min' ? 1 : -1;
        const rankOf = (value: unknown): number => sign * Number(value);
        const compare = (a: unknown, b: unknown): number =>
          sign * compareNumerics(a as Exact, b as Exact) || compareValues(a, b);
        return { sign, numbers: new KeyedHeap(state, name), exacts: new SortedSets(state, name, { rankOf, compare }) };
      },
    );
    this.sums = this.auxiliary(
      ({ kind }) => kind === 'sum' || kind === 'mean',
      (name, { kind }) => {
        const skipped = kind === 'sum' ? new MemberCounts(state, `the skipped of ${name}`) : undefined;
        return { residues: new ExactSums(state, name), skipped, before: 0, left: 0, entered: 0 };
      },
    );
    for (const { number, spec } of this.aggregation.folds) {
      if (spec.sorted !== undefined) this.sorted[number] = new SortedSets(state, `aggregate ${number}`, spec.sorted);
    }
    this.lastChange = SortedChange.of(this.aggregation);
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
    const { aggregation } = this;
    const { '#before': before, '#after': after } = record as Regrouping;
    const wasStale = table.column(entry, aggregation.width) < 0;
    this.lastChange?.begin(this.isNeeded(table, entry) ? this.objectOf(table, entry) : undefined, wasStale);
    if (wasStale) this.reset(table, entry, key, false);
    for (const { place, state: sum } of this.sums) {
      sum.before = table.column(entry, place);
      sum.left = sum.entered = 0;
    }
    const leaves = before !== undefined && this.isNeeded(table, entry) && this.wasAdded(before);
    if (leaves) this.retract(table, entry, key, before);
    const enters = after !== undefined && this.liftsEntering(after) === true;
    if (enters) {
      this.move(table, entry, key, after, 1);
      this.addColumns(table, entry, key);
    }
    if (this.isNeeded(table, entry)) this.settle(table, entry, key);
    return leaves || enters || wasStale;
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
    const { lifted, inputs, taken, width } = this.aggregation;
    this.move(table, entry, key, row, -1);
    for (const { number, place, state } of this.distincts)
      if (taken[number] === 1) lifted[place] = Number(state.remove(key, inputs[number]));
    const rows = table.column(entry, width) - 1;
    if (rows === 0) {
      for (const { state } of this.sums) state.residues.clear(key);
      this.reset(table, entry, key, false);
      this.lastChange?.note();
      return;
    }
    table.setColumn(entry, width, rows);
    for (let i = 0; i < width; i++) table.setColumn(entry, i, table.column(entry, i) - lifted[i]!);
  }

  /** Adds the row that was lifted last to all but the counts, or takes it out of them. */
  private move(table: StateTable, entry: number, key: Key, row: unknown, sign: Sign): void {
    const { lifted, taken, last } = this.aggregation;
    for (const { place, state } of this.extremes) {
      if (!Number.isNaN(lifted[place])) state.numbers[sign > 0 ? 'add' : 'remove'](key, state.sign * lifted[place]!);
    }
    for (const { number, place, state: sum } of this.sums) {
      const term = lifted[place]!;
      // The term is applied here, and must not be applied again with the columns.
      lifted[place] = 0;
      sum[sign > 0 ? 'entered' : 'left'] = term;
      if (taken[number] === 0) sum.skipped?.[sign > 0 ? 'add' : 'remove'](key, true);
      else if (term !== 0) table.setColumn(entry, place, sum.residues.add(key, table.column(entry, place), term, sign));
    }
    if (!needsObject(this.aggregation)) return;
    const folded = this.objectOf(table, entry);
    const isChanged = this.moveInFolds(folded, key, row, sign);
    if (last.exacts !== undefined) this.moveExacts(folded, key, last.exacts, sign);
    if (isChanged || last.exacts !== undefined || !table.hasObject(entry)) table.setObject(entry, folded);
  }

  /** Reports whether any accumulator may have changed. */
  private moveInFolds(folded: unknown[], key: Key, row: unknown, sign: Sign): boolean {
    const { folds, inputs, taken } = this.aggregation;
    let isChanged = false;
    for (let i = 0; i < folds.length; i++) {
      const { spec, number, isBuiltIn } = folds[i]!;
      const sets = this.sorted[number];
      if (taken[number] === 0) continue;
      if (sets === undefined) {
        folded[i] = synchronous(
          spec[sign > 0 ? 'add' : 'retract']!(folded[i], isBuiltIn ? inputs[number] : copyValue(row)),
        );
        isChanged = true;
      } else if (sets[sign > 0 ? 'add' : 'remove'](key, inputs[number]) < spec.sorted!.reach) {
        folded[i] = spec.sorted!.result((from, to) => sets.slice(key, from, to), sets.size(key));
        this.lastChange?.note();
        isChanged = true;
      }
    }
    return isChanged;
  }

  private moveExacts(folded: unknown[], key: Key, moved: Exacts, sign: Sign): void {
    const { named, folds } = this.aggregation;
    const exacts = exactsOf(extrasAt(folded, folds.length), named);
    for (const { number } of this.sums) {
      if (moved[number] !== null) exacts[number] = exactSum(exacts[number] ?? 0n, moved[number]!, sign);
    }
    for (const { number, state } of this.extremes) {
      if (moved[number] === null) continue;
      state.exacts[sign > 0 ? 'add' : 'remove'](key, moved[number]);
      exacts[number] = (state.exacts.slice(key, 0, 1)[0] as Exact | undefined) ?? null;
    }
  }

  /** Sets the columns that follow from the state beside the row. */
  private settle(table: StateTable, entry: number, key: Key): void {
    const { named, width, folds } = this.aggregation;
    for (const { place, state } of this.extremes) table.setColumn(entry, place, state.sign * state.numbers.lowest(key));
    for (const { number, place, state } of this.sums) {
      const { skipped, before, left, entered } = state;
      const sum = table.column(entry, place);
      if (skipped === undefined) continue;
      if (Math.abs(sum) > Number.MAX_SAFE_INTEGER) checkWholeSum(named[number]![0], sum, before, left, entered);
      if (sum !== 0 || skipped.count(key, true) < table.column(entry, width)) continue;
      table.setColumn(entry, place, -0);
      const folded = table.objectOf(entry) as unknown[] | undefined;
      const exacts = (folded?.[folds.length] as Extras | undefined)?.exacts;
      if (!exacts) continue;
      exacts[number] = null;
      table.setObject(entry, folded);
    }
  }
}

/** Returns the aggregates in the forms that can take a row back. */
export function retractable(columns: AggregateSpecs): AggregateSpecs {
  const inGroup = (name: string, spec: AggregatorSpec): AggregatorSpec => {
    if (spec.kind === 'variance' || spec.kind === 'stddev') return exactVarianceFold(spec);
    if (spec.kind !== 'fold' || spec.retract !== undefined || isExactDistinct(spec)) return spec;
    if (ranksByTime(spec)) {
      throw new MillraceError(
        `The aggregate ${show(name)} goes by event time, which a table's rows lack. Name their own time: { by: 'at' }.`,
      );
    }
    const { sorted } = spec;
    if (sorted !== undefined) return { ...spec, init: () => sorted.result(() => [], 0), result: (result) => result };
    throw new MillraceError(
      `The aggregate ${show(name)} cannot take a row back when that changes or goes. ` +
        (isUsersFold(spec) ? 'Give the fold a `retract`.' : 'Use distinct.'),
    );
  };
  return Object.fromEntries(Object.entries(columns).map(([name, spec]) => [name, inGroup(name, spec)]));
}
