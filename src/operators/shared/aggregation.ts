/**
 * The aggregates of one step, compiled. Built-in ones are numeric columns of a row. A record is first lifted to the
 * columns of a window that holds only itself, so adding a record and merging a partial result are one operation.
 */

import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import { copyValue } from '../../data/rows/copy.js';
import type { Scalar } from '../../data/stored/key.js';
import type { RecordCheck } from '../../plan/descriptor.js';
import {
  type AggregateSpecs,
  type AggregatorSpec,
  accessorOf,
  type FoldSpec,
  isBuiltInFold,
  memberOf,
} from './aggregates.js';

type NumericSpec = Exclude<AggregatorSpec, FoldSpec>;

/** Describes one numeric column: what a record contributes, how two values merge, and its initial value. */
interface NumericColumn {
  readonly from: 'one' | 'value';
  readonly merge: (a: string, b: string) => string;
  readonly empty: string;
  /** The name of the aggregate, if it is a sum that must not round whole numbers. */
  readonly exactFor?: string;
}

const COUNT: NumericColumn = { from: 'one', merge: (a, b) => `${a} + ${b}`, empty: '0' };
const SUM: NumericColumn = { ...COUNT, from: 'value' };

const NUMERIC_COLUMNS: Record<NumericSpec['kind'], readonly NumericColumn[]> = {
  count: [COUNT],
  sum: [SUM],
  min: [{ from: 'value', merge: (a, b) => `Math.min(${a}, ${b})`, empty: 'Infinity' }],
  max: [{ from: 'value', merge: (a, b) => `Math.max(${a}, ${b})`, empty: '-Infinity' }],
  mean: [SUM, COUNT],
};

interface Compiled {
  /** Fills `lifted` and `members` from the record. Returns what is wrong if a column finds nothing that it can use. */
  lift(record: unknown): string | undefined;
  /** Empties the columns at `at`. */
  clear(numbers: Numbers, at: number): void;
  /** Merges `lifted` into the columns at `at`. */
  add(numbers: Numbers, at: number): void;
  /** The folds of a row that is not `final` go on changing, so it shares nothing with them. */
  result(key: readonly Scalar[], window: RowWindow, numbers: ArrayLike<unknown>, at: number, folded: unknown): unknown;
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

/** This placeholder is passed for a result row that has no window. */
export const NO_WINDOW: RowWindow = { start: 0, end: 0, final: false };

interface AggregationOptions {
  /** Whether result rows omit `start`, `end` and `final`. */
  readonly isWindowless?: boolean;
  /** Whether the caller keeps the members of each `distinct`, which is then a column that it sets in `lifted`. */
  readonly keepsMembers?: boolean;
}

export interface Aggregation extends Compiled {
  readonly width: number;
  readonly lifted: Float64Array;
  /** The user's own aggregates. Their accumulators are a row's object: an array, in this order. */
  readonly folds: readonly Fold[];
  /** For each aggregate, these hold its first numeric column and the member that was lifted last. */
  readonly places: readonly number[];
  readonly members: readonly unknown[];
}

interface Fold {
  readonly name: string;
  readonly number: number;
  readonly spec: FoldSpec;
}

export function compileAggregation(
  key: readonly string[],
  specs: AggregateSpecs,
  options: AggregationOptions = {},
): Aggregation {
  const members: unknown[] = Object.keys(specs).map(() => undefined);
  const bindings: Record<string, unknown> = { resultOf, unusable, members, checkWholeSum };
  const folds: Fold[] = [];
  const places: number[] = [];
  const columns: NumericColumn[] = [];
  const lifts: string[] = [];
  const results = key.map((field, i) => `${property(field)}: key[${i}]`);
  if (!options.isWindowless) results.push('start: window.start', 'end: window.end', 'final: window.final');

  for (const [i, [name, spec]] of Object.entries(specs).entries()) {
    const first = columns.length;
    const member = memberOf(spec);
    const of = accessorOf(spec);
    places.push(first);
    Object.assign(bindings, { [`spec${i}`]: spec, [`of${i}`]: of });
    if (of !== undefined) {
      const isUsable = member
        ? `spec${i}.member.accepts(value${i})`
        : `typeof value${i} === 'number' && !Number.isNaN(value${i})`;
      lifts.push(
        `const value${i} = ${typeof of === 'string' ? `record[${quote(of)}]` : `of${i}(record)`};`,
        `if (!(${isUsable})) return unusable(${quote(`The aggregate ${show(name)}`)}, of${i}, value${i}, spec${i}.member?.wanted);`,
      );
      if (member) lifts.push(`members[${i}] = value${i};`);
    }
    if (spec.kind === 'fold' && !(member?.isExact && options.keepsMembers)) {
      const folded = `folded[${folds.push({ name, number: i, spec }) - 1}]`;
      results.push(`${property(name)}: resultOf(spec${i}, ${folded}, window.final)`);
      continue;
    }
    for (const column of NUMERIC_COLUMNS[spec.kind === 'fold' ? 'count' : spec.kind]) {
      const place = columns.push(spec.kind === 'sum' ? { ...column, exactFor: name } : column) - 1;
      lifts.push(`lifted[${place}] = ${column.from === 'one' ? 1 : `value${i}`};`);
    }
    const divisor = spec.kind === 'mean' ? ` / numbers[at + ${first + 1}]` : '';
    results.push(`${property(name)}: numbers[at + ${first}]${divisor}`);
  }

  const lifted = new Float64Array(columns.length);
  const assign = (value: (column: NumericColumn, i: number) => string): string =>
    columns.map((column, i) => `numbers[at + ${i}] = ${value(column, i)};`).join('\n');
  const checks = columns.map(({ exactFor }, i) => {
    const [a, b] = [`numbers[at + ${i}]`, `lifted[${i}]`];
    if (exactFor === undefined) return '';
    return `if (Math.abs(${a} + ${b}) > ${Number.MAX_SAFE_INTEGER}) checkWholeSum(${quote(exactFor)}, ${a} + ${b}, ${a}, ${b});`;
  });
  const compiled = generate<Compiled>(
    { ...bindings, lifted },
    `return {
      lift(record) { ${lifts.join('\n')} },
      clear(numbers, at) { ${assign((column) => column.empty)} },
      add(numbers, at) { ${checks.join('')} ${assign((column, i) => column.merge(`numbers[at + ${i}]`, `lifted[${i}]`))} },
      result: (key, window, numbers, at, folded) => ({ ${results.join(', ')} }),
    };`,
  );
  return { ...compiled, width: columns.length, lifted, folds, places, members };
}

export function initFolds({ folds }: Aggregation): unknown[] {
  return folds.map(({ spec }) => synchronous(spec.init()));
}

/** Adds the record that was lifted last. The folds' accumulators are in `target`, from `at`. */
export function addToFolds({ folds, members }: Aggregation, target: unknown[], at: number, record: unknown): void {
  for (let i = 0; i < folds.length; i++) {
    const { spec, number } = folds[i]!;
    target[at + i] = synchronous(
      spec.add(
        target[at + i],
        spec.member !== undefined ? members[number] : isBuiltInFold(spec) ? record : copyValue(record),
      ),
    );
  }
}

/** `other` stays as it is, and shares nothing with `target` that a user's fold could change. */
export function mergeFolds({ folds }: Aggregation, target: unknown[], at: number, other: readonly unknown[]): void {
  for (let i = 0; i < folds.length; i++) {
    const { spec } = folds[i]!;
    target[at + i] = synchronous(
      spec.merge(target[at + i], isBuiltInFold(spec) ? other[at + i] : copyValue(other[at + i])),
    );
  }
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

/** A result is often the accumulator itself, and a ranking's records may be in other windows too. */
function resultOf(spec: FoldSpec, accumulator: unknown, isFinal: boolean): unknown {
  const result = synchronous(spec.result(accumulator));
  return isFinal && spec.ranking === undefined ? result : copyValue(result);
}

/** Returns the error message for a value that `subject` has taken from a record and cannot use. */
export function unusable(subject: string, of: unknown, value: unknown, wanted: string = 'a number'): string {
  const source = typeof of === 'string' ? `the field ${show(of)} is` : 'its function returned';
  return `${subject} needs ${wanted}, but ${source} ${show(synchronous(value))}. Filter such records out, or convert the value, first.`;
}

/** Throws if safe integers have added up to an unsafe one. A sum with other terms is a float, and may round. */
export function checkWholeSum(name: string, sum: number, ...terms: number[]): void {
  if (Number.isSafeInteger(sum) || !terms.every(Number.isSafeInteger)) return;
  throw new MillraceError(
    `The sum ${show(name)} has passed ${sum < 0 ? '-' : ''}${Number.MAX_SAFE_INTEGER}, beyond which a number cannot hold ` +
      'every whole value. Sum in a larger unit, or add bigints in a fold: fold({ init: () => 0n, ... }).',
  );
}

/** Checks what the aggregates take from a record's fields. It calls none of their functions. */
export function fieldCheckOf(columns: AggregateSpecs): RecordCheck {
  const ofFields = Object.entries(columns).filter(([, column]) => typeof accessorOf(column) === 'string');
  return compileAggregation([], Object.fromEntries(ofFields)).lift;
}
