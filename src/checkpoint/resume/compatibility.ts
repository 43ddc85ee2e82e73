/** Whether a checkpoint fits the job that is to start from it. Steps are matched by id, and states by name. */
import { MillraceError, show } from '../../base/errors.js';
import { KEEPER_ID } from '../../contracts/internal/external-table.js';
import { declaredId, isKeyed, type KeyedStep, type Plan, type Step } from '../../plan/logical.js';
import { changesIn, readsOf } from '../../plan/reads.js';
import { meaningOf, signatureOf } from '../stored/version-2.js';
import { describeSlot, namesWithAnyTtl, withCompanions } from '../../operators/process/slot-names.js';
import { versionSpecsOf } from '../../plan/versions.js';
import { TO_DISCARD } from '../../state/cache/restoration.js';
import type { Manifest } from '../stored/manifest.js';
import type { KeyedSnapshot, StepSnapshot } from '../stored/snapshot.js';
import type { Discard } from './discard.js';
import { withTimeReopened } from './ended-time.js';
import { withStaleGroups } from './stale-groups.js';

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
  return withTimeReopened(fittedWith(manifest, plan, { ...options, letGo }), plan, options);
}

export interface FitListener {
  /** What does not fit is dropped, unless this throws. `step` is the id that the job gave. */
  letGo(step: string, misfit: Misfit): void;
  warn(message: string): void;
  readonly editedGroups?: FitOptions['editedGroups'];
}

export function fittedWith(manifest: Manifest, plan: Plan, { letGo, warn, editedGroups = [] }: FitListener): Manifest {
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
  return { ...manifest, steps: withStaleGroups(steps, plan, editedGroups, warn) };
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
  for (const { name, problem, remedy } of changesIn(reads, readsOf(step))) {
    const slot = storedAs.get(name!);
    if (step.kind !== 'process' || slot !== undefined) misfits.push({ problem, remedy, slot });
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
