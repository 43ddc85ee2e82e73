/**
 * Lowers a logical plan to a physical one. Every rewrite is here or is called from here: operators replace their steps
 * by several, kept tables get their sink, and each edge gets its way of sending, such as combining before the shuffle.
 */

import { MillraceError } from '../base/errors.js';
import { type KeeperMaker, keeperSinksOf } from './kept.js';
import {
  BROADCAST,
  declaredId,
  hasTime,
  inputsOf,
  LEFT,
  type LogicalPlan,
  type LogicalStep,
  mayIdle,
  type OperatorStep,
  originsOf,
  type Route,
  timeOriginsOf,
  upstreamOf,
} from './logical.js';
import {
  type Edge,
  isKeyed,
  isParsedByAll,
  isShuffled,
  type KeyedStep,
  type Plan,
  type Step,
  timeTraitsOf,
} from './physical.js';
import { checkNeeds, needOf } from './upserts.js';

/** `keeperOf` gives a sink that stands in for the kept tables' own. */
export function lower(logical: LogicalPlan, keeperOf?: KeeperMaker): Plan {
  const parts = expanded(logical.steps);
  const described = parts.map((step) => (step.kind === 'keyed' ? describe(step, parts) : step));
  const steps = [...described, ...keeperSinksOf(described, keeperOf)];
  const byId = new Map(steps.map((step) => [step.id, step]));
  const twin = steps.find((step) => byId.get(step.id) !== step);
  if (twin !== undefined)
    throw new MillraceError('Millrace needs this id for a part of another step. Choose another.', { step: twin.id });
  const ports = new Map([...(logical.ports ?? [])].map(([name, step]) => [name, step && byId.get(step.id)]));
  const edges = edgesOf(steps);
  checkNeeds(edges);
  return Object.freeze({ ...logical, steps, edges, ports });
}

/** Copies the steps, and lets each operator replace its own. */
function expanded(steps: readonly LogicalStep[]): LogicalStep[] {
  const copies = new Map<LogicalStep, LogicalStep>();
  return steps.flatMap((step): readonly LogicalStep[] => {
    const inputs = inputsOf(step).map((route) => ({ ...route, from: copies.get(route.from)! }));
    const copy = 'inputs' in step ? { ...step, inputs } : step;
    const parts = (copy.kind === 'keyed' && copy.type.lower?.(copy)) || [copy];
    copies.set(step, parts.at(-1)!);
    return parts;
  });
}

/** Adds the descriptor and schema to the step in place, since routes refer to that object. */
function describe(step: OperatorStep, all: readonly LogicalStep[]): KeyedStep {
  const { type, key, rightKey, spreadBy = key.length, partOf } = step;
  const readers = all.flatMap((other) =>
    inputsOf(other).flatMap((route) => (route.from === step ? { step: other, route } : [])),
  );
  const operator = type.describe(step, readers);
  const part = partOf && { of: partOf.id, isFirst: !step.inputs.some(({ from }) => declaredId(from) === partOf.id) };
  return Object.assign(step, {
    operator,
    schema: { ...operator.schema, operator: type.name, key, rightKey, spreadBy, part },
  });
}

function edgesOf(steps: readonly Step[]): Edge[] {
  const edges = new Map<string, Edge>();
  for (const to of steps) {
    const feeders = to.kind === 'rejects' ? rejectersOf(steps, to).map((from) => ({ from, side: LEFT })) : inputsOf(to);
    for (const feeder of feeders as readonly Pick<Route, 'from' | 'side' | 'awaited' | 'isTimeOnly'>[]) {
      const { side, awaited = 'always' } = feeder;
      const from = feeder.from as Step;
      const name = JSON.stringify([from.id, to.id, side]);
      edges.set(name, {
        name,
        from,
        to,
        side,
        routes: inputsOf(to).filter((route) => route.from === from && route.side === side),
        kind: feeder.isTimeOnly ? 'time' : kindOf(from, to, side),
        need: needOf(from, to, steps),
        drivesTime: side >= BROADCAST ? awaited !== 'never' : drivesTime(from, to, steps),
        isForBootstrap: awaited === 'in the bootstrap',
      });
    }
  }
  return [...edges.values()];
}

function rejectersOf(steps: readonly Step[], rejects: Step): Step[] {
  return steps.filter((step) => step.kind !== 'sink' && !originsOf(step).has(rejects));
}

function kindOf(from: Step, to: Step, side: number): Edge['kind'] {
  if (to.kind === 'rejects') return 'rejects';
  if (side >= BROADCAST) return 'broadcast';
  if (!isShuffled(to)) return 'forward';
  // A step does not wait for an idle sender, so partial aggregates buffered in one would arrive late.
  const mayBeLate = mayIdle(from) && timeTraitsOf(to).waitsForWatermark;
  if (isKeyed(to) && to.operator.partitioning?.combiner !== undefined && !mayBeLate) return 'combined';
  return isParsedByAll(from) ? 'ordered' : 'shuffle';
}

/** An input without event time never holds back one that has it, unless the step or a later one waits for all to end. */
function drivesTime(from: Step, to: Step, steps: readonly Step[]): boolean {
  const isAwaited = steps.some((step) => timeTraitsOf(step).waitsForEnd && upstreamOf(step).has(to));
  return (
    isAwaited || timeTraitsOf(to).isOnWallClock || timeOriginsOf(from).some(hasTime) || !timeOriginsOf(to).some(hasTime)
  );
}
