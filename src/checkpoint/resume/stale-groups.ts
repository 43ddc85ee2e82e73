/**
 * Finds the `groupBy` steps whose state no longer matches their table's rows. They are rebuilt in place, so that their
 * changes continue from the rows that later steps last received (`operators/table/aggregates.ts`).
 */

import { isDeepStrictEqual } from 'node:util';
import { show } from '../../base/errors.js';
import { type GroupDigests, sumOfDigests } from '../../plan/operator.js';
import { isKeyed, type KeyedStep, type Plan, type Step, stepOf, versionsOf } from '../../plan/physical.js';
import { TO_DISCARD } from '../../state/cache/restoration.js';
import type { Manifest } from '../stored/manifest.js';
import { type StepSnapshot, snapshotOf } from '../stored/snapshot.js';

/** A group is stale if it is one of `edited`, or if its table's rows are dropped or migrated. */
export function withStaleGroups(
  steps: readonly StepSnapshot[],
  plan: Plan,
  edited: readonly string[],
  warn: (message: string) => void,
): StepSnapshot[] {
  const stale = new Map<string, KeyedStep>();
  for (const step of plan.steps.filter(isKeyed)) {
    const table = stepOf(plan, step.schema.builtFrom) as KeyedStep | undefined;
    if (table === undefined || snapshotOf(steps, 'keyed', step.id) === undefined) continue;
    const isEdited = edited.includes(step.id);
    if (!isEdited && isDeepStrictEqual(snapshotOf(steps, 'keyed', table.id)?.versions, versionsOf(table))) continue;
    const why = isEdited
      ? 'its functions now give other values'
      : `the rows of ${show(table.id)} were discarded or migrated`;
    warn(`${step.id}: It is built again, since ${why}.`);
    stale.set(step.id, step);
  }
  // A group's in-flight changes are dropped, since the rows that it is rebuilt from already include them.
  return steps.map((step) => {
    if (!stale.has(step.id)) return step;
    if (step.kind === 'input') return { ...step, parts: step.parts.map((part) => ({ ...part, inFlight: undefined })) };
    if (step.kind !== 'keyed') return step;
    const dropped = stale.get(step.id)!.operator.state?.droppedOnRebuild;
    const slots = step.slots.map((name) => (dropped?.test(name) ? TO_DISCARD : name));
    return { ...step, slots, keyTypes: [], isStale: true };
  });
}

/**
 * The groups whose functions now give different values for their table's rows than at the checkpoint, except those that
 * `migrate` has updated. `found` has each worker's digests.
 */
export function editedGroupsOf({ steps }: Manifest, plan: Plan, found: readonly GroupDigests[]): string[] {
  const digests = sumOfDigests(found);
  const isEdited = (group: KeyedStep): boolean => {
    const table = group.schema.builtFrom;
    const stored = table === undefined ? undefined : snapshotOf(steps, 'keyed', table)?.groupDigests?.get(group.id);
    const own = snapshotOf(steps, 'keyed', group.id);
    if (stored === undefined || stored === (digests.get(group.id) ?? 0) || own?.isStale) return false;
    return isDeepStrictEqual(own?.versions, versionsOf(group));
  };
  return plan.steps.filter(isKeyed).flatMap((step) => (isEdited(step) ? step.id : []));
}

/** Whether the step has to be given all the rows of the one that it is built from. */
export function isToBeBuilt(steps: readonly StepSnapshot[], step: Step): boolean {
  const stored = snapshotOf(steps, 'keyed', step.id);
  return isKeyed(step) && step.schema.builtFrom !== undefined && (stored === undefined || stored.isStale === true);
}
