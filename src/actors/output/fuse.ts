/** Turns the stateless steps after an actor into plain calls, so that a record goes through them without a queue. */

import { resultsOf, synchronous } from '../../base/callback.js';
import { placed, show } from '../../base/errors.js';
import type { StatelessStep } from '../../plan/logical.js';
import type { Throws } from '../throws.js';

type Push = (record: unknown) => void;

export interface Branch {
  readonly through: readonly StatelessStep[];
  readonly end: Push;
}

/** A step that several branches share runs once for each record. */
export function fuse(branches: readonly Branch[], throws: Throws, depth: number = 0): Push {
  const pushes = branches.filter(({ through }) => through.length === depth).map(({ end }) => end);
  for (const step of new Set(branches.flatMap(({ through }) => through[depth] ?? []))) {
    const onward = branches.filter(({ through }) => through[depth] === step);
    const link = throws.stateless(step);
    pushes.push(LINKS[link.kind](link, fuse(onward, throws, depth + 1)));
  }
  if (pushes.length === 1) return pushes[0]!;
  return (record) => {
    for (let i = 0; i < pushes.length; i++) pushes[i]!(record);
  };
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
