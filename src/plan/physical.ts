/** A job as it runs: steps whose operators have described themselves, and the edges between them. */

import { type Key, KeyReader, type Keys } from '../data/stored/key.js';
import type { Descriptor, TimeTraits } from './descriptor.js';
import {
  type AsyncStep,
  declaredId,
  isBlockSource,
  LEFT,
  type LogicalPlan,
  type LogicalStep,
  type OperatorStep,
  type RejectsStep,
  RIGHT,
  type Route,
  type SinkStep,
  type SourceStep,
} from './logical.js';
import type { Schema } from './stored/schema.js';
import type { Need } from './upserts.js';

export interface KeyedStep extends OperatorStep {
  readonly operator: Descriptor;
  readonly schema: Schema;
}

export type Step = SourceStep | RejectsStep | KeyedStep | AsyncStep | SinkStep;

/** All the records that one step's actors send to another's, by however many routes. */
export interface Edge {
  readonly name: string;
  readonly from: Step;
  readonly to: Step;
  readonly side: number;
  /** Empty for an edge that carries rejects. */
  readonly routes: readonly Route[];
  /** Whether its watermark holds `to` back. */
  readonly drivesTime: boolean;
  /** If true, the edge holds `to` back only until the bootstrap has ended. */
  readonly isForBootstrap: boolean;
  /**
   * - `forward`: to the actor on the same worker.
   * - `rejects`: the same, for what the step rejects.
   * - `shuffle`: to the partition of each record's key.
   * - `ordered`: the same, from the parsers of one block source, which take turns.
   * - `combined`: the same, aggregated first.
   * - `broadcast`: to every worker.
   * - `time`: the same, but only watermarks and barriers.
   */
  readonly kind: 'forward' | 'rejects' | 'shuffle' | 'ordered' | 'combined' | 'broadcast' | 'time';
  /** Which of its results `to` needs, if `from` gives upserts. Otherwise it is `all`. */
  readonly need: Need;
}

export interface Plan extends LogicalPlan<Step> {
  readonly edges: readonly Edge[];
}

export function isKeyed(step: Step): step is KeyedStep {
  return step.kind === 'keyed';
}

export function stepOf({ steps }: Plan, id: string | undefined): Step | undefined {
  return steps.find((step) => step.id === id);
}

/** The steps that the job declared, without the extra ones that lowering split off them. */
export function declaredStepsOf({ steps }: Plan): Step[] {
  return steps.filter((step) => step.id === declaredId(step));
}

export function keyReaderOf(step: KeyedStep, side: number = LEFT, key?: Key): Keys {
  const { spreadBy, operator } = step;
  return (
    operator.partitioning?.keys?.(key) ?? new KeyReader(side === RIGHT ? step.rightKey! : step.key, { key, spreadBy })
  );
}

/** The key fields of the left side, followed by any of the right side. */
export function keyFieldsOf({ key, rightKey = [] }: KeyedStep): string[] {
  return [...key, ...rightKey];
}

/** The versions that are not 0, as a checkpoint has them. */
export function versionsOf({ operator }: KeyedStep): ReadonlyMap<string, number> {
  return new Map(
    [...(operator.versions ?? [])].flatMap(([name, { version }]) => (version > 0 ? [[name, version]] : [])),
  );
}

export function timeTraitsOf(step: Step): TimeTraits {
  return (isKeyed(step) && step.operator.time) || {};
}

export function isParsedByAll(step: LogicalStep): boolean {
  return step.kind === 'source' && isBlockSource(step.source);
}

/**
 * Whether a step's records come to it by their key, or by a sink's route. Those of an ordered `mapAsync` come by their
 * split if all workers parse that, since their results could not be put in order again.
 */
export function isShuffled(step: Step): boolean {
  if (step.kind === 'async') return step.isOrdered && step.inputs.some(({ from }) => isParsedByAll(from));
  if (step.kind === 'sink') return step.sink.route !== undefined;
  return isKeyed(step) && !step.operator.partitioning?.isLocal;
}
