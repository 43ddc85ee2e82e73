/** What a checkpoint is once some steps have lost their state. */

import { MillraceError, show } from '../../base/errors.js';
import { overviewOf } from '../../checkpoint/inspect/read.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { type StepSnapshot, snapshotOf, withoutInFlight } from '../../checkpoint/stored/snapshot.js';
import { KEEPER_ID } from '../../contracts/internal/external-table.js';

export interface Reset {
  readonly manifest: Manifest;
  /** The steps that start empty. */
  readonly dropped: readonly string[];
  /** The steps that the next start builds again, from their tables. */
  readonly rebuilt: readonly string[];
}

/**
 * The new manifest has the next number and the same id, so the other steps' stores still fit it. A step that has no segments never
 * reuses a store. Watermarks stay, so that a window that has closed does not open again.
 */
export function withoutState(manifest: Manifest, asked: readonly string[]): Reset {
  const ids = new Set(asked);
  const keyed = manifest.steps.filter((step) => step.kind === 'keyed');
  for (const id of ids) checkDroppable(manifest, id);
  // A set that is being walked also yields what is added to it, and so the groups of groups.
  for (const id of ids)
    for (const step of keyed) if (step.schema.builtFrom?.includes(id)) ids.add(step.schema.part?.of ?? step.id);
  const named = keyed.filter(({ id }) => ids.has(id));
  const groups = named.filter(({ schema }) => schema.builtFrom !== undefined).map(({ id }) => id);
  const indexes = named.filter(({ schema }) => schema.isDisposable).map(({ id }) => id);
  const steps = manifest.steps.flatMap((step): StepSnapshot[] => {
    const { part } = snapshotOf(manifest.steps, 'keyed', step.id)?.schema ?? {};
    if (!ids.has(part?.of ?? step.id)) return [step];
    // The changes on their way to a group are in the rows that it is built from.
    if (step.kind !== 'input' || groups.includes(part?.of ?? step.id)) return [];
    // What one part sends the next rests on the state that is being dropped.
    return [part?.isFirst === false ? withoutInFlight(step) : step];
  });
  const rebuilt = [...groups, ...indexes];
  const dropped = [...ids].filter((id) => !rebuilt.includes(id));
  return { manifest: { ...manifest, checkpoint: manifest.checkpoint + 1, steps }, dropped, rebuilt };
}

function checkDroppable(manifest: Manifest, id: string): void {
  const { steps } = manifest;
  const step = snapshotOf(steps, 'keyed', id);
  if (step === undefined || !overviewOf(manifest).steps.some((each) => each.id === id)) {
    throw new MillraceError(`${whyNoState(manifest, id)} ${knownIn(manifest)}`);
  }
  const { part, mayBeKept } = step.schema;
  if (part !== undefined && part.of !== id) {
    throw new MillraceError(`${show(id)} is a part of ${show(part.of)}, and goes with it. Reset that step.`);
  }
  const keeper = snapshotOf(steps, 'sink', KEEPER_ID);
  if (keeper === undefined || !mayBeKept) return;
  const kept = (keeper.prepared.flat() as { table: string }[]).map(({ table }) => table);
  if (kept.length === 0) {
    throw new MillraceError(
      `The job has kept tables, and its checkpoint does not say whether ${show(id)} is one. Run the job until it has ` +
        'taken a checkpoint of its own, and try again.',
    );
  }
  if (!kept.includes(id)) return;
  throw new MillraceError(
    `The table ${show(id)} is kept outside the job (\`keptIn\`), so the next start would load its rows again. Send the ` +
      'job records that delete them, or give the table a new id and a new place, and start with --discard.',
  );
}

function whyNoState({ steps, checkpoint }: Manifest, id: string): string {
  if (snapshotOf(steps, 'source', id)) {
    return `${show(id)} is a source, and reading it again would count its records twice. To start afresh, use another folder.`;
  }
  if (snapshotOf(steps, 'sink', id)) return `${show(id)} is a sink, which holds only output that must be committed.`;
  return `Checkpoint ${checkpoint} has no state of a step ${show(id)}.`;
}

function knownIn(manifest: Manifest): string {
  const declared = ({ id }: { id: string }): string => snapshotOf(manifest.steps, 'keyed', id)!.schema.part?.of ?? id;
  const ids = [...new Set(overviewOf(manifest).steps.map(declared))].map(show);
  return ids.length === 0 ? 'No step has state.' : `The steps with state are ${ids.join(', ')}.`;
}
