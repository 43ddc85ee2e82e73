/** Finds what a job computes and then drops, which is most often a forgotten `to`. */

import { MillraceError, show } from '../../base/errors.js';
import { PROCESS } from '../../operators/process/descriptor.js';
import type { ProcessStep } from '../../operators/process/step.js';
import { isTable } from '../../operators/table/descriptor.js';
import {
  inputsOf,
  isHostLogged,
  type LogicalPlan,
  type LogicalStep,
  type Route,
  type StatelessStep,
} from '../../plan/logical.js';
import { takesEmit } from './process.js';
import { StreamBuilder } from './stream.js';
import { isKeptTable } from './tables/kept.js';

const ADVICE = "End each stream with a sink, such as .to('screen', stdout()).";

/** Returns warnings, or throws if the job has no effect at all. Returned streams count as read, as in a simulation. */
export function looseEndsOf(
  { steps, ports }: LogicalPlan,
  stateless: readonly StatelessStep[],
  returned: unknown,
): string[] {
  // A host may push to an input only to have its records logged.
  if (!steps.some((step) => isSelfSufficient(step) || isHostLogged(step))) {
    throw new MillraceError(`The job has no sink, so its results would go nowhere. ${ADVICE}`);
  }
  const routes = [...steps.flatMap(inputsOf), ...Object.values(returned ?? {}).flatMap(routesOf)];
  const taken = new Set([
    ...routes.flatMap(({ from, through }) => [
      from,
      ...through,
      ...((from.kind === 'source' && from.beforeTime) || []),
    ]),
    ...(ports?.values() ?? []),
  ]);
  const hasSink = steps.some((step) => step.kind === 'sink' || isKeptTable(step));
  const dropped = steps.filter((step) => !taken.has(step) && (isTable(step) ? !hasSink : hasResults(step)));
  return [
    ...dropped.map((step) =>
      isTable(step)
        ? `Nothing takes the rows of ${show(step.id)}. Send it to a sink with to(id, sink), or return it from the job's function.`
        : `Nothing takes the records of ${show(step.id)}. ${ADVICE}`,
    ),
    ...stateless
      .filter((step) => !taken.has(step))
      .map(({ kind, name }) => `${name}, never runs: ${kind} returns a new stream, and that leads to no sink.`),
  ];
}

function routesOf(port: unknown): readonly Route[] {
  return port instanceof StreamBuilder ? StreamBuilder.routesOf(port) : [];
}

/** Whether a step is useful with nothing downstream: a table can be queried, and callbacks may have side effects. */
function isSelfSufficient(step: LogicalStep): boolean {
  return step.kind === 'sink' || step.kind === 'async' || isTable(step) || isProcess(step);
}

function isProcess(step: LogicalStep): step is ProcessStep {
  return step.kind === 'keyed' && step.type === PROCESS;
}

function hasResults(step: LogicalStep): boolean {
  return isProcess(step) ? [step.onRecord, step.onTimer].some(takesEmit) : !isSelfSufficient(step);
}
