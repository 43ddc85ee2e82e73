/** Compiles a window's function, which takes records either incrementally or all at once when the window fires. */

import { resultsOf, synchronous } from '../../base/callback.js';
import { invariant } from '../../base/errors.js';
import { generate, property } from '../../base/generate.js';
import { copyValue } from '../../data/rows/copy.js';
import { decodeKey, type Scalar } from '../../data/stored/key.js';
import { LEFT, RIGHT } from '../../plan/logical.js';
import { type OperatorContext, shownWatermark } from '../../plan/operator.js';
import {
  type Accumulator,
  type Aggregation,
  accumulate,
  type Bounds,
  compileAggregation,
  emptyAccumulator,
  mergeAccumulators,
  type RowWindow,
  rowOf,
} from '../shared/aggregation.js';
import { columnsOf, type WindowStep } from './step.js';

/** A function that keeps one value for each window, in place of its records. */
export interface Incremental {
  /** Returns what is wrong with the record, if it cannot be added. Call it just before `add`. */
  check(record: unknown): string | undefined;
  add(accumulator: Accumulator | undefined, record: unknown): Accumulator;
  merge(a: Accumulator, b: Accumulator): Accumulator;
  /** Emits the result for the current key, and leaves the accumulator unchanged. */
  emit(accumulator: Accumulator, window: RowWindow): void;
}

/** Reads a window's records, each time as new copies. With a side, the items are pairs, and it gives that side's records. */
export type Items = (side?: number) => Iterable<unknown>;

export interface CompiledFunction {
  readonly incremental: Incremental | undefined;
  /** Returns the item that a buffering window stores for a record. */
  itemOf(record: unknown, side: number): unknown;
  recordOf(item: unknown): unknown;
  /** Emits the results for the current key. `items` may be called more than once. */
  emitAll(items: Items, window: RowWindow): void;
}

/** Returns what builds the `window` argument of users' functions. */
function describerOf(
  step: WindowStep,
  { cursor }: OperatorContext,
): (key: readonly Scalar[], window: Bounds) => unknown {
  const fields = step.key.map((field, i) => `${property(field)}: key[${i}], `).join('');
  return generate(
    { cursor, shownWatermark },
    `return (key, { start, end }) => ({ ${fields}start, end, watermark: shownWatermark(cursor.inputWatermark) });`,
  );
}

/** Emits an aggregate's row or a reduced record, through the user's `finish` if there is one. */
export function finisherOf(
  step: WindowStep,
  context: OperatorContext,
): (result: unknown, key: readonly Scalar[], window: Bounds) => void {
  const { emit } = context;
  const finish = 'finish' in step.fn ? step.fn.finish : undefined;
  if (finish === undefined) return emit;
  const describe = describerOf(step, context);
  return (result, key, window) => {
    for (const record of resultsOf('finish', finish(result, describe(key, window)))) emit(record);
  };
}

export function compileFunction(step: WindowStep, context: OperatorContext): CompiledFunction {
  const { fn } = step;
  invariant(fn.kind !== 'first', '`first` has an operator of its own');
  const describe = describerOf(step, context);
  const keyFields: Scalar[] = [];
  const currentKey = (): Scalar[] => decodeKey(context.keys.key, keyFields);
  const emitEach = (results: unknown): void => {
    for (const record of resultsOf("The window's function", results)) context.emit(record);
  };
  const plain = { incremental: undefined, itemOf: (record: unknown) => record, recordOf: (item: unknown) => item };
  if (fn.kind === 'process') {
    return {
      ...plain,
      emitAll: (items, window) =>
        emitEach(fn.process(new WindowRecords(items, undefined), describe(currentKey(), window))),
    };
  }
  if (fn.kind === 'coGroup') {
    return {
      incremental: undefined,
      itemOf: (record, side) => [side, record],
      recordOf: (item) => (item as Sided)[1],
      emitAll(items, window) {
        emitEach(
          fn.process(new WindowRecords(items, LEFT), new WindowRecords(items, RIGHT), describe(currentKey(), window)),
        );
      },
    };
  }
  const finish = finisherOf(step, context);
  const incremental =
    fn.kind === 'reduce'
      ? reducing(fn.reduce, (result, window) => finish(result, currentKey(), window))
      : aggregating(compileAggregation(step.key, columnsOf(step), context), currentKey, finish);
  return {
    ...plain,
    incremental,
    emitAll(items, window) {
      let accumulator: Accumulator | undefined;
      for (const record of items()) {
        incremental.check(record);
        accumulator = incremental.add(accumulator, record);
      }
      if (accumulator !== undefined) incremental.emit(accumulator, window);
    },
  };
}

type Sided = readonly [side: number, record: unknown];

/** An iterable that can be read any number of times. */
class WindowRecords implements Iterable<unknown> {
  readonly #items: Items;
  readonly #side: number | undefined;

  constructor(items: Items, side: number | undefined) {
    this.#items = items;
    this.#side = side;
  }

  [Symbol.iterator](): Iterator<unknown> {
    return this.#items(this.#side)[Symbol.iterator]();
  }
}

function reducing(
  reduce: (a: unknown, b: unknown) => unknown,
  emit: (result: unknown, window: Bounds) => void,
): Incremental {
  return {
    check: () => undefined,
    add: (accumulator, record) => [accumulator === undefined ? record : synchronous(reduce(accumulator[0], record))],
    merge: (a, b) => [synchronous(reduce(a[0], b[0]))],
    emit: (accumulator, window) => emit(window.final ? accumulator[0] : copyValue(accumulator[0]), window),
  };
}

function aggregating(
  aggregation: Aggregation,
  currentKey: () => Scalar[],
  finish: ReturnType<typeof finisherOf>,
): Incremental {
  return {
    check: aggregation.lift,
    add(accumulator = emptyAccumulator(aggregation), record) {
      accumulate(aggregation, accumulator, record);
      return accumulator;
    },
    merge(a, b) {
      mergeAccumulators(aggregation, a, b);
      return a;
    },
    emit(accumulator, window) {
      const key = currentKey();
      finish(rowOf(aggregation, key, window, accumulator), key, window);
    },
  };
}
