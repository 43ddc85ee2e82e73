import { inputsOf, isBlockSource } from './logical.js';
import { isKeyed, type Plan, versionsOf } from './physical.js';

/** The plan without its functions: what must be equal on every thread. */
export function outlineOf(plan: Plan): string {
  const outline = plan.steps.map((step) => ({
    id: step.id,
    kind: step.kind,
    inputs: inputsOf(step).map((route) => [route.side, route.from.id, ...route.through.map((link) => link.name)]),
    state: isKeyed(step) && [step.schema, [...versionsOf(step)]],
    isOrdered: step.kind === 'async' && step.isOrdered,
    source: step.kind === 'source' && [isBlockSource(step.source), step.isBootstrap, { ...step.time, of: undefined }],
  }));
  return JSON.stringify([outline, plan.metrics.map(({ name, kind }) => [name, kind])]);
}
