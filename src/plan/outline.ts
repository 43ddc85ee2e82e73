import { inputsOf, isBlockSource, isKeyed, type Plan, type Step } from './logical.js';
import { signatureOf } from '../checkpoint/stored/version-2.js';
import { slotNameOf } from '../operators/process/slot-names.js';
import { versionsOf } from './versions.js';

/** The plan without its functions: what must be equal on every thread. */
export function outlineOf(plan: Plan): string {
  const outline = plan.steps.map((step) => ({
    id: step.id,
    kind: step.kind,
    inputs: inputsOf(step).map((route) => [route.side, route.from.id, ...route.through.map((link) => link.name)]),
    signature: isKeyed(step) ? signatureOf(step) : undefined,
    state: slotNamesOf(step),
    versions: isKeyed(step) ? [...versionsOf(step)] : undefined,
    isOrdered: step.kind === 'async' && step.isOrdered,
    source: step.kind === 'source' && [isBlockSource(step.source), step.isBootstrap, { ...step.time, of: undefined }],
  }));
  return JSON.stringify([outline, plan.metrics.map(({ name, kind }) => [name, kind])]);
}

function slotNamesOf(step: Step): string[] {
  return Object.entries(step.kind === 'process' ? step.state : {}).map(([name, slot]) => slotNameOf(name, slot));
}
