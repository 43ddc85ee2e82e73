/**
 * A window that fires more than once gives upserts: each result takes the place of the one before. A step that adds its
 * records up or pairs them would count every one, so it is given only each window's last.
 */
import { show } from './errors.js';
import { declaredId, inputsOf, type Plan, type Step, type WindowStep } from './plan.js';

/** Which of a window's results a step needs. It is `both` if some of the steps after it need all, and some the last. */
export type Need = 'all' | 'last' | 'both';

/** What the results that a window is giving are. Its operator sets this, and its output routes them by it. */
export interface Firing {
  /** A `repeat` says again what the window's last upsert said, for the steps that were not given that. */
  kind: 'settled' | 'upsert' | 'repeat';
}

/** With a trigger of its own and an evictor, each firing is of other records, as those of a sliding window are. */
export function givesUpserts(step: Step): step is WindowStep {
  if (step.kind !== 'window' || step.fn.kind === 'first') return false;
  if (step.trigger === undefined) return step.latenessMs > 0;
  return step.evictor === undefined || step.trigger.kind === 'early';
}

export function needOf(step: Step, window: WindowStep, plan: Plan): Need {
  if (!passesOn(step)) return countsEach(step, window) ? 'last' : 'all';
  const needs = new Set(readersOf(step, plan).map((reader) => needOf(reader, window, plan)));
  return needs.size > 1 ? 'both' : ([...needs][0] ?? 'all');
}

export function mixedNeedsProblem(step: Step, window: WindowStep): string {
  return (
    `The window ${show(declaredId(window.id))} fires more than once, and its results go through ${show(step.id)} both ` +
    "to a step that adds them up, which must have only each window's last, and to one that takes them all. Keep only " +
    `the final rows before ${show(step.id)}, with filter((row) => row.final), or give each of the two a step of its own.`
  );
}

/** The steps that are sure to be given an upsert that they cannot pass on rightly, each with its window. */
export function mixedNeedsOf(plan: Plan): [Step, WindowStep][] {
  return plan.steps.flatMap((step) =>
    inputsOf(step).flatMap(({ from, through }): [Step, WindowStep][] => {
      if (!givesUpserts(from) || through.some(({ kind }) => kind !== 'map')) return [];
      const isSure = (from.trigger?.kind ?? 'early') === 'early' && from.fn.kind === 'aggregate' && !from.fn.finish;
      return isSure && needOf(step, from, plan) === 'both' ? [[step, from]] : [];
    }),
  );
}

/** It keeps nothing from one record to the next, so its results are upserts if its records are. */
function passesOn(step: Step): boolean {
  if (step.kind === 'process') return Object.keys(step.state).length === 0;
  return step.kind === 'lookup' || step.kind === 'external lookup' || step.kind === 'async';
}

function countsEach(step: Step, window: WindowStep): boolean {
  if (step.kind === 'window') return step.fn.kind !== 'first' || step.fn.marking !== undefined;
  if (step.kind !== 'table') return step.kind === 'join';
  // Merging changes a session's bounds, so in a table with a row for each session the superseded ones would stay.
  return step.merge.kind === 'aggregate' || (window.window.kind === 'session' && step.key.length > window.key.length);
}

function readersOf(step: Step, { steps }: Plan): Step[] {
  return steps.filter((other) => inputsOf(other).some(({ from }) => from === step));
}
