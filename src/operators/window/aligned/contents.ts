/** What an aligned window keeps for each key: aggregates, a reduced record, or all its records. */

import { placed, show } from '../../../base/errors.js';
import { copyValue } from '../../../data/rows/copy.js';
import { copyLeadingFields, decodeKey, Key, type Scalar } from '../../../data/stored/key.js';
import type { OperatorContext } from '../../../plan/operator.js';
import type { PartitionState, StateSlot } from '../../../state/cache/partition-state.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import {
  ChunkedLists,
  declareLists,
  INTERNAL_TIMER,
  type ListSlots,
} from '../../../state/collections/chunked-lists.js';
import { ListCursor } from '../../../state/rows/list-cursor.js';
import { ObjectFormat } from '../../../state/rows/object-format.js';
import { entryKey, nextEntry, runsIn } from '../../../state/stored/runs.js';
import type { AggregateChange } from '../../shared/aggregate-change.js';
import { accumulatorKindOf } from '../../shared/aggregates.js';
import {
  type Accumulator,
  type Aggregation,
  addToFolds,
  compileAggregation,
  initFolds,
  mergeFolds,
  needsObject,
  type RowWindow,
} from '../../shared/aggregation.js';
import { aggregateChangeOf } from '../changed-aggregates.js';
import { columnsOf, type WindowStep } from '../step.js';
import { type CompiledFunction, compileFunction, finisherOf } from '../window-function.js';
import { PackedFolds } from './packed-folds.js';
import { addGathered, liftPartial } from './partial-rows.js';

const AVERAGED_LISTS = 256;

const partialHashes = new Int32Array(64);

export const ROWS_SLOT = '#rows of windows';
export const LISTS_SLOT = '#lists of windows';

/** Each window has a table in `slot`, with a row for each key. */
export interface Contents {
  readonly slot: StateSlot;
  /** A column for the operator, which is NaN in a new row. It is -1 if the rows have none. */
  readonly dueColumn: number;
  /** Returns what is wrong with the record, if it cannot be added. Call it before `add`. */
  check(record: unknown): string | undefined;
  /** Returns the key's row. `isShared` says that other windows get the same record. */
  add(table: StateTable, key: Key, record: unknown, side: number, isShared: boolean): number;
  /** Emits the row's results, and leaves it as it is. */
  emit(table: StateTable, row: number, window: RowWindow): void;
  drop(table: StateTable): void;
}

/** A row has the aggregates' columns, and its object is the accumulators of the folds. */
export class Aggregates implements Contents {
  readonly aggregation: Aggregation;
  readonly slot: StateSlot;
  readonly dueColumn: number;
  private readonly change: AggregateChange | undefined;
  private readonly packed: PackedFolds | undefined;
  private readonly finish: ReturnType<typeof finisherOf>;
  private readonly key = new Key();
  private readonly keyFields: Scalar[] = [];

  constructor(
    private readonly step: WindowStep,
    private readonly context: OperatorContext,
    slotName: string,
  ) {
    this.aggregation = compileAggregation(step.key, columnsOf(step), context);
    this.change = aggregateChangeOf(this.aggregation, context);
    this.packed = PackedFolds.of(this.aggregation);
    this.dueColumn = slotName === ROWS_SLOT ? this.aggregation.width : -1;
    this.slot = this.declare(slotName);
    this.finish = finisherOf(step, context);
  }

  /** Declares a slot with rows of this kind. */
  declare(name: string, role: 'entries' | 'index' = 'entries'): StateSlot {
    const width = Math.max(this.aggregation.width, this.dueColumn + 1);
    const slot = this.context.state.declare(
      name,
      width,
      role,
      new ObjectFormat(accumulatorKindOf(columnsOf(this.step)), this.packed),
    );
    const { change } = this;
    const others = width - this.aggregation.width;
    if (change !== undefined) {
      this.context.state.convert(slot.number, {
        width: change.storedWidth + others,
        adjust: (table, row, _key, stored) => change.convertRow(table, row, stored, others),
      });
    }
    return slot;
  }

  check(record: unknown): string | undefined {
    return this.aggregation.lift(record);
  }

  add(table: StateTable, key: Key, record: unknown): number {
    const row = this.addLifted(table, key);
    if (!needsObject(this.aggregation) || this.packed?.add(table, row)) return row;
    const folded = this.foldsOf(table, row);
    addToFolds(this.aggregation, folded, 0, record);
    table.setObject(row, folded);
    return row;
  }

  addLifted(table: StateTable, key: Key): number {
    let row = table.find(key);
    if (row < 0) {
      row = table.create(key);
      this.aggregation.clear(table.rows.numbers, table.rows.columnsOf(row));
      if (this.dueColumn >= 0) table.setColumn(row, this.dueColumn, Number.NaN);
    }
    this.aggregation.add(table.rows.numbers, table.rows.columnsOf(row));
    table.changed(row);
    return row;
  }

  /** Merges the row of another table, which has that key, into `target`, and returns its row there. */
  merge(from: StateTable, row: number, key: Key, target: StateTable): number {
    const { aggregation } = this;
    const { lifted } = aggregation;
    const at = from.rows.columnsOf(row);
    for (let i = 0; i < lifted.length; i++) lifted[i] = from.rows.numbers[at + i]!;
    const merged = this.addLifted(target, key);
    if (!from.hasObject(row)) return merged;
    const folded = this.foldsOf(target, merged);
    mergeFolds(aggregation, folded, 0, from.objectOf(row) as unknown[]);
    target.setObject(merged, folded);
    return merged;
  }

  /** Adds what a combiner has sent. `tableOf` is given the start of a pane. */
  addPartials(runs: Int32Array, tableOf: (start: number) => StateTable): void {
    const { key } = this;
    for (const { namespace, start, end } of runsIn(runs)) {
      const table = tableOf(namespace);
      for (let at = start; at < end; ) {
        let count = 0;
        for (let ahead = at; ahead < end && count < partialHashes.length; ahead = nextEntry(runs, ahead))
          partialHashes[count++] = entryKey(runs, ahead, key).hash;
        table.warm(partialHashes, count);
        for (; count > 0; count--, at = nextEntry(runs, at)) {
          liftPartial(this.aggregation, runs, at);
          const row = this.addLifted(table, entryKey(runs, at, key));
          if (this.aggregation.folds.length === 0) continue;
          const folded = this.foldsOf(table, row);
          addGathered(this.aggregation, folded, runs, at);
          table.setObject(row, folded);
        }
      }
    }
  }

  /** `goesOn` says that the row will change, even if the window is final. */
  emit(table: StateTable, row: number, window: RowWindow, goesOn: boolean = false): void {
    const { rows } = table;
    const key = decodeKey(rows.keyOf(row, this.key), this.keyFields);
    const folded = table.hasObject(row) ? table.objectOf(row) : undefined;
    this.context.cursor.hash = this.key.hash;
    try {
      const isCopy = folded === undefined || !table.isLive(row);
      const result = this.aggregation.result(key, window, rows.numbers, rows.columnsOf(row), folded, isCopy);
      this.finish(goesOn && !isCopy ? copyValue(result) : result, key, window);
    } catch (error) {
      throw placed(error, { key: show(Object.fromEntries(this.step.key.map((field, i) => [field, key[i]]))) });
    }
  }

  drop(table: StateTable): void {
    this.context.state.drop(table);
  }

  private foldsOf(table: StateTable, row: number): unknown[] {
    return table.hasObject(row) ? (table.objectOf(row) as unknown[]) : initFolds(this.aggregation);
  }
}

/** The part that `reduce` and `process` share: their functions find the key in the context. */
abstract class KeyedResults {
  protected readonly fn: CompiledFunction;
  private readonly key = new Key();

  constructor(
    step: WindowStep,
    protected readonly context: OperatorContext,
  ) {
    this.fn = compileFunction(step, context);
  }

  check(): undefined {
    return undefined;
  }

  emit(table: StateTable, row: number, window: RowWindow): void {
    const { keys, cursor } = this.context;
    cursor.hash = copyLeadingFields(table.rows.keyOf(row, this.key), keys.fields.length, keys.key).hash;
    try {
      this.emitFor(keys.key, table, row, window);
    } catch (error) {
      throw placed(error, { key: show(keys.current()) });
    }
  }

  protected abstract emitFor(key: Key, table: StateTable, row: number, window: RowWindow): void;
}

/** A row's object is the accumulator of `reduce`. */
export class Reductions extends KeyedResults implements Contents {
  readonly slot: StateSlot;
  readonly dueColumn = 0;

  constructor(step: WindowStep, context: OperatorContext) {
    super(step, context);
    this.slot = context.state.declare(ROWS_SLOT, 1, 'entries', new ObjectFormat('accumulators'));
  }

  add(table: StateTable, key: Key, record: unknown, _side: number, isShared: boolean): number {
    let row = table.find(key);
    const before = row < 0 ? undefined : (table.objectOf(row) as Accumulator);
    const after = this.fn.incremental!.add(before, isShared ? copyValue(record) : record);
    if (row < 0) {
      row = table.create(key);
      table.setColumn(row, this.dueColumn, Number.NaN);
    }
    table.setObject(row, after);
    table.changed(row);
    return row;
  }

  drop(table: StateTable): void {
    this.context.state.drop(table);
  }

  protected emitFor(_key: Key, table: StateTable, row: number, window: RowWindow): void {
    this.fn.incremental!.emit(table.objectOf(row) as Accumulator, window);
  }
}

/** A row is the head of a list of the key's records, which are stamped with their times. */
export class Records extends KeyedResults implements Contents {
  readonly slot: StateSlot;
  readonly dueColumn = INTERNAL_TIMER;
  private readonly slots: ListSlots;
  private readonly lists = new Map<StateTable, ChunkedLists>();
  private readonly isSided: boolean;
  private readonly cursor = new ListCursor();
  private usualBytes = 0;
  private latest: ChunkedLists | undefined = undefined;

  constructor(step: WindowStep, context: OperatorContext) {
    super(step, context);
    this.slots = declareLists(context.state, LISTS_SLOT);
    this.slot = this.slots.heads;
    this.isSided = step.fn.kind === 'coGroup';
  }

  /** A checkpoint in the middle of a firing can hold a window's older chunks without any of its heads. */
  restored(state: PartitionState): void {
    for (const start of this.slots.chunks.tables.keys()) state.table(this.slot, start);
  }

  add(table: StateTable, key: Key, record: unknown, side: number): number {
    return this.listsOf(table).push(key, this.context.cursor.time, this.fn.itemOf(record, side), this.isSided);
  }

  drop(table: StateTable): void {
    this.context.state.drop(this.listsOf(table).chunks);
    this.context.state.drop(table);
    this.lists.delete(table);
  }

  listsOf(table: StateTable): ChunkedLists {
    if (this.latest?.heads === table) return this.latest;
    let lists = this.lists.get(table);
    if (lists === undefined) {
      lists = new ChunkedLists(this.context.state, this.slots, table.namespace);
      this.lists.set(table, lists);
    }
    this.latest = lists;
    return lists;
  }

  protected emitFor(key: Key, table: StateTable, row: number, window: RowWindow): void {
    // The lists of the next windows get room for the average of these, which saves moving them as they grow.
    this.usualBytes += (table.openList(row, this.cursor).sizeBytes - this.usualBytes) / AVERAGED_LISTS;
    table.format.listWords = Math.floor(this.usualBytes / 3);
    this.fn.emitAll((side) => this.listsOf(table).values(key, Number.NaN, side), window);
  }
}
