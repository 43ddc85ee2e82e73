/** Turns the stateless steps after an actor into plain calls, so that a record goes through them without a queue. */
import { resultsOf, synchronous } from '../../base/callback.js';
import { placed, show } from '../../base/errors.js';
import type { StatelessStep } from '../../plan/logical.js';

type Push = (record: unknown) => void;

/** Returns what `work` does, or nothing if the record has been rejected for throwing. */
type Guard = <T>(step: string, record: unknown, work: () => T) => T | undefined;

export interface Branch {
  readonly through: readonly StatelessStep[];
  readonly end: Push;
}

/** A step that several branches share runs once for each record. */
export function fuse(branches: readonly Branch[], guard: Guard | undefined, depth: number = 0): Push {
  const pushes = branches.filter(({ through }) => through.length === depth).map(({ end }) => end);
  for (const step of new Set(branches.flatMap(({ through }) => through[depth] ?? []))) {
    const onward = branches.filter(({ through }) => through[depth] === step);
    const link = guard === undefined ? step : guarded(step, guard);
    pushes.push(LINKS[link.kind](link, fuse(onward, guard, depth + 1)));
  }
  if (pushes.length === 1) return pushes[0]!;
  return (record) => {
    for (let i = 0; i < pushes.length; i++) pushes[i]!(record);
  };
}

/** All of a record's results are made before any is passed on, so a throw leaves nothing to take back. */
function guarded({ kind, name, fn }: StatelessStep, guard: Guard): StatelessStep {
  const results = (record: unknown): unknown[] => {
    const result = synchronous(fn(record));
    if (kind === 'flatMap') return [...resultsOf("flatMap's function", result)];
    return kind === 'map' ? [result] : result ? [record] : [];
  };
  return { kind: 'flatMap', name, fn: (record) => guard(name, record, () => results(record)) ?? [] };
}

// A throw from a later step passes through these too, but keeps the step and record that it already names.
const LINKS: Record<StatelessStep['kind'], (step: StatelessStep, next: Push) => Push> = {
  map:
    ({ name, fn }, next) =>
    (record) => {
      try {
        next(synchronous(fn(record)));
      } catch (error) {
        throw placed(error, { step: name, record: show(record) });
      }
    },
  filter:
    ({ name, fn }, next) =>
    (record) => {
      try {
        if (synchronous(fn(record))) next(record);
      } catch (error) {
        throw placed(error, { step: name, record: show(record) });
      }
    },
  flatMap:
    ({ name, fn }, next) =>
    (record) => {
      try {
        for (const result of resultsOf("flatMap's function", fn(record))) next(result);
      } catch (error) {
        throw placed(error, { step: name, record: show(record) });
      }
    },
};
