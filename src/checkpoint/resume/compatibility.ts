/** Whether a checkpoint fits the job that is to start from it. Steps are matched by id, and states by name. */

import { isDeepStrictEqual } from 'node:util';
import { MillraceError, show } from '../../base/errors.js';
import { isKeyed, type KeyedStep, type Plan, type Step, stepOf } from '../../plan/physical.js';
import {
  haveSameMeaning,
  type NamedAggregate,
  type Schema,
  type StateSchema,
  storedStateOf,
} from '../../plan/stored/schema.js';
import { TO_DISCARD } from '../../state/cache/restoration.js';
import type { Manifest } from '../stored/manifest.js';
import { type KeyedSnapshot, type StepSnapshot, snapshotOf } from '../stored/snapshot.js';
import { changesIn } from './changed-fields.js';
import type { Discard } from './discard.js';
import { withTimeReopened } from './ended-time.js';
import { withRenames } from './renames.js';
import { withStaleGroups } from './stale-groups.js';

const RENAME = 'If it has a new id, say so with flow.rename(former, id). Otherwise undo that change';
const STOP_FIRST = 'Run the job as it was and stop it before the change';

export interface FitOptions {
  /** Where the checkpoint is, for messages. */
  readonly location: string;
  readonly discard: Discard;
  /** The result of `editedGroupsOf` when these steps were last restored. */
  readonly editedGroups?: readonly string[];
  warn(message: string): void;
}

export interface Misfit {
  readonly problem: string;
  readonly remedy?: string;
  /** The state or aggregate that does not fit. If neither is set, the whole step does not. */
  readonly state?: StateSchema | undefined;
  readonly aggregate?: string | undefined;
  /** True if the step is built again from its table, so that nothing is lost. */
  readonly isRebuilt?: boolean;
}

/** Returns what the job is to restore. Throws if it would lose or misread state that `discard` does not name. */
export function fitted(manifest: Manifest, plan: Plan, options: FitOptions): Manifest {
  const letGo: FitListener['letGo'] = (step, misfit) => allow(step, misfit, options);
  return withTimeReopened(fittedWith(manifest, plan, { ...options, letGo }), plan, options);
}

interface FitListener {
  /** Called for each misfit, which is dropped unless this throws. `step` is the declared id. */
  letGo(step: string, misfit: Misfit): void;
  warn(message: string): void;
  readonly editedGroups?: FitOptions['editedGroups'];
}

export function fittedWith(stored: Manifest, plan: Plan, { letGo, warn, editedGroups = [] }: FitListener): Manifest {
  const manifest = withRenames(stored, plan);
  const ids = new Set(manifest.steps.map(({ id }) => id));
  const steps = [...ids].flatMap((id) => {
    const step = stepOf(plan, id);
    const snapshots = manifest.steps.filter((each) => each.id === id);
    if (isObsolete(snapshots, step, plan)) return [];
    const misfits = misfitsOf(snapshots, step);
    for (const misfit of misfits.filter(({ isRebuilt }) => !isRebuilt))
      letGo(snapshotOf(snapshots, 'keyed', id)?.schema.part?.of ?? id, misfit);
    if (step === undefined || misfits.some(({ state, aggregate }) => (state ?? aggregate) === undefined)) return [];
    return snapshots.map((each) => (each.kind === 'keyed' ? withoutStates(each, misfits) : each));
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
    if (step !== undefined && isKeyed(step)) return stateMisfits(own, step, hasInFlight(snapshots));
    return [{ problem: 'it holds the state of a step that the job no longer has', remedy: RENAME }];
  }
  if (own === undefined ? step?.kind === 'rejects' || step?.kind === 'async' : step?.kind === own.kind) return [];
  if (own?.kind === 'source')
    return [{ problem: 'it holds the position of a source that the job no longer has', remedy: RENAME }];
  const remedy = STOP_FIRST;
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

/** An internal sink, and a step whose state can be built again, may be changed or removed. */
function isObsolete(snapshots: readonly StepSnapshot[], step: Step | undefined, plan: Plan): boolean {
  const own = snapshots.find(({ kind }) => kind !== 'input');
  if (own?.kind !== 'keyed') return own?.kind === 'sink' && own.isInternal === true && step === undefined;
  // A part goes with the aggregate that it was split off for. Its step judges that change.
  if (step === undefined && stepOf(plan, own.schema.part?.of) !== undefined) return !hasInFlight(snapshots);
  const isUnchanged = step !== undefined && isKeyed(step) && haveSameMeaning(own.schema, step.schema);
  return own.schema.isDisposable === true && !isUnchanged && !hasInFlight(snapshots);
}

function withoutStates(snapshot: KeyedSnapshot, misfits: readonly Misfit[]): KeyedSnapshot {
  const lost = misfits.flatMap(({ state }) => state ?? []);
  const slots = snapshot.slots.map((name) => (lost.some((state) => state.slots.includes(name)) ? TO_DISCARD : name));
  const states = snapshot.schema.states?.filter((state) => !lost.includes(state));
  const aggregates = snapshot.schema.aggregates?.map(
    ([name, kind]): NamedAggregate => [
      misfits.some(({ aggregate }) => aggregate === name) ? `${TO_DISCARD} ${name}` : name,
      kind,
    ],
  );
  return { ...snapshot, slots, schema: { ...snapshot.schema, aggregates, ...(states && { states }) } };
}

function stateMisfits(
  { schema: stored, versions }: KeyedSnapshot,
  { schema, operator }: KeyedStep,
  hasInFlight: boolean,
): Misfit[] {
  if (!haveSameMeaning(stored, schema)) return [{ problem: changeBetween(stored, schema) }];
  const isGroup = schema.builtFrom !== undefined;
  const storedKinds = new Map(stored.aggregates);
  if (!isDeepStrictEqual(stored.aggregates, schema.aggregates) && !isGroup) {
    const problem = 'its aggregates have changed, and it holds records on their way to the former ones';
    const misfit = operator.misfitWith?.(stored) ?? (hasInFlight && { problem, remedy: STOP_FIRST });
    if (misfit) return [misfit];
  }
  const storedAs = new Map(schema.states?.map((state) => [state.name, storedStateOf(stored, state)]));
  const misfits: Misfit[] = (stored.states ?? [])
    .filter((state) => storedAs.get(state.name) !== state)
    .map((state) => ({ problem: `it holds ${describeState(state)}, which the step no longer declares`, state }));
  const note = (name: string | undefined, problem: string, remedy: string): void => {
    const [state, aggregate] = [storedAs.get(name!), storedKinds.has(name!) ? name : undefined];
    // A new state or aggregate has no stored values that could be incompatible.
    const isNew = (state ?? aggregate) === undefined && (storedAs.has(name!) || stored.aggregates !== undefined);
    if (!isNew) misfits.push({ problem, remedy, state, aggregate, isRebuilt: isGroup });
  };
  for (const [name, kind] of schema.aggregates ?? []) {
    const was = storedKinds.get(name) ?? kind;
    if (was !== kind)
      note(name, `${show(name)} was a ${was}, and is now a ${kind}`, 'Undo that change, or give it another name');
  }
  for (const { name, problem, remedy } of changesIn(stored.reads, schema.reads)) note(name, problem, remedy);
  for (const [name, { version, migrate }] of operator.versions ?? []) {
    const was = versions.get(name) ?? 0;
    if (was === version || (was < version && migrate !== undefined)) continue;
    const remedy = was < version ? 'Give it a `migrate` function' : 'Run the later job, or raise `version` past it';
    note(name, `it holds version ${was} of ${show(name)}, and the job has version ${version}`, remedy);
  }
  // A partial aggregate has what the former aggregate read, so its replacement could not simply start empty.
  const replaced = misfits.find(({ aggregate }) => aggregate !== undefined);
  if (replaced === undefined || !hasInFlight || operator.partitioning?.combiner === undefined) return misfits;
  return [{ problem: `${replaced.problem}, and it holds records on their way to the former one`, remedy: STOP_FIRST }];
}

function changeBetween(stored: Schema, now: Schema): string {
  const describe = ({ key, rightKey, spreadBy, description }: Schema): string => {
    const keys = [key, ...(rightKey ? [rightKey] : [])].map((fields) => JSON.stringify(fields).slice(1, -1));
    return `keyBy(${keys.join(' and ')}) ${description}${spreadBy < key.length ? `, spread by ${spreadBy}` : ''}`;
  };
  // A description may leave a setting out.
  const [was, is] = [stored, now].map(
    describe(stored) === describe(now) ? ({ settings }) => JSON.stringify(settings) : describe,
  );
  return `the step was ${was}, and is now ${is}`;
}

function describeState({ name, kind, form, ttl }: StateSchema): string {
  const traits = [form, ttl && `${ttl} ttl`].filter(Boolean).join(', ');
  return `the ${kind}${traits && ` (${traits})`} state ${show(name)}`;
}
