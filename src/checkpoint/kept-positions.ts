/** The part of a checkpoint that is stored with kept tables, so that a job can go on from them alone. */
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { encodeValue } from '../core/codec/value.js';
import { MillraceError } from '../core/errors.js';
import { KEEPER_ID, type KeptPositions, type KeptRestore } from '../core/external-table.js';
import { isKept, isReadAgain, unkeptStateOf } from '../core/kept.js';
import type { KeyedStep, Plan } from '../core/plan.js';
import { versionsOf } from '../core/versions.js';
import { type FitOptions, fitted } from './fit.js';
import type { Manifest } from './manifest.js';
import { type StepSnapshot, snapshotOf } from './snapshot.js';

/** The sources' positions, and the kept tables' watermarks. An input's log is lost with the job's folder. */
export function positionsIn(all: readonly StepSnapshot[], plan: Plan): KeptPositions {
  const steps = all.filter(({ kind, id }) => {
    const step = plan.steps.find((each) => each.id === id);
    if (step?.kind === 'source') return !step.isInput && !isReadAgain(step, plan);
    return kind === 'input' && step !== undefined && isKept(step);
  });
  const splits = steps
    .flatMap((step) => (step.kind === 'source' ? step.splits.map((split) => ({ ...split, id: step.id })) : []))
    .map(({ id, name, position, isDone }) => Buffer.from(encodeValue([id, name, position, isDone])).toString('hex'));
  return { steps, digest: createHash('sha256').update(splits.sort().join()).digest('hex') };
}

export function keptRestoreOf({ steps }: Manifest, table: KeyedStep): KeptRestore {
  const state = snapshotOf(steps, 'keyed', table.id);
  return {
    // What `withPositions` makes has neither.
    hasCheckpoint: steps.some(({ kind }) => kind === 'keyed' || kind === 'sink'),
    hasState: state !== undefined,
    isMigrated: state !== undefined && !isDeepStrictEqual(state.versions, versionsOf(table)),
    prepared: snapshotOf(steps, 'sink', KEEPER_ID)?.prepared ?? [],
  };
}

/** Throws if the job has state that the positions would skip past, unless the user has let that go. */
export function withPositions(empty: Manifest, { steps }: KeptPositions, plan: Plan, options: FitOptions): Manifest {
  const lost = unkeptStateOf(plan).filter(({ id }) => !options.discard.allows(id));
  if (lost.length === 0) return fitted({ ...empty, steps: steps as StepSnapshot[] }, plan, options);
  throw new MillraceError(
    `The job has no checkpoint, and the table ${options.location} says how far it had read. It cannot go on from there, ` +
      `since it would lack ${lost.map(({ what }) => what).join(', and ')}. Nor can it start again, which would count ` +
      "the table's records twice. Restore its folder or a savepoint, delete the kept tables to start again, or go on " +
      `without that state: ${options.discard.advice(...lost.map(({ id }) => id))}.`,
  );
}
