/**
 * A window that fires more than once gives upserts: each result takes the place of the one before. A step that adds its
 * records up or pairs them would count every one, so it is given only each window's last.
 */

import { MillraceError, show } from '../base/errors.js';
import type { Upserts } from './descriptor.js';
import { inputsOf } from './logical.js';
import { type Edge, isKeyed, type KeyedStep, type Step } from './physical.js';

/** Which of a window's results a step needs. It is `both` if some of the steps after it need all, and some the last. */
export type Need = 'all' | 'last' | 'both';

/** The kind of the results that a window is emitting. Its operator sets this, and its output routes them by it. */
export interface Firing {
  /** A `repeat` is the window's last upsert again, for the steps that take only final results. */
  kind: 'settled' | 'upsert' | 'repeat';
}

export function needOf(from: Step, to: Step, steps: readonly Step[]): Need {
  const upserts = isKeyed(from) ? from.operator.upserts?.gives : undefined;
  return upserts === undefined ? 'all' : needFor(upserts, to, steps);
}

/** Refuses a step whose readers disagree on upserts, if it is sure to get one. Behind a filter it may get none. */
export function checkNeeds(edges: readonly Edge[]): void {
  for (const edge of edges.filter(({ need }) => need === 'both')) {
    const isUnfiltered = edge.routes.some(({ through }) => through.every(({ kind }) => kind === 'map'));
    if (!isUnfiltered || !(edge.from as KeyedStep).operator.upserts!.gives!.areCertain) continue;
    throw new MillraceError(mixedNeedsProblem(edge), { step: edge.to.id });
  }
}

export function mixedNeedsProblem({ from, to }: Edge): string {
  return (
    `The window ${show(from.id)} fires more than once, and its results go through ${show(to.id)} both ` +
    "to a step that adds them up, which must have only each window's last, and to one that takes them all. Keep only " +
    `the final rows before ${show(to.id)}, with filter((row) => row.final), or give each of the two a step of its own.`
  );
}

function needFor(upserts: Upserts, step: Step, steps: readonly Step[]): Need {
  const own = isKeyed(step)
    ? (step.operator.upserts?.needs?.(upserts) ?? 'all')
    : step.kind === 'async'
      ? 'passes'
      : 'all';
  if (own === 'all' || own === 'last') return own;
  const readers = steps.filter((other) => inputsOf(other).some(({ from }) => from === step));
  const needs = new Set(readers.map((reader) => needFor(upserts, reader, steps)));
  if (needs.size < 2 && !needs.has('both')) return [...needs][0] ?? 'all';
  return own === 'passes' ? 'both' : 'last';
}
