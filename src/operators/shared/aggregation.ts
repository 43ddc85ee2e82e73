/**
 * The aggregates of one step, compiled. Built-in ones are numeric columns of a row. A record is first lifted to the
 * columns of a window that holds only itself, so adding a record and merging a partial result are one operation.
 */

import { synchronous } from '../../base/callback.js';
import { MillraceError, show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import { type Exact, isExact, isNumeric } from '../../data/decimal.js';
import { copyValue } from '../../data/rows/copy.js';
import type { Scalar } from '../../data/stored/key.js';
import type { RecordCheck } from '../../plan/descriptor.js';
import type { Accessor } from '../../plan/logical.js';
import {
  type AggregateSpecs,
  type AggregatorSpec,
  accessorOf,
  accessorsOf,
  type FoldSpec,
  isBuiltInFold,
  isUsersFold,
  kindOfAggregate,
  type NumericSpec,
  rankOf,
} from './aggregates.js';
import { type Exacts, type Extras, extrasAt, mergeExacts, mergeExtras, withExtras } from './extras.js';
import { fieldWatchOf } from './missing-fields.js';
import { type NumericColumns, numericColumnsOf } from './numeric-columns.js';

interface Compiled {
  /** Fills `lifted`, `inputs` and `taken` from the record. Returns what is wrong if an aggregate cannot use its value. */
  lift(record: unknown): string | undefined;
  /** Empties the columns at `at`. */
  clear(numbers: Numbers, at: number): void;
  /** Merges `lifted` into the columns at `at`. */
  add(numbers: Numbers, at: number): void;
  /** The folds of a row that is not `final` go on changing, so it shares nothing with them unless they are a copy. */
  result(
    key: readonly Scalar[],
    window: RowWindow,
    numbers: ArrayLike<unknown>,
    at: number,
    folded: unknown,
    isCopy?: boolean,
  ): unknown;
}

export interface Bounds {
  readonly start: number;
  readonly end: number;
}

export interface RowWindow extends Bounds {
  readonly final: boolean;
}

/** The aggregates of one key and window as a value of their own: the columns, and then what a row has as its object. */
export type Accumulator = unknown[];

type Numbers = Float64Array | Accumulator;

/** This placeholder is passed for a result row that has no window. */
export const NO_WINDOW: RowWindow = { start: 0, end: 0, final: false };

const NUMERIC = "a number, a bigint or a decimal such as '12.50'";

interface AggregationOptions {
  /** Whether result rows omit `start`, `end` and `final`. */
  readonly isWindowless?: boolean;
  /** Whether the caller keeps the members of each `distinct`, which is then a column that it sets in `lifted`. */
  readonly keepsMembers?: boolean;
  /** Has the time of the record that is being lifted. */
  readonly cursor?: { readonly time: number } | undefined;
  /** Is told of a field that no record seems to have. */
  readonly warn?: (message: string) => void;
}

export interface Aggregation extends Compiled {
  readonly named: readonly (readonly [name: string, spec: AggregatorSpec])[];
  readonly width: number;
  readonly lifted: Float64Array;
  /** The aggregates that are not columns. A row's object is an array of their accumulators, and then any `Extras`. */
  readonly folds: readonly Fold[];
  /** These have an item for each aggregate. The first is its first numeric column. */
  readonly places: readonly number[];
  /** What a built-in fold has taken from the record that was lifted last. */
  readonly inputs: readonly unknown[];
  /** 0 if the aggregate skips that record. */
  readonly taken: Uint8Array;
  /** The bigints and decimals of that record, if it has any that are to stay exact. The array is reused. */
  readonly last: { exacts: Exacts | undefined };
}

interface Fold {
  readonly name: string;
  readonly number: number;
  readonly spec: FoldSpec;
  readonly isBuiltIn: boolean;
}

export function compileAggregation(
  key: readonly string[],
  specs: AggregateSpecs,
  { isWindowless, keepsMembers = false, cursor = { time: Number.NaN }, warn }: AggregationOptions = {},
): Aggregation {
  const named = Object.entries(specs);
  const inputs: unknown[] = named.map(() => undefined);
  const taken = new Uint8Array(named.length).fill(1);
  const last: Aggregation['last'] = { exacts: undefined };
  const exacts: Exacts = named.map(() => null);
  const noteExact = (number: number, value: Exact): void => {
    if (last.exacts === undefined) for (let i = 0; i < exacts.length; i++) exacts[i] = null;
    last.exacts = exacts;
    last.exacts[number] = value;
  };
  const bindings: Record<string, unknown> = {
    ...fieldWatchOf(named, warn),
    ...{ named, inputs, taken, last, cursor, noteExact },
    ...{ resultOf, unusable, checkWholeSum, isExact, isNumeric, synchronous, withExtras },
  };
  const folds: Fold[] = [];
  const places: number[] = [];
  const [lifts, clears, adds]: [string[], string[], string[]] = [[], [], []];
  const results = key.map((field, i) => `${property(field)}: key[${i}]`);
  if (!isWindowless) results.push('start: window.start', 'end: window.end', 'final: window.final');
  let width = 0;

  for (const [i, [name, spec]] of named.entries()) {
    const columns = numericColumnsOf(kindOfAggregate(spec), keepsMembers);
    const own = columns?.empty.map((_, n) => `numbers[at + ${width + n}]`) ?? [];
    const other = own.map((_, n) => `lifted[${width + n}]`);
    places.push(width);
    width += own.length;
    Object.assign(bindings, { [`spec${i}`]: spec, [`of${i}`]: accessorOf(spec), [`by${i}`]: rankOf(spec)?.by });
    lifts.push(`{ ${liftCode(name, spec, i, columns, other)} }`);
    if (columns === undefined) {
      const place = folds.push({ name, number: i, spec: spec as FoldSpec, isBuiltIn: isBuiltInFold(spec) }) - 1;
      results.push(`${property(name)}: resultOf(spec${i}, folded[${place}], window.final, isCopy)`);
      continue;
    }
    clears.push(assignments(own, columns.empty));
    if (spec.kind === 'sum') {
      const terms = `${own[0]} + ${other[0]}`;
      adds.push(
        `if (Math.abs(${terms}) > ${Number.MAX_SAFE_INTEGER}) checkWholeSum(${quote(name)}, ${terms}, ${own[0]}, ${other[0]});`,
      );
    }
    const merged = own.map((_, n) => `merged${n}`);
    adds.push(`{ let ${merged}; ${assignments(merged, columns.merge(own, other))} ${assignments(own, merged)} }`);
    results.push(`${property(name)}: ${columns.result(own, spec as NumericSpec)}`);
  }

  const lifted = new Float64Array(width);
  const compiled = generate<Compiled>(
    { ...bindings, lifted },
    `return {
      lift(record) { last.exacts = undefined; ${lifts.join('\n')} },
      clear(numbers, at) { ${clears.join('\n')} },
      add(numbers, at) { ${adds.join('\n')} },
      result(key, window, numbers, at, folded, isCopy) {
        const row = { ${results.join(', ')} };
        return folded === undefined || folded.length <= ${folds.length} ? row : withExtras(named, row, folded[${folds.length}]);
      },
    };`,
  );
  return { ...compiled, named, width, lifted, folds, places, inputs, taken, last };
}

/** The code that lifts a record for the aggregate with the number `i`, into the columns `lifted`. */
function liftCode(
  name: string,
  spec: AggregatorSpec,
  i: number,
  columns: NumericColumns | undefined,
  lifted: string[],
): string {
  const read = (accessor: Accessor | undefined, binding: string): string =>
    accessor === undefined
      ? 'record'
      : typeof accessor === 'string'
        ? `record[${quote(accessor)}]`
        : `${binding}${i}(record)`;
  const refuse = (binding: string, value: string, wanted: string): string =>
    `return unusable(${quote(`The aggregate ${show(name)}`)}, ${binding}${i}, ${value}, ${wanted});`;
  const skip = `taken[${i}] = 0; ${assignments(lifted, columns?.empty ?? [])}`;
  const take = (value: string): string => `taken[${i}] = 1; ${assignments(lifted, columns?.lift(value) ?? [])}`;
  const start = spec.where === undefined ? '' : `if (!synchronous(spec${i}.where(record))) { ${skip} } else`;
  if (spec.kind === 'count' || isUsersFold(spec)) return `${start} { ${take('')} }`;
  const value = `const value = ${read(accessorOf(spec), 'of')}; if (isWatched[${i}] === 1) watch(${i}, record);`;
  if (spec.kind !== 'fold') {
    const exact = columns!.keepsExact ? `${skip} taken[${i}] = 1; noteExact(${i}, value);` : take('Number(value)');
    return `${start} { ${value}
      if (typeof value === 'number' && value === value) { ${take('value')} }
      else if (value === null || value === undefined) { ${skip} }
      else if (isExact(value)) { ${exact} }
      else ${refuse('of', 'value', quote(NUMERIC))} }`;
  }
  const ranks = rankOf(spec);
  // Without event time all records rank alike, which leaves them in order of arrival.
  const rank = ranks === undefined ? '0' : ranks.by === undefined ? 'cursor.time || 0' : read(ranks.by, 'by');
  return `${start} { ${value} const rank = ${rank};
    if (value === null || value === undefined || rank === null || rank === undefined) { ${skip} }
    else if (!isNumeric(rank)) ${refuse('by', 'rank', quote(NUMERIC))}
    else if (${spec.member !== undefined} && !spec${i}.member.accepts(value)) ${refuse('of', 'value', `spec${i}.member.wanted`)}
    else { ${take('')} inputs[${i}] = ${ranks === undefined ? 'value' : '[rank, value]'}; } }`;
}

function assignments(targets: readonly string[], values: readonly string[]): string {
  return targets.map((target, i) => `${target} = ${values[i]};`).join(' ');
}

export function initFolds({ folds }: Aggregation): unknown[] {
  return folds.map(({ spec }) => synchronous(spec.init()));
}

/** Whether the record that was lifted last has more to add than its numeric columns. */
export function needsObject({ folds, last }: Aggregation): boolean {
  return folds.length > 0 || last.exacts !== undefined;
}

/** Adds the record that was lifted last. The folds' accumulators are in `target`, from `at`. */
export function addToFolds(aggregation: Aggregation, target: unknown[], at: number, record: unknown): void {
  const { folds, inputs, taken, last } = aggregation;
  for (let i = 0; i < folds.length; i++) {
    const { spec, number, isBuiltIn } = folds[i]!;
    if (taken[number] === 0) continue;
    target[at + i] = isBuiltIn
      ? spec.add(target[at + i], inputs[number])
      : synchronous(spec.add(target[at + i], copyValue(record)));
  }
  if (last.exacts !== undefined) mergeExacts(aggregation.named, extrasAt(target, at + folds.length), last.exacts);
}

/** `other` stays as it is, and shares nothing with `target` that a user's fold could change. */
export function mergeFolds(
  { folds, named }: Aggregation,
  target: unknown[],
  at: number,
  other: readonly unknown[],
): void {
  for (let i = 0; i < folds.length; i++) {
    const { spec, isBuiltIn } = folds[i]!;
    target[at + i] = synchronous(spec.merge(target[at + i], isBuiltIn ? other[at + i] : copyValue(other[at + i])));
  }
  const extrasPlace = at + folds.length;
  if (other.length > extrasPlace) mergeExtras(named, extrasAt(target, extrasPlace), other[extrasPlace] as Extras);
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
function resultOf(spec: FoldSpec, accumulator: unknown, isFinal: boolean, isCopy: boolean | undefined): unknown {
  const result = synchronous(spec.result(accumulator));
  return isCopy || (isFinal && rankOf(spec) === undefined) ? result : copyValue(result);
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
      'every whole value. Sum in a larger unit, or give it bigints: read the column as bigint, or use BigInt in a function.',
  );
}

/** Checks what the aggregates take from a record's fields. It calls none of their functions. */
export function fieldCheckOf(columns: AggregateSpecs): RecordCheck {
  const ofFields = Object.entries(columns).filter(([, column]) =>
    accessorsOf(column).every((each) => typeof each === 'string'),
  );
  return compileAggregation([], Object.fromEntries(ofFields)).lift;
}
