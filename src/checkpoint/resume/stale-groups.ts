/**
 * Finds the groups and joins whose state no longer matches their tables' rows. They are rebuilt in place, so that their
 * changes continue from the rows that later steps last received (`operators/table/merges/`).
 */

import { isDeepStrictEqual } from 'node:util';
import { show } from '../../base/errors.js';
import { declaredId } from '../../plan/logical.js';
import { type GroupDigests, lackingRowsOf, sumOfDigests } from '../../plan/operator.js';
import { isKeyed, type KeyedStep, type Plan, type Step, stepOf, versionsOf } from '../../plan/physical.js';
import type { Schema } from '../../plan/stored/schema.js';
import { TO_DISCARD } from '../../state/cache/restoration.js';
import type { Manifest } from '../stored/manifest.js';
import { type StepSnapshot, snapshotOf } from '../stored/snapshot.js';

/** A step is stale if it is one of `edited`, if its aggregates have changed, or if its tables' rows have. */
export function withStaleGroups(
  steps: readonly StepSnapshot[],
  plan: Plan,
  edited: readonly string[],
  warn: (message: string) => void,
): StepSnapshot[] {
  const stale = new Map<string, KeyedStep>();
  for (const step of plan.steps.filter(isKeyed)) {
    const { builtFrom } = step.schema;
    if (builtFrom === undefined || snapshotOf(steps, 'keyed', step.id) === undefined) continue;
    const table = builtFrom.find((id) => {
      const [stored, now] = [snapshotOf(steps, 'keyed', id), stepOf(plan, id) as KeyedStep];
      return !isDeepStrictEqual(stored?.versions, versionsOf(now)) || hasOtherAggregates(stored!.schema, now.schema);
    });
    let why =
      table === undefined ? undefined : `the rows of ${show(table)} were discarded, migrated or given other aggregates`;
    if (hasOtherAggregates(snapshotOf(steps, 'keyed', step.id)!.schema, step.schema))
      why = 'its aggregates have changed';
    if (edited.includes(step.id)) why = 'its functions now give other values';
    if (why === undefined) continue;
    if (step.id === declaredId(step)) warn(`${step.id}: It is built again, since ${why}.`);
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

function hasOtherAggregates(stored: Schema, now: Schema): boolean {
  const fieldsOf = ({ groupedFields, reads }: Schema): unknown =>
    groupedFields ?? reads?.flatMap(({ field }) => field ?? []);
  const fractionsOf = ({ reads = [] }: Schema): unknown =>
    reads.flatMap(({ fractions: at }) => (at === undefined ? [] : [at]));
  // A group reads each row again to retract it, so even a function in place of a field may change it.
  const readsOthers =
    stored.aggregates !== undefined &&
    stored.builtFrom !== undefined &&
    !isDeepStrictEqual([fieldsOf(stored), fractionsOf(stored)], [fieldsOf(now), fractionsOf(now)]);
  return readsOthers || !isDeepStrictEqual(stored.aggregates, now.aggregates);
}

/**
 * The groups whose functions now give different values for their table's rows than at the checkpoint, except those that
 * `migrate` has updated. `found` has each worker's digests.
 */
export function editedGroupsOf({ steps }: Manifest, plan: Plan, found: readonly GroupDigests[]): string[] {
  const digests = sumOfDigests(found);
  const isEdited = (group: KeyedStep): boolean => {
    const table = group.schema.builtFrom?.[0];
    const stored = table === undefined ? undefined : snapshotOf(steps, 'keyed', table)?.groupDigests;
    const own = snapshotOf(steps, 'keyed', group.id);
    if (own === undefined || own.isStale) return false;
    if (digests.has(lackingRowsOf(group.id))) return true;
    // A group without functions has no digest, so gaining the first is an edit too.
    if (stored === undefined || (stored.get(group.id) ?? 0) === (digests.get(group.id) ?? 0)) return false;
    return isDeepStrictEqual(own.versions, versionsOf(group));
  };
  return plan.steps.filter(isKeyed).flatMap((step) => (isEdited(step) ? step.id : []));
}

/** Whether the step has to be given all the rows of the one that it is built from. */
export function isToBeBuilt(steps: readonly StepSnapshot[], step: Step): boolean {
  const stored = snapshotOf(steps, 'keyed', step.id);
  return isKeyed(step) && step.schema.builtFrom !== undefined && (stored === undefined || stored.isStale === true);
}
