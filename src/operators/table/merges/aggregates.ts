/** The merges that keep aggregates as the row. */

import { isExact, type Numeric } from '../../../data/decimal.js';
import type { Key, Scalar } from '../../../data/stored/key.js';
import type { OperatorContext } from '../../../plan/operator.js';
import type { Peeked } from '../../../state/cache/peeked.js';
import { TO_DISCARD } from '../../../state/cache/restoration.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import { type MemberCounts, MemberSets } from '../../../state/collections/members.js';
import { AggregateChange } from '../../shared/aggregate-change.js';
import { type AggregatorSpec, isExactDistinct } from '../../shared/aggregates.js';
import {
  type Aggregation,
  addToFolds,
  compileAggregation,
  initFolds,
  NO_WINDOW,
  needsObject,
} from '../../shared/aggregation.js';
import { exactsOf, extrasAt } from '../../shared/extras.js';
import { addGathered, liftPartial } from '../../window/aligned/partial-rows.js';
import { PartialAggregate } from '../combining.js';
import type { Merge } from '../merge.js';
import { columnsOf, type TableStep } from '../step.js';

/** An aggregate with state outside the row. `number` is its index in the step, and `place` is its column. */
export interface AuxiliaryState<State> {
  readonly number: number;
  readonly place: number;
  readonly state: State;
}

/** The slots of one aggregate's own state end with its number. */
const NUMBERED_SLOT = /^(.* of aggregate )(\d+)$/s;

/** An entry has the aggregates' columns, and then the number of records in it, where a partial counts as one. */
export abstract class Aggregates<Members extends MemberSets | MemberCounts> implements Merge {
  readonly width: number;
  readonly change: AggregateChange | undefined;
  protected readonly aggregation: Aggregation;
  protected readonly distincts: AuxiliaryState<Members>[];

  constructor(
    protected readonly step: TableStep,
    protected readonly context: OperatorContext,
    members: (name: string) => Members,
  ) {
    const { cursor, state } = context;
    this.aggregation = compileAggregation(step.key, columnsOf(step), {
      isWindowless: true,
      keepsMembers: true,
      cursor,
      warn: context.warn,
    });
    this.width = this.aggregation.width + 1;
    this.change = AggregateChange.of(this.aggregation, context, true);
    if (this.change !== undefined) renumber(state.slotNames, this.change.storedNumbers);
    this.distincts = this.auxiliary(isExactDistinct, members);
  }

  abstract accepts(record: unknown): boolean;
  abstract apply(table: StateTable, entry: number, key: Key, record: unknown): boolean;

  reset(table: StateTable, entry: number, _key: Key, _isNew: boolean): void {
    this.aggregation.clear(table.rows.numbers, table.rows.columnsOf(entry));
    table.setColumn(entry, this.aggregation.width, 0);
    table.clearObject(entry);
  }

  /** A kept table has only aggregates whose one column is their result. A null leaves one empty. */
  load(table: StateTable, entry: number, _key: Key, row: unknown): void {
    const { places, width, named } = this.aggregation;
    const folded: unknown[] = [];
    for (const [number, [name, { kind }]] of named.entries()) {
      const value = (row as Record<string, Numeric | null>)[name]!;
      if (isExact(value) && kind !== 'count') exactsOf(extrasAt(folded, 0), named)[number] = value;
      else if (value !== null) table.setColumn(entry, places[number]!, Number(value));
    }
    const { _partial: partial } = row as { _partial?: string[] };
    if (Array.isArray(partial)) extrasAt(folded, 0).partial = partial;
    if (folded.length > 0) table.setObject(entry, folded);
    table.setColumn(entry, width, 1);
  }

  rowOf(entry: Peeked, key: readonly Scalar[]): unknown {
    const { aggregation } = this;
    if (entry.column(aggregation.width) === 0) return undefined;
    return aggregation.result(key, NO_WINDOW, entry.numbers, entry.at, entry.object);
  }

  isNeeded(table: StateTable, entry: number): boolean {
    return table.column(entry, this.aggregation.width) !== 0;
  }

  /** Declares a state for each aggregate that `needs` one. */
  protected auxiliary<State>(
    needs: (spec: AggregatorSpec) => boolean,
    declare: (name: string, spec: AggregatorSpec) => State,
  ): AuxiliaryState<State>[] {
    const { named, places } = this.aggregation;
    return named.flatMap(([, spec], number) =>
      needs(spec) ? [{ number, place: places[number]!, state: declare(`aggregate ${number}`, spec) }] : [],
    );
  }

  protected lifts(record: unknown): boolean {
    const message = this.aggregation.lift(record);
    if (message !== undefined) this.context.reject({ step: this.step.id, reason: 'decode', message, record });
    return message === undefined;
  }

  /** Adds the columns of the record that was lifted last. */
  protected addColumns(table: StateTable, entry: number, key: Key): void {
    const { aggregation, distincts } = this;
    for (let i = 0; i < distincts.length; i++) {
      const { number, place, state } = distincts[i]!;
      if (aggregation.taken[number] === 1)
        aggregation.lifted[place] = Number(state.add(key, aggregation.inputs[number]));
    }
    const at = table.rows.columnsOf(entry);
    aggregation.add(table.rows.numbers, at);
    table.rows.numbers[at + aggregation.width]!++;
  }

  protected objectOf(table: StateTable, entry: number): unknown[] {
    return (table.objectOf(entry) as unknown[] | undefined) ?? initFolds(this.aggregation);
  }
}

/** Keeps the aggregates of a stream's records. */
export class StreamAggregates extends Aggregates<MemberSets> {
  constructor(step: TableStep, context: OperatorContext) {
    super(step, context, (name) => new MemberSets(context.state, name));
  }

  accepts(record: unknown): boolean {
    if (!(record instanceof PartialAggregate)) return this.lifts(record);
    liftPartial(this.aggregation, record.runs, record.at);
    return true;
  }

  override reset(table: StateTable, entry: number, key: Key, isNew: boolean): void {
    super.reset(table, entry, key, isNew);
    if (!isNew) for (const { state } of this.distincts) state.clear(key);
  }

  apply(table: StateTable, entry: number, key: Key, record: unknown): boolean {
    this.addColumns(table, entry, key);
    if (!needsObject(this.aggregation)) return true;
    const folded = this.objectOf(table, entry);
    if (record instanceof PartialAggregate) addGathered(this.aggregation, folded, record.runs, record.at);
    else addToFolds(this.aggregation, folded, 0, record);
    table.setObject(entry, folded);
    return true;
  }
}

/** Gives the stored slots of single aggregates their present numbers, and discards those of aggregates that have gone. */
function renumber(slotNames: string[], storedNumbers: readonly number[]): void {
  for (const [slot, name] of slotNames.entries()) {
    const [, start, stored] = NUMBERED_SLOT.exec(name) ?? [];
    const number = storedNumbers.indexOf(Number(stored));
    if (start !== undefined) slotNames[slot] = number < 0 ? TO_DISCARD : start + number;
  }
}
