/**
 * Checks that key types agree, before a checkpoint completes and so before its output is committed. No single partition
 * could do that: the same key in two types, such as 7 and '7', hashes to different partitions.
 */

import { MillraceError, show } from '../../base/errors.js';
import { describeKeyTypes, isSpeltOtherwise, mayMiss } from '../../data/stored/key-types.js';
import { declaredId } from '../../plan/logical.js';
import { isKeyed, type KeyedStep, keyFieldsOf, type Plan, stepOf } from '../../plan/physical.js';
import { type StepSnapshot, snapshotOf } from '../stored/snapshot.js';

/** `steps` have the types that this run has seen. Returns them with those of the stored keys added, or throws. */
export function withKeyTypesChecked(
  steps: readonly StepSnapshot[],
  restored: readonly StepSnapshot[],
  plan: Plan,
): StepSnapshot[] {
  const keyed = plan.steps.filter(isKeyed);
  const all = new Map(keyed.map((step) => [step.id, allTypesOf(step, steps, restored)]));
  for (const step of keyed) {
    const types = all.get(step.id)!;
    if (step.rightKey !== undefined) {
      checkMeet(step, types, types.slice(step.key.length), (i) => `the right side's ${show(step.rightKey![i])}`);
    } else if (step.operator.partitioning?.looksUp !== undefined) {
      const { id, key } = stepOf(plan, step.operator.partitioning.looksUp) as KeyedStep;
      checkMeet(step, types, all.get(id)!, (i) => `${show(key[i])} of the table ${show(id)}`);
    }
  }
  return steps.map((step) =>
    step.kind === 'keyed' ? { ...step, keyTypes: all.get(step.id), storedKeyTypes: undefined } : step,
  );
}

function allTypesOf(step: KeyedStep, steps: readonly StepSnapshot[], restored: readonly StepSnapshot[]): number[] {
  const { keyTypes: seen, storedKeyTypes } = snapshotOf(steps, 'keyed', step.id)!;
  const hasKeys = !step.operator.state?.isEmpty && !step.schema.isDisposable;
  const stored = hasKeys ? (storedKeyTypes ?? snapshotOf(restored, 'keyed', step.id)?.keyTypes) : [];
  return keyFieldsOf(step).map((field, i) => {
    const [now, before] = [seen?.[i] ?? 0, stored?.[i] ?? 0];
    if (!isSpeltOtherwise(now, before)) return now | before;
    const id = declaredId(step);
    throw new MillraceError(
      `The key field ${show(field)} held ${describeKeyTypes(before)} when the step's state was stored, and now holds ` +
        `${describeKeyTypes(now)}, which would never find that state. Convert the field back with map before keyBy, or ` +
        `drop the state with \`millrace reset DIR --state ${show(id)}\`.`,
      { step: id },
    );
  });
}

function checkMeet(
  step: KeyedStep,
  own: readonly number[],
  other: readonly number[],
  nameOf: (i: number) => string,
): void {
  for (const [i, field] of step.key.entries()) {
    if (own[i] === 0 || other[i] === 0 || !mayMiss(own[i]!, other[i]!)) continue;
    throw new MillraceError(
      `The key field ${show(field)} holds ${describeKeyTypes(own[i]!)}, and ${nameOf(i)} holds ` +
        `${describeKeyTypes(other[i]!)}. Keys of different types never match: 7, 7n and '7' are three keys. Give both one ` +
        'type, where they are read or with map before keyBy.',
      { step: step.id },
    );
  }
}
