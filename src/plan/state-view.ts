/** How an operator shows its stored entries as rows, without the job's code. */
import { MAX_TIME_MS } from '../base/duration.js';
import type { Scalar } from '../data/stored/key.js';
import { WIDTH as HEAD_WIDTH } from '../state/collections/chunked-lists.js';

/** What an operator's `views.ts` exports as `VIEWS`. The entries of an operator without one are shown as stored. */
export interface OperatorViews {
  /** The `name` of its descriptor. */
  readonly operator: string;
  /** Is given the schema that the operator has described. */
  readonly of: (schema: never) => StateViews;
}

export interface StateViews {
  /** Slots that only index, order or expire the entries of other slots have no view. */
  readonly views: readonly View[];
  /** The names of the stored key's fields, if they are not the step's own. They do not determine the key group. */
  readonly key?: readonly string[];
  /** One more field of the key, after the step's own. */
  readonly member?: string | undefined;
}

/** Stands for something that is not decoded. */
export class Opaque {
  constructor(readonly shown: Readonly<Record<string, string | number>>) {}
}

export interface Entry {
  readonly namespace: number;
  /** The fields of its key that come after the step's own. */
  readonly extra: readonly Scalar[];
  readonly columns: readonly number[];
  readonly hasObject: boolean;
  readonly object: unknown;
}

/** Context that a key's earlier entries leave for its later ones. A page's `next` carries it, so keep it small. */
export type Notes = Record<string, number>;

/** One row of a key's state. Its value is as it was decoded. */
export interface Finding {
  /** What sets the row apart from the key's others in that state: a window, a map's key, or a timer's tag. */
  readonly part?: string | undefined;
  readonly value: unknown;
  readonly expiresAt?: number | undefined;
  /** The bounds of the window that `part` describes. */
  readonly window?: { readonly start: number; readonly end: number } | undefined;
  /** The event time of a buffered record, or the time at which a timer fires. */
  readonly time?: number | undefined;
  /** True if the entry was not understood, so the value is shown as stored. `part` says so too. */
  readonly isRaw?: boolean | undefined;
}

export interface View {
  readonly slot: string;
  readonly state: string;
  /** How many numeric columns an entry has. */
  readonly width: number;
  /** True if the step should have no such entries, so a list of its states leaves this one out. */
  readonly isUnused?: boolean;
  /** Orders a key's entries of one state, after their `extra`. */
  readonly last?: number;
  /** Throws if the entry is not as expected. */
  read(entry: Entry, notes: Notes): Finding[];
}

/** Reads one item of a list. `extra` is that of the list, without the number of a chunk. */
type ItemReader = (stamp: number, value: unknown, extra: readonly Scalar[], notes: Notes, namespace: number) => Finding;

/** The views of a `ChunkedLists`: its older chunks, and then the newest, which is in the list's own row. */
export function listViews(slot: string, state: string, readItem: ItemReader): View[] {
  const items = ({ object, namespace }: Entry, extra: readonly Scalar[], notes: Notes): Finding[] => {
    const parts = arrayIn(object);
    return Array.from({ length: parts.length / 2 }, (_, i) =>
      readItem(parts[i * 2] as number, parts[i * 2 + 1], extra, notes, namespace),
    );
  };
  return [
    {
      slot: `#chunks of ${slot}`,
      state,
      width: 0,
      read: (entry, notes) => items(entry, entry.extra.slice(0, -1), notes),
    },
    { slot, state, width: HEAD_WIDTH, last: Infinity, read: (entry, notes) => items(entry, entry.extra, notes) },
  ];
}

/** Counts the items of a key's list, from 1. */
export function nextItem(notes: Notes, slot: string): string {
  const name = `items of ${slot}`;
  notes[name] = (notes[name] ?? 0) + 1;
  return `item ${notes[name]}`;
}

/** Labels a buffered record with its event time, if it has one. */
export function atTime(time: number): Pick<Finding, 'part' | 'time'> {
  return Number.isFinite(time) ? { part: `at ${timeText(time)}`, time } : {};
}

export function arrayIn(object: unknown): readonly unknown[] {
  if (Array.isArray(object)) return object;
  throw new TypeError('An array was expected.');
}

/** The views of the records that `EventOrder` buffers. */
export function waitingViews(): View[] {
  return listViews('#waiting', 'waiting', (time, value) => ({ ...atTime(time), value }));
}

/** Formats a time in UTC. A time that no `Date` can hold exactly stays a number. */
export function timeText(time: number): string {
  const isDate = Number.isInteger(time) && Math.abs(time) <= MAX_TIME_MS;
  return isDate ? new Date(time).toISOString().replace('.000Z', 'Z') : String(time);
}

/** Text is in quotes, so that `7` and `"7"` differ. */
export function scalarText(value: Scalar): string {
  if (typeof value === 'string') return JSON.stringify(value);
  return typeof value === 'bigint' ? `${value}n` : String(value);
}
