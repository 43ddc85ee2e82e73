/** The part of a checkpoint that is stored with kept tables, so that a job can go on from them alone. */

import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { MillraceError } from '../../base/errors.js';
import { KEEPER_ID, type KeptPositions, type KeptRestore } from '../../contracts/internal/external-table.js';
import { encodeValue } from '../../data/stored/value.js';
import { isKept, isReadAgain, unkeptStateOf } from '../../plan/kept.js';
import { type KeyedStep, type Plan, stepOf, versionsOf } from '../../plan/physical.js';
import type { Schema } from '../../plan/stored/schema.js';
import { changesIn } from '../resume/changed-fields.js';
import { type FitOptions, fitted } from '../resume/compatibility.js';
import { Discard } from '../resume/discard.js';
import type { Manifest } from './manifest.js';
import { type StepSnapshot, snapshotOf } from './snapshot.js';

/** Stored beside the snapshots since version 2 of the Paimon marks, so a changed job cannot misread the kept rows. */
interface KeptTerms {
  readonly kind: 'terms';
  readonly reads: ReadonlyMap<string, Schema['reads']>;
  readonly discard: readonly string[];
}

/** Picks the sources' positions and the kept tables' watermarks. Inputs are left out: their logs go with the folder. */
export function positionsIn(all: readonly StepSnapshot[], plan: Plan, discard: readonly string[]): KeptPositions {
  const steps = all.filter(({ kind, id }) => {
    const step = stepOf(plan, id);
    if (step?.kind === 'source') return !step.isInput && !isReadAgain(step, plan);
    return kind === 'input' && step !== undefined && isKept(step);
  });
  const splits = steps
    .flatMap((step) => (step.kind === 'source' ? step.splits.map((split) => ({ ...split, id: step.id })) : []))
    .map(({ id, name, position, isDone }) => Buffer.from(encodeValue([id, name, position, isDone])).toString('hex'));
  const reads = new Map(plan.steps.filter(isKept).map((table) => [table.id, table.schema.reads]));
  const digest = createHash('sha256')
    .update([...splits.sort(), ...discard].join())
    .digest('hex');
  return { steps: [...steps, { kind: 'terms', reads, discard } satisfies KeptTerms], digest };
}

export function keptRestoreOf({ steps }: Manifest, table: KeyedStep): KeptRestore {
  const state = snapshotOf(steps, 'keyed', table.id);
  return {
    // A manifest that `withPositions` made has neither keyed nor sink snapshots.
    hasCheckpoint: steps.some(({ kind }) => kind === 'keyed' || kind === 'sink'),
    hasState: state !== undefined,
    isMigrated: state !== undefined && !isDeepStrictEqual(state.versions, versionsOf(table)),
    prepared: snapshotOf(steps, 'sink', KEEPER_ID)?.prepared ?? [],
  };
}

interface PositionOptions extends Pick<FitOptions, 'location' | 'warn'> {
  readonly discard: readonly string[];
  /** True if the job keeps no checkpoints. Every start then lacks its other state, so `discard` is never spent. */
  readonly isTemporary: boolean;
}

/** Makes a manifest from kept positions. Throws if other state would be lost, unless `discard` allows that. */
export function withPositions(
  empty: Manifest,
  positions: KeptPositions,
  plan: Plan,
  options: PositionOptions,
): Manifest {
  const stored = positions.steps as (StepSnapshot | KeptTerms)[];
  const terms = stored.find((each) => each.kind === 'terms');
  const discard = new Discard(options.discard, { ...empty, discard: options.isTemporary ? [] : terms?.discard });
  for (const table of plan.steps.filter(isKept)) checkReads(table, terms?.reads.get(table.id));
  const lost = unkeptStateOf(plan).filter(({ id }) => !discard.allows(id));
  const steps = stored.filter((each) => each.kind !== 'terms');
  if (lost.length === 0) return fitted({ ...empty, steps }, plan, { ...options, discard });
  throw new MillraceError(
    `The job has no checkpoint, and the table ${options.location} says how far it had read. It cannot go on from there, ` +
      `since it would lack ${lost.map(({ what }) => what).join(', and ')}. Nor can it start again, which would count ` +
      "the table's records twice. Restore its folder or a savepoint, delete the kept tables to start again, or go on " +
      `without that state: ${discard.advice(...lost.map(({ id }) => id))}.`,
  );
}

function checkReads(table: KeyedStep, stored: Schema['reads']): void {
  const [change] = changesIn(stored, table.schema.reads);
  if (change === undefined) return;
  throw new MillraceError(
    `The kept rows do not fit this job: ${change.problem}. ${change.remedy}, or keep the table in a new place.`,
    { step: table.id },
  );
}
