import { MAX_TIME_MS } from '../../base/duration.js';
import { show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import { isScalar } from '../../data/stored/key.js';
import { type AggregateSpecs, accessorsOf } from '../shared/aggregates.js';
import { type AlignedWindows, alignedWindowsOf } from '../window/aligned/bounds.js';
import type { GroupSpec, Regrouping } from './step.js';

type Grouped = Regrouping & { readonly start: unknown };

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
  const trimmed = `{ ${(read ?? []).map((name) => `${property(name)}: row[${quote(name)}]`)} }`;
  return generate(
    { ...bindings, isScalar, pair: window === undefined ? paired : pairedByWindow(alignedWindowsOf(window.spec)!) },
    `const regrouping = (row, isLeaving, isStored) => {
      const group = { ${fields.join(', ')}, '#before': undefined, '#after': undefined, '#isStored': isStored };
      const sent = ${read !== undefined && window === undefined} && ${isUsable} ? ${trimmed} : row;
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

/** The records come with the row's time as their `start`. One with no valid time gets a key that is rejected. */
function pairedByWindow(
  aligned: AlignedWindows,
): (old: Grouped | undefined, now: Grouped | undefined, isSame: boolean) => Regrouping[] {
  const isTime = (time: unknown): time is number => typeof time === 'number' && Math.abs(time) <= MAX_TIME_MS;
  const windowsOf = (record: Grouped | undefined): Map<number, Regrouping> => {
    const starts = isTime(record?.start) ? aligned.startsOf(record.start) : [];
    return new Map(starts.map((id) => [id, { ...record!, start: aligned.shownStartOf(id), end: aligned.endOf(id) }]));
  };
  return (old, now, isSameKey) => {
    const [left, entered] = [windowsOf(old), windowsOf(now)];
    const records = [...new Set([...left.keys(), ...entered.keys()])].flatMap((id) =>
      paired(left.get(id), entered.get(id), isSameKey),
    );
    return now === undefined || isTime(now.start)
      ? records
      : [...records, { ...now, start: new RangeError(`The time of its window is ${show(now.start)}.`) } as Grouped];
  };
}

/** The fields that the aggregates read, if they need no more of a row. A row that may be rejected is sent whole. */
function numericFieldsOf(specs: AggregateSpecs): string[] | undefined {
  const inputs = Object.values(specs).flatMap((spec) => (spec.kind === 'fold' ? [undefined] : accessorsOf(spec)));
  return inputs.every((input) => typeof input === 'string') ? [...new Set(inputs)] : undefined;
}
