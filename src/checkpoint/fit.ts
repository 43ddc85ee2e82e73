/** Whether a checkpoint fits the job that is to start from it. Steps are matched by id, and states by name. */
import { isDeepStrictEqual } from 'node:util';
import { MillraceError, show } from '../core/errors.js';
import { KEEPER_ID } from '../core/external-table.js';
import { declaredId, groupedTableOf, isKeyed, type KeyedStep, type Plan, type Step } from '../core/plan.js';
import { changeIn, readsOf } from '../core/reads.js';
import { meaningOf, signatureOf } from '../core/signature.js';
import { describeSlot, namesWithAnyTtl, withCompanions } from '../core/slot-name.js';
import { versionSpecsOf, versionsOf } from '../core/versions.js';
import { type GroupDigests, sumOfDigests } from '../operators/table/group-digests.js';
import { TO_DISCARD } from '../state/restoration.js';
import type { Discard } from './discard.js';
import { withTimeReopened } from './ended-time.js';
import type { Manifest } from './manifest.js';
import { type KeyedSnapshot, type StepSnapshot, snapshotOf } from './snapshot.js';

export interface FitOptions {
  /** For messages. */
  readonly location: string;
  readonly discard: Discard;
  /** What `editedGroupsOf` gave when these steps were last restored. */
  readonly editedGroups?: readonly string[];
  warn(message: string): void;
}

export interface Misfit {
  readonly problem: string;
  readonly remedy?: string;
  /** The slot of the one state that it is about, if it is not about the whole step. */
  readonly slot?: string | undefined;
}

/** Returns what the job is to restore. Throws if it would lose or misread anything that the user has not let go. */
export function fitted(manifest: Manifest, plan: Plan, options: FitOptions): Manifest {
  const letGo: FitListener['letGo'] = (step, misfit) => allow(step, misfit, options);
  const { editedGroups = [], warn } = options;
  for (const id of editedGroups) warn(`${id}: It is built again, since its functions now give other values.`);
  const steps = manifest.steps.filter(({ id }) => !editedGroups.includes(id));
  return withTimeReopened(fittedWith({ ...manifest, steps }, plan, { warn, letGo }), plan, options);
}

export interface FitListener {
  /** What does not fit is dropped, unless this throws. `step` is the id that the job gave. */
  letGo(step: string, misfit: Misfit): void;
  warn(message: string): void;
}

export function fittedWith(manifest: Manifest, plan: Plan, { letGo, warn }: FitListener): Manifest {
  const ids = new Set(manifest.steps.map(({ id }) => id));
  const steps = [...ids].flatMap((id) => {
    const step = plan.steps.find((each) => each.id === id);
    const snapshots = manifest.steps.filter((each) => each.id === id);
    if (isObsoleteLookup(snapshots, step) || (id === KEEPER_ID && step === undefined)) return [];
    const misfits = misfitsOf(snapshots, step);
    for (const misfit of misfits) letGo(declaredId(id), misfit);
    if (step === undefined || misfits.some(({ slot }) => slot === undefined)) return [];
    const lost = misfits.flatMap(({ slot }) => withCompanions(slot!));
    return snapshots.map((each) =>
      each.kind === 'keyed'
        ? { ...each, slots: each.slots.map((name) => (lost.includes(name) ? TO_DISCARD : name)) }
        : each,
    );
  });
  return { ...manifest, steps: withoutStaleGroups(steps, plan, warn) };
}

/** A `groupBy` without state is built from its table's rows. It must be, if those are dropped or migrated. */
function withoutStaleGroups(all: StepSnapshot[], plan: Plan, warn: FitListener['warn']): StepSnapshot[] {
  let steps = all;
  for (const step of plan.steps) {
    const table = groupedTableOf(step);
    if (table === undefined || snapshotOf(steps, 'keyed', step.id) === undefined) continue;
    if (isDeepStrictEqual(snapshotOf(steps, 'keyed', table.id)?.versions, versionsOf(table))) continue;
    warn(`${step.id}: It is built again, since the rows of ${show(table.id)} were discarded, migrated or built again.`);
    steps = steps.filter(({ id }) => id !== step.id);
  }
  return steps;
}

/**
 * The groups whose functions give other values for their table's rows than at the checkpoint, but for those that
 * `migrate` has brought up to date. `found` are by worker.
 */
export function editedGroupsOf({ steps }: Manifest, plan: Plan, found: readonly GroupDigests[]): string[] {
  const digests = sumOfDigests(found);
  const isEdited = (group: KeyedStep): boolean => {
    const table = groupedTableOf(group);
    const stored = table && snapshotOf(steps, 'keyed', table.id)?.groupDigests?.get(group.id);
    if (stored === undefined || stored === (digests.get(group.id) ?? 0)) return false;
    return isDeepStrictEqual(snapshotOf(steps, 'keyed', group.id)?.versions, versionsOf(group));
  };
  return plan.steps.filter(isKeyed).flatMap((step) => (isEdited(step) ? step.id : []));
}

export function remedyOf({ remedy = 'Undo that change' }: Misfit): string {
  return remedy;
}

function allow(step: string, misfit: Misfit, options: FitOptions): void {
  const { problem } = misfit;
  if (options.discard.allows(step)) {
    options.warn(`${step}: Stored state was discarded, as asked: ${problem}.`);
    return;
  }
  throw new MillraceError(
    `The checkpoint in ${options.location} does not fit this job: ${problem}. ${remedyOf(misfit)}, or start with ` +
      `${options.discard.advice(step)} to drop that and keep the rest.`,
    { step },
  );
}

function misfitsOf(snapshots: readonly StepSnapshot[], step: Step | undefined): Misfit[] {
  const own = snapshots.find(({ kind }) => kind !== 'input');
  if (own?.kind === 'keyed') {
    if (step !== undefined && isKeyed(step)) return stateMisfits(own, step);
    return [{ problem: 'it holds the state of a step that the job no longer has' }];
  }
  if (own === undefined ? step?.kind === 'rejects' || step?.kind === 'async' : step?.kind === own.kind) return [];
  if (own?.kind === 'source') return [{ problem: 'it holds the position of a source that the job no longer has' }];
  const remedy = 'Run the job as it was and stop it before the change';
  if (own?.kind === 'sink' && own.prepared.length > 0) {
    return [{ problem: 'it holds output to commit for a sink that the job no longer has', remedy }];
  }
  return hasInFlight(snapshots)
    ? [{ problem: 'it holds records on their way to a step that the job no longer has', remedy }]
    : [];
}

function hasInFlight(snapshots: readonly StepSnapshot[]): boolean {
  return snapshots.some((each) => each.kind === 'input' && each.parts.some((part) => part.inFlight));
}

/** A lookup in arrival order has no state but an index that it can build again, so it can be changed or removed. */
function isObsoleteLookup(snapshots: readonly StepSnapshot[], step: Step | undefined): boolean {
  const signature = snapshots.find((each) => each.kind === 'keyed')?.signature ?? '';
  const isKept = step !== undefined && isKeyed(step) && signatureOf(step) === signature;
  const meaning = meaningOf(signature);
  const isIndexOnly = meaning.kind === 'external lookup' || (meaning.kind === 'lookup' && !meaning.isInEventOrder);
  return !isKept && isIndexOnly && !hasInFlight(snapshots);
}

function stateMisfits({ signature, slots, versions, reads = [] }: KeyedSnapshot, step: KeyedStep): Misfit[] {
  if (signatureOf(step) !== signature)
    return [{ problem: `the step was ${signature}, and is now ${signatureOf(step)}` }];
  const declared = Object.entries(step.kind === 'process' ? step.state : {});
  const storedAs = new Map(
    declared.map(([name, spec]) => [name, namesWithAnyTtl(name, spec).find((slot) => slots.includes(slot))]),
  );
  const misfits: Misfit[] = slots
    .filter((slot) => !slot.startsWith('#') && ![...storedAs.values()].includes(slot))
    .map((slot) => ({ problem: `it holds ${describeSlot(slot)}, which the step no longer declares`, slot }));
  for (const now of readsOf(step)) {
    const stored = reads.find(({ name }) => name === now.name);
    const problem = stored && changeIn(stored, now);
    const slot = storedAs.get(now.name!);
    if (problem === undefined || (step.kind === 'process' && slot === undefined)) continue;
    const remedy = 'Undo that change. If the field has only been renamed, read it with a function';
    misfits.push({ problem, slot, ...(stored!.size === now.size && { remedy }) });
  }
  for (const [name, { version, migrate }] of versionSpecsOf(step)) {
    const stored = versions.get(name) ?? 0;
    const slot = storedAs.get(name);
    const isNew = step.kind === 'process' && slot === undefined;
    if (isNew || stored === version || (stored < version && migrate !== undefined)) continue;
    const problem = `it holds version ${stored} of ${show(name)}, and the job has version ${version}`;
    const remedy = stored < version ? 'Give it a `migrate` function' : 'Run the later job, or raise `version` past it';
    misfits.push({ problem, remedy, slot });
  }
  return misfits;
}
