/** How the entries of one slot become rows, and what the views of several kinds of step share. */
import type { Scalar } from '../data/stored/key.js';
import { compileAggregation } from '../operators/shared/aggregation.js';
import type { AggregatorSpec } from './logical.js';
import type { NamedAggregate } from '../checkpoint/stored/version-2.js';
import { WIDTH as HEAD_WIDTH } from '../state/collections/chunked-lists.js';
import { Opaque } from '../checkpoint/inspect/plain-value.js';
import type { StateRow } from '../checkpoint/inspect/types.js';
import { timeText } from '../checkpoint/inspect/words.js';

export interface Entry {
  readonly namespace: number;
  /** The fields of its key that come after the step's own. */
  readonly extra: readonly Scalar[];
  readonly columns: readonly number[];
  readonly hasObject: boolean;
  readonly object: unknown;
}

/** What the earlier entries of a key tell its later ones. It travels in a page's `next`, so it is small. */
export type Notes = Record<string, number>;

/** Its value is as it was decoded. */
export type Finding = Omit<StateRow, 'key' | 'state' | 'isCut'>;

export interface View {
  readonly slot: string;
  readonly state: string;
  /** How many numeric columns an entry has. */
  readonly width: number;
  /** Orders a key's entries of one state, after their `extra`. */
  readonly last?: number;
  /** Throws if the entry is not as expected. */
  read(entry: Entry, notes: Notes): Finding[];
}

/** An item of a list. `extra` is that of the list, without the number of a chunk. */
export type ItemReader = (stamp: number, value: unknown, extra: readonly Scalar[], notes: Notes) => Finding;

/** For `ChunkedLists`: the older chunks, and then the newest, which is in the list's own row. */
export function listViews(slot: string, state: string, readItem: ItemReader): View[] {
  const items = (chunk: unknown, extra: readonly Scalar[], notes: Notes): Finding[] => {
    const parts = arrayIn(chunk);
    return Array.from({ length: parts.length / 2 }, (_, i) =>
      readItem(parts[i * 2] as number, parts[i * 2 + 1], extra, notes),
    );
  };
  return [
    {
      slot: `#chunks of ${slot}`,
      state,
      width: 0,
      read: ({ object, extra }, notes) => items(object, extra.slice(0, -1), notes),
    },
    { slot, state, width: HEAD_WIDTH, last: Infinity, read: ({ object, extra }, notes) => items(object, extra, notes) },
  ];
}

/** Counts the items of a key's list, from 1. */
export function nextItem(notes: Notes, slot: string): string {
  const name = `items of ${slot}`;
  notes[name] = (notes[name] ?? 0) + 1;
  return `item ${notes[name]}`;
}

/** A record that a step holds. A step without event time has none to show. */
export function atTime(time: number): Pick<Finding, 'part' | 'time'> {
  return Number.isFinite(time) ? { part: `at ${timeText(time)}`, time } : {};
}

export function arrayIn(object: unknown): readonly unknown[] {
  if (Array.isArray(object)) return object;
  throw new TypeError('An array was expected.');
}

export interface AggregateReader {
  readonly width: number;
  /** The aggregates by name. A `fold` shows its accumulator, since its `result` is the job's code. */
  read(numbers: readonly unknown[], folded: unknown): Record<string, unknown>;
}

const BUILT_IN = ['count', 'sum', 'min', 'max', 'mean'];
const FINAL = { start: 0, end: 0, final: true };

/** It is compiled as the step's own aggregates are, so the two agree on the columns. */
export function aggregateReader(aggregates: readonly NamedAggregate[], distinct: 'column' | 'fold'): AggregateReader {
  const specs = aggregates.map(([name, stored]) => {
    const kind = stored === 'distinct' && distinct === 'column' ? 'count' : stored;
    if (BUILT_IN.includes(kind)) return [name, { kind, of: name } as AggregatorSpec];
    return [name, { kind: 'fold', result: kind === 'fold' ? (accumulator: unknown) => accumulator : sizeOf }];
  });
  const { width, folds, result } = compileAggregation([], Object.fromEntries(specs), { isWindowless: true });
  return {
    width,
    read(numbers, folded) {
      const accumulators = folded instanceof Opaque ? folds.map(() => folded) : arrayIn(folded ?? []);
      if (accumulators.length !== folds.length) throw new TypeError('Other folds were expected.');
      return result([], FINAL, numbers, 0, accumulators) as Record<string, unknown>;
    },
  };
}

/** For an `Accumulator`, which has the columns and then the folds in one array. */
export function readAccumulator({ width, read }: AggregateReader, accumulator: unknown): Record<string, unknown> {
  return read(arrayIn(accumulator), arrayIn(accumulator).slice(width));
}

function sizeOf(counter: unknown): unknown {
  if (counter instanceof Set) return counter.size;
  return (counter instanceof Opaque ? counter.shown.size : undefined) ?? counter;
}
