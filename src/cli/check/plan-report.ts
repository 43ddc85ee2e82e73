/** What a job's plan says by itself. */

import { durationText } from '../../base/duration.js';
import type { Sink } from '../../contracts/connector.js';
import { BROADCAST, inputsOf, type SourceStep } from '../../plan/logical.js';
import { declaredStepsOf, isKeyed, type Plan, type Step } from '../../plan/physical.js';

export interface PlanReport {
  readonly steps: readonly {
    readonly id: string;
    readonly kind: string;
    readonly description: string;
    readonly key: readonly string[];
    /** `through` has the kinds of the stateless steps on the way. */
    readonly inputs: readonly { from: string; through: readonly string[]; isBroadcast: boolean }[];
  }[];
  readonly sinks: readonly { readonly id: string; readonly guarantee: Sink<unknown>['guarantee'] }[];
  readonly unbounded: readonly { readonly id: string; readonly states: readonly string[]; readonly remedy: string }[];
}

export function planReportOf(plan: Plan): PlanReport {
  const steps = declaredStepsOf(plan);
  return {
    steps: steps.map((step) => ({
      id: step.id,
      kind: isKeyed(step) ? step.type.name : step.kind,
      description: describe(step),
      key: isKeyed(step) ? step.key : [],
      inputs: inputsOf((isKeyed(step) && step.partOf) || step).map(({ from, through, side }) => ({
        from: from.id,
        through: through.filter((link) => !link.isInternal).map(({ kind }) => kind),
        isBroadcast: side >= BROADCAST,
      })),
    })),
    sinks: steps.filter((step) => step.kind === 'sink').map(({ id, sink }) => ({ id, guarantee: sink.guarantee })),
    unbounded: steps.filter(isKeyed).flatMap(({ id, operator }) => {
      const { unbounded } = operator.words ?? {};
      return unbounded?.states.length ? { id, ...unbounded } : [];
    }),
  };
}

function describe(step: Step): string {
  if (step.kind === 'source') return describeSource(step);
  if (step.kind === 'rejects') return 'rejected records';
  if (step.kind === 'async') return `async calls, ${step.concurrency} at a time on each worker`;
  if (step.kind !== 'sink') return step.operator.words?.summary ?? step.schema.description;
  return step.isInternal ? 'commits the kept tables' : step.isOutput ? 'output to the host' : 'sink';
}

function describeSource({ isInput, isBootstrap, time }: SourceStep): string {
  const kind = `${isBootstrap ? 'bootstrap ' : ''}${isInput ? 'input from the host' : 'source'}`;
  if (time === undefined) return `${kind}, no event time`;
  if (time.of === undefined) return `${kind}, ingestion time`;
  const disorder = time.disorderMs === Infinity ? 'any' : durationText(time.disorderMs);
  return `${kind}, time from ${typeof time.of === 'string' ? time.of : 'a function'}, disorder ${disorder}`;
}
