/** Gives the steps of a checkpoint the ids that `flow.rename` has given them. */

import { MillraceError, show } from '../../base/errors.js';
import type { Plan } from '../../plan/physical.js';
import type { Manifest } from '../stored/manifest.js';
import { type StepSnapshot, snapshotOf } from '../stored/snapshot.js';

export function withRenames(manifest: Manifest, { renames = new Map() }: Plan): Manifest {
  const stored = new Set(manifest.steps.map(({ id }) => id));
  const taken = new Map<string, string>();
  for (const [former, id] of renames) {
    if (!stored.has(former)) continue;
    const other = stored.has(id) ? id : taken.get(id);
    if (other !== undefined) {
      throw new MillraceError(
        `The checkpoint has the state of both ${show(former)} and ${show(other)}, and the step can have only one. Remove the rename.`,
        { step: id },
      );
    }
    taken.set(id, former);
  }
  const idOf = (id: string): string => renames.get(id) ?? id;
  const steps = manifest.steps.map((step): StepSnapshot => {
    const of = snapshotOf(manifest.steps, 'keyed', step.id)?.schema.part?.of ?? step.id;
    // A part's id starts with that of its step.
    const id = idOf(of) + step.id.slice(of.length);
    if (step.kind !== 'keyed') return { ...step, id };
    const { schema, groupDigests } = step;
    const part = schema.part && { ...schema.part, of: idOf(of) };
    return {
      ...step,
      id,
      schema: { ...schema, part, builtFrom: schema.builtFrom?.map(idOf) },
      groupDigests: groupDigests && new Map([...groupDigests].map(([group, digest]) => [idOf(group), digest])),
    };
  });
  return { ...manifest, steps, starts: manifest.starts?.map((start) => ({ ...start, source: idOf(start.source) })) };
}
