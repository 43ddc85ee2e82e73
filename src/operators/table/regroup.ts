import { MAX_TIME_MS } from '../../base/duration.js';
import { show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import { isScalar } from '../../data/stored/key.js';
import { type AggregateSpecs, accessorsOf } from '../shared/aggregates.js';
import { type AlignedWindows, alignedWindowsOf } from '../window/aligned/bounds.js';
import type { GroupSpec, Regrouping } from './step.js';

type Grouped = Regrouping & { start: unknown; end: unknown };

/**
 * Turns a table's change into records for its groups. A row that stays in its group gives one record, so that no reader
 * sees the group without it. An old row without a valid group key was in no group.
 */
export function regrouperOf({ keys, window, columns }: GroupSpec): (change: unknown) => Regrouping[] {
  const all = window === undefined ? keys : [...keys, ['start', window.time] as const];
  const bindings = Object.fromEntries(all.map(([, of], i) => [`key${i}`, typeof of === 'string' ? of : caught(of)]));
  const fields = all.map(
    ([name, of], i) => `${property(name)}: ${typeof of === 'string' ? `row[${quote(of)}]` : `key${i}(row)`}`,
  );
  const every = (names: readonly string[], test: (field: string) => string): string =>
    names.map((name) => test(`[${quote(name)}]`)).join(' && ') || 'true';
  const names = keys.map(([name]) => name);
  const read = numericFieldsOf(columns);
  const isUsable = `${every(names, (field) => `isScalar(group${field})`)} && ${every(read ?? [], (field) => `Number.isFinite(row${field})`)}`;
  const hasTime = window === undefined ? 'true' : 'isTime(group.start)';
  const trimmed = `{ ${(read ?? []).map((name) => `${property(name)}: row[${quote(name)}]`)} }`;
  return generate(
    {
      ...bindings,
      isScalar,
      isTime,
      pair: window === undefined ? paired : pairedByWindow(alignedWindowsOf(window.spec)!),
    },
    `const regrouping = (row, isLeaving, isStored) => {
      const group = { ${[...fields, ...(window ? ['end: undefined'] : [])].join(', ')}, '#before': undefined, '#after': undefined, '#isStored': isStored };
      const sent = ${read !== undefined} && ${hasTime} && ${isUsable} ? ${trimmed} : row;
      if (isLeaving) group['#before'] = sent;
      else group['#after'] = sent;
      return group;
    };
    return ({ before, after, '#isStored': isStored = false }) => {
      let old = before === undefined ? undefined : regrouping(before, true, isStored);
      if (old !== undefined && !(${every(names, (field) => `isScalar(old${field})`)})) old = undefined;
      const now = after === undefined ? undefined : regrouping(after, false, isStored);
      return pair(old, now, old !== undefined && now !== undefined && ${every(names, (field) => `old${field} === now${field}`)});
    };`,
  );
}

/** A throw must not lose the other half of a change. The error stands in for the key, which gets the row rejected. */
function caught(of: (row: unknown) => unknown): (row: unknown) => unknown {
  return (row) => {
    try {
      return of(row);
    } catch (error) {
      return error instanceof Error ? error : undefined;
    }
  };
}

function paired(old: Regrouping | undefined, now: Regrouping | undefined, isSameGroup: boolean): Regrouping[] {
  if (old === undefined || now === undefined) return old === now ? [] : [(old ?? now)!];
  if (!isSameGroup) return [old, now];
  now['#before'] = old['#before'];
  return [now];
}

function isTime(time: unknown): time is number {
  return typeof time === 'number' && Math.abs(time) <= MAX_TIME_MS;
}

/** The records come with the row's time as their `start`. One with no valid time gets a key that is rejected. */
function pairedByWindow(
  aligned: AlignedWindows,
): (old: Grouped | undefined, now: Grouped | undefined, isSame: boolean) => Regrouping[] {
  const windowsOf = (record: Grouped | undefined): number[] =>
    isTime(record?.start) ? aligned.startsOf(record.start) : [];
  const inWindow = (record: Grouped, id: number, isShared: boolean): Regrouping => {
    const own = isShared ? { ...record } : record;
    own.start = aligned.shownStartOf(id);
    own.end = aligned.endOf(id);
    return own;
  };
  return (old, now, isSameKey) => {
    if (!aligned.overlap && isTime(old?.start) && isTime(now?.start)) {
      const leaving = aligned.startOf(old.start);
      const entering = aligned.startOf(now.start);
      return paired(inWindow(old, leaving, false), inWindow(now, entering, false), isSameKey && leaving === entering);
    }
    const left = windowsOf(old);
    const entered = windowsOf(now);
    const refused = now === undefined || isTime(now.start) ? undefined : now;
    const records: Regrouping[] = [];
    // Both lists have the latest window first.
    for (let i = 0, j = 0; i < left.length || j < entered.length; ) {
      const id = Math.max(i < left.length ? left[i]! : -Infinity, j < entered.length ? entered[j]! : -Infinity);
      const leaving = i < left.length && left[i] === id ? inWindow(old!, id, ++i < left.length) : undefined;
      const entering = j < entered.length && entered[j] === id ? inWindow(now!, id, ++j < entered.length) : undefined;
      for (const record of paired(leaving, entering, isSameKey)) records.push(record);
    }
    if (refused === undefined) return records;
    refused.start = new RangeError(`The time of its window is ${show(refused.start)}.`);
    return [...records, refused];
  };
}

/** The fields that the aggregates read, if they need no more of a row. A row that may be rejected is sent whole. */
function numericFieldsOf(specs: AggregateSpecs): string[] | undefined {
  const inputs = Object.values(specs).flatMap((spec) => (spec.kind === 'fold' ? [undefined] : accessorsOf(spec)));
  return inputs.every((input) => typeof input === 'string') ? [...new Set(inputs)] : undefined;
}
