/** Brings stored aggregates to the step's present ones. They are matched by name, and a fold may need its `migrate`. */

import { synchronous } from '../../base/callback.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { NamedAggregate } from '../../plan/stored/schema.js';
import type { Upgrade } from '../../state/cache/restoration.js';
import type { StateTable } from '../../state/cache/state-table.js';
import type { Accumulator, Aggregation } from './aggregation.js';
import type { Extras } from './extras.js';
import { numericColumnsOf } from './numeric-columns.js';

export class AggregateChange {
  readonly storedWidth: number;
  /** For each present aggregate, the number that it had, or -1 if it is new. */
  readonly storedNumbers: readonly number[];
  private readonly storedPlaces: number[] = [];
  /** For each stored aggregate, the place of its accumulator. The last item is that of the extras. */
  private readonly storedFolds: number[] = [0];
  private readonly upgrades: readonly (Upgrade | undefined)[];
  private readonly added: readonly string[];

  private constructor(
    private readonly aggregation: Aggregation,
    stored: readonly NamedAggregate[],
    context: OperatorContext,
    keepsMembers: boolean,
  ) {
    let width = 0;
    for (const [, kind] of stored) {
      const columns = numericColumnsOf(kind, keepsMembers);
      this.storedPlaces.push(width);
      this.storedFolds.push(this.storedFolds.at(-1)! + Number(columns === undefined));
      width += columns?.empty.length ?? 0;
    }
    this.storedWidth = width;
    this.storedNumbers = aggregation.named.map(([name]) => stored.findIndex(([storedName]) => storedName === name));
    this.upgrades = aggregation.folds.map(({ name }) => context.upgradeOf(name));
    this.added = aggregation.named.flatMap(([name], i) => (this.storedNumbers[i]! < 0 ? [name] : []));
  }

  /** Returns undefined if the stored aggregates need no change. With `keepsMembers`, a stored `distinct` is a column. */
  static of(aggregation: Aggregation, context: OperatorContext, keepsMembers: boolean): AggregateChange | undefined {
    const stored = context.stored?.aggregates;
    if (stored === undefined) return undefined;
    const change = new AggregateChange(aggregation, stored, context, keepsMembers);
    const isSame =
      stored.length === aggregation.named.length && change.storedNumbers.every((number, i) => number === i);
    return isSame && !change.upgrades.some(Boolean) ? undefined : change;
  }

  get width(): number {
    return this.aggregation.width;
  }

  /** Whether each stored row must note that it lacks the earlier records of some aggregate. */
  get addsAny(): boolean {
    return this.added.length > 0;
  }

  /** Sets the columns at `at` from the stored ones. */
  convertColumns(stored: (column: number) => unknown, numbers: Float64Array | unknown[], at: number): void {
    const { places, width } = this.aggregation;
    this.aggregation.clear(numbers, at);
    for (const [i, number] of this.storedNumbers.entries()) {
      for (let place = places[i]!; number >= 0 && place < (places[i + 1] ?? width); place++)
        numbers[at + place] = stored(this.storedPlaces[number]! + place - places[i]!);
    }
  }

  /** Returns the present form of a row's object, which is empty if the row needs none. */
  convertObject(stored: readonly unknown[] = []): unknown[] {
    const { storedNumbers, storedFolds, aggregation } = this;
    const folded = aggregation.folds.map(({ number, spec }, i) => {
      if (storedNumbers[number]! < 0 || stored.length === 0) return synchronous(spec.init());
      const accumulator = stored[storedFolds[storedNumbers[number]!]!];
      return this.upgrades[i] ? this.upgrades[i](accumulator) : accumulator;
    });
    const old = stored[storedFolds.at(-1)!] as Extras | undefined;
    const exacts = storedNumbers.map((number) => old?.exacts?.[number] ?? null);
    const partial = aggregation.named.flatMap(([name]) =>
      this.added.includes(name) || old?.partial?.includes(name) ? [name] : [],
    );
    const extras: Extras = {
      exacts: exacts.some((exact) => exact !== null) ? exacts : null,
      partial: partial.length > 0 ? partial : null,
    };
    return (extras.exacts ?? extras.partial) ? [...folded, extras] : folded;
  }

  convertAccumulator(stored: Accumulator): Accumulator {
    const accumulator: Accumulator = [];
    this.convertColumns((column) => stored[column], accumulator, 0);
    return accumulator.concat(this.convertObject(stored.slice(this.storedWidth)));
  }

  /** Converts a row that has the aggregates' columns, and then `others` more, which it keeps. */
  convertRow(table: StateTable, row: number, stored: (column: number) => number, others: number): void {
    const { width } = this.aggregation;
    this.convertColumns(stored, table.rows.numbers, table.rows.columnsOf(row));
    for (let i = 0; i < others; i++) table.setColumn(row, width + i, stored(this.storedWidth + i));
    const folded = this.convertObject(table.objectOf(row) as unknown[] | undefined);
    if (folded.length > 0) table.setObject(row, folded);
    else table.clearObject(row);
  }
}
