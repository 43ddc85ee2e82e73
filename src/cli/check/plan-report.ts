/** What a job's plan says by itself. */

import { durationText } from '../../base/duration.js';
import type { Sink } from '../../contracts/connector.js';
import { KEEPER_ID } from '../../contracts/internal/external-table.js';
import { boundingRemedyOf, unboundedStateOf } from '../../plan/bounds.js';
import {
  BROADCAST,
  declaredId,
  inputsOf,
  isKeyed,
  type KeyedStep,
  type Plan,
  type SourceStep,
  type Step,
  type TtlSpec,
} from '../../plan/logical.js';
import { meaningOf, signatureOf } from '../../checkpoint/stored/version-2.js';

export interface PlanReport {
  readonly steps: readonly {
    readonly id: string;
    readonly kind: Step['kind'];
    readonly description: string;
    readonly key: readonly string[];
    /** `through` has the kinds of the stateless steps on the way. */
    readonly inputs: readonly { from: string; through: readonly string[]; isBroadcast: boolean }[];
  }[];
  readonly sinks: readonly { readonly id: string; readonly guarantee: Sink<unknown>['guarantee'] }[];
  readonly unbounded: readonly { readonly id: string; readonly states: readonly string[]; readonly remedy: string }[];
}

/** The steps as the job has them, without those that do a part of another's work. */
export function declaredStepsOf({ steps }: Plan): Step[] {
  return steps
    .filter(({ id }) => id === declaredId(id))
    .map((step) => (step.kind === 'window' ? (step.declared ?? step) : step));
}

export function planReportOf(plan: Plan): PlanReport {
  const steps = declaredStepsOf(plan);
  return {
    steps: steps.map((step) => ({
      id: step.id,
      kind: step.kind,
      description: describe(step),
      key: isKeyed(step) ? step.key : [],
      inputs: inputsOf(step).map(({ from, through, side }) => ({
        from: from.id,
        // What leads from a table to its groups is the engine's own.
        through: step.kind === 'table' && step.merge.kind === 'groupBy' ? [] : through.map(({ kind }) => kind),
        isBroadcast: side >= BROADCAST,
      })),
    })),
    sinks: steps.filter((step) => step.kind === 'sink').map(({ id, sink }) => ({ id, guarantee: sink.guarantee })),
    unbounded: steps
      .filter(isKeyed)
      .map((step) => ({ id: step.id, states: unboundedStateOf(step), remedy: boundingRemedyOf(step) }))
      .filter(({ states }) => states.length > 0),
  };
}

function describe(step: Step): string {
  if (step.kind === 'source') return describeSource(step);
  if (step.kind === 'rejects') return 'rejected records';
  if (step.kind === 'async') return `async calls, ${step.concurrency} at a time on each worker`;
  if (step.kind !== 'sink') return describeKeyed(step);
  return step.id === KEEPER_ID ? 'commits the kept tables' : step.isOutput ? 'output to the host' : 'sink';
}

function describeSource({ isInput, isBootstrap, time }: SourceStep): string {
  const kind = `${isBootstrap ? 'bootstrap ' : ''}${isInput ? 'input from the host' : 'source'}`;
  if (time === undefined) return `${kind}, no event time`;
  if (time.of === undefined) return `${kind}, ingestion time`;
  const disorder = time.disorderMs === Infinity ? 'any' : durationText(time.disorderMs);
  return `${kind}, time from ${typeof time.of === 'string' ? time.of : 'a function'}, disorder ${disorder}`;
}

function describeKeyed(step: KeyedStep): string {
  const { description } = meaningOf(signatureOf(step));
  if (step.kind === 'table') return description + ttlText(step.ttl) + (step.keptIn ? ', kept outside' : '');
  if (step.kind === 'lookup') return description.replace('lookup', () => `lookup of ${step.table}`);
  const states = Object.entries(step.kind === 'process' ? step.state : {});
  if (states.length === 0) return description;
  return `${description}: ${states.map(([name, { kind, ttl }]) => `${name} (${kind}${ttlText(ttl)})`).join(', ')}`;
}

function ttlText(ttl: TtlSpec | undefined): string {
  return ttl === undefined ? '' : `, ttl ${durationText(ttl.ttlMs)}${ttl.clock === 'wall' ? ' on the wall clock' : ''}`;
}
