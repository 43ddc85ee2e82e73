/**
 * The aggregates of one step, compiled. Built-in ones are numeric columns of a row. A record is first lifted to the
 * columns of a window that holds only itself, so adding a record and merging a partial result are one operation.
 */
import { synchronous } from '../core/callback.js';
import { show } from '../core/errors.js';
import { generate, property, quote } from '../core/generate.js';
import type { Scalar } from '../core/key.js';
import type { AggregatorSpec, Columns, FoldSpec } from '../core/plan.js';

type Numeric = Exclude<AggregatorSpec, FoldSpec>;

/** One numeric column: what a record gives it, how two combine, and where it starts. */
interface Column {
  readonly from: 'one' | 'value';
  readonly merge: (a: string, b: string) => string;
  readonly empty: string;
}

const COUNT: Column = { from: 'one', merge: (a, b) => `${a} + ${b}`, empty: '0' };
const SUM: Column = { ...COUNT, from: 'value' };

const COLUMNS: Record<Numeric['kind'], readonly Column[]> = {
  count: [COUNT],
  sum: [SUM],
  min: [{ from: 'value', merge: (a, b) => `Math.min(${a}, ${b})`, empty: 'Infinity' }],
  max: [{ from: 'value', merge: (a, b) => `Math.max(${a}, ${b})`, empty: '-Infinity' }],
  mean: [SUM, COUNT],
};

interface Compiled {
  /** Fills `lifted` from the record. Returns what is wrong if a column finds no number. */
  lift(record: unknown): string | undefined;
  /** Empties the columns at `at`. */
  clear(numbers: Numbers, at: number): void;
  /** Merges `lifted` into the columns at `at`. */
  add(numbers: Numbers, at: number): void;
  result(key: readonly Scalar[], window: RowWindow, numbers: Numbers, at: number, folded: unknown): unknown;
}

export interface Bounds {
  readonly start: number;
  readonly end: number;
}

export interface RowWindow extends Bounds {
  readonly final: boolean;
}

/** The aggregates of one key and window as a value of their own: the columns, and then the folds' accumulators. */
export type Accumulator = unknown[];

type Numbers = Float64Array | Accumulator;

export interface Aggregation extends Compiled {
  readonly width: number;
  readonly lifted: Float64Array;
  /** The user's own aggregates. Their accumulators are a row's object: an array, in this order. */
  readonly folds: readonly FoldSpec[];
}

export function compileAggregation(key: readonly string[], specs: Columns): Aggregation {
  const bindings: Record<string, unknown> = { synchronous, notANumber };
  const folds: FoldSpec[] = [];
  const columns: Column[] = [];
  const lifts: string[] = [];
  const results = key.map((field, i) => `${property(field)}: key[${i}]`);
  results.push('start: window.start', 'end: window.end', 'final: window.final');

  for (const [i, [name, spec]] of Object.entries(specs).entries()) {
    if (spec.kind === 'fold') {
      bindings[`fold${i}`] = spec;
      results.push(`${property(name)}: synchronous(fold${i}.result(folded[${folds.push(spec) - 1}]))`);
      continue;
    }
    if (spec.kind !== 'count') {
      bindings[`of${i}`] = spec.of;
      const value = typeof spec.of === 'string' ? `record[${quote(spec.of)}]` : `of${i}(record)`;
      lifts.push(`const value${i} = ${value};`);
      lifts.push(
        `if (typeof value${i} !== 'number' || Number.isNaN(value${i})) return notANumber(${quote(name)}, of${i}, value${i});`,
      );
    }
    const first = columns.length;
    for (const column of COLUMNS[spec.kind]) {
      lifts.push(`lifted[${columns.push(column) - 1}] = ${column.from === 'one' ? 1 : `value${i}`};`);
    }
    const divisor = spec.kind === 'mean' ? ` / numbers[at + ${first + 1}]` : '';
    results.push(`${property(name)}: numbers[at + ${first}]${divisor}`);
  }

  const lifted = new Float64Array(columns.length);
  const assign = (value: (column: Column, i: number) => string): string =>
    columns.map((column, i) => `numbers[at + ${i}] = ${value(column, i)};`).join('\n');
  const compiled = generate<Compiled>(
    { ...bindings, lifted },
    `return {
      lift(record) { ${lifts.join('\n')} },
      clear(numbers, at) { ${assign((column) => column.empty)} },
      add(numbers, at) { ${assign((column, i) => column.merge(`numbers[at + ${i}]`, `lifted[${i}]`))} },
      result: (key, window, numbers, at, folded) => ({ ${results.join(', ')} }),
    };`,
  );
  return { ...compiled, width: columns.length, lifted, folds };
}

export function initFolds({ folds }: Aggregation): unknown[] {
  return folds.map((fold) => synchronous(fold.init()));
}

/** The folds' accumulators are in `target`, from `at`. */
export function addToFolds({ folds }: Aggregation, target: unknown[], at: number, record: unknown): void {
  for (let i = 0; i < folds.length; i++) target[at + i] = synchronous(folds[i]!.add(target[at + i], record));
}

export function mergeFolds({ folds }: Aggregation, target: unknown[], at: number, other: readonly unknown[]): void {
  for (let i = 0; i < folds.length; i++) target[at + i] = synchronous(folds[i]!.merge(target[at + i], other[at + i]));
}

export function emptyAccumulator(aggregation: Aggregation): Accumulator {
  const accumulator: Accumulator = [];
  aggregation.clear(accumulator, 0);
  return aggregation.folds.length === 0 ? accumulator : accumulator.concat(initFolds(aggregation));
}

/** Adds the record that was lifted last. */
export function accumulate(aggregation: Aggregation, accumulator: Accumulator, record: unknown): void {
  aggregation.add(accumulator, 0);
  addToFolds(aggregation, accumulator, aggregation.width, record);
}

export function mergeAccumulators(aggregation: Aggregation, target: Accumulator, other: Accumulator): void {
  for (let i = 0; i < aggregation.width; i++) aggregation.lifted[i] = other[i] as number;
  aggregation.add(target, 0);
  mergeFolds(aggregation, target, aggregation.width, other);
}

export function rowOf(aggregation: Aggregation, key: readonly Scalar[], window: RowWindow, from: Accumulator): unknown {
  return aggregation.result(key, window, from, 0, from.slice(aggregation.width));
}

function notANumber(column: string, of: unknown, value: unknown): string {
  const source = typeof of === 'string' ? `the field ${show(of)} is` : 'its function returned';
  return (
    `The aggregate ${show(column)} needs a number, but ${source} ${show(synchronous(value))}. ` +
    'Filter such records out, or convert the value, first.'
  );
}
