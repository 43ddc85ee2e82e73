/**
 * A window that fires more than once gives upserts: each result takes the place of the one before. A step that adds its
 * records up or pairs them would count every one, so it is given only each window's last.
 */
import { show } from '../base/errors.js';
import { declaredId, inputsOf, type Plan, type SlotSpec, type Step, type WindowStep } from './logical.js';

/** Which of a window's results a step needs. It is `both` if some of the steps after it need all, and some the last. */
export type Need = 'all' | 'last' | 'both';

/** What the results that a window is giving are. Its operator sets this, and its output routes them by it. */
export interface Firing {
  /** A `repeat` says again what the window's last upsert said, for the steps that were not given that. */
  kind: 'settled' | 'upsert' | 'repeat';
}

/** The results of these steps are upserts if their records are. */
const PASSING: readonly Step['kind'][] = ['process', 'lookup', 'external lookup', 'async'];
const ADDING: readonly SlotSpec['kind'][] = ['aggregating', 'reducing'];

/**
 * An evictor that runs after the function, or beside a count trigger, makes each firing one of other records, as those
 * of a sliding window are.
 */
export function givesUpserts(step: Step): step is WindowStep {
  if (step.kind !== 'window' || step.fn.kind === 'first') return false;
  const { trigger, evictor, latenessMs } = step;
  if (evictor !== undefined && (evictor.after || trigger?.kind === 'count')) return false;
  return trigger !== undefined || latenessMs > 0;
}

export function needOf(step: Step, window: WindowStep, plan: Plan): Need {
  if (countsEach(step, window)) return 'last';
  if (!PASSING.includes(step.kind)) return 'all';
  const needs = new Set(readersOf(step, plan).map((reader) => needOf(reader, window, plan)));
  if (needs.size < 2 && !needs.has('both')) return [...needs][0] ?? 'all';
  // What has state may well be taking the upserts apart itself, so it is not refused. The last alone are never wrong.
  return step.kind === 'process' && Object.keys(step.state).length > 0 ? 'last' : 'both';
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

function countsEach(step: Step, window: WindowStep): boolean {
  if (step.kind === 'window') return step.fn.kind !== 'first' || step.fn.marking !== undefined;
  if (step.kind === 'process') return Object.values(step.state).some(({ kind }) => ADDING.includes(kind));
  if (step.kind !== 'table') return step.kind === 'join';
  // Merging changes a session's bounds, so in a table with a row for each session the superseded ones would stay.
  const isBySession = window.window.kind === 'session' && step.key.some((field) => !window.key.includes(field));
  return step.merge.kind === 'aggregate' || isBySession;
}

function readersOf(step: Step, { steps }: Plan): Step[] {
  return steps.filter((other) => inputsOf(other).some(({ from }) => from === step));
}
