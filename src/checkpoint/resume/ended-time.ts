/**
 * How a resume treats event time that has ended, at the end of a finite input or by a drain.
 *
 * Where the end closed nothing, time goes on from the last watermark before it. Where it fired windows or timers, more
 * input could only be dropped as late or split a result in two, so there it stays ended, and a record stops the job.
 */

import { show } from '../../base/errors.js';
import { declaredId } from '../../plan/logical.js';
import { type Plan, timeTraitsOf } from '../../plan/physical.js';
import type { Manifest } from '../stored/manifest.js';
import { type InputSnapshot, type SourceSnapshot, type StepSnapshot, snapshotOf } from '../stored/snapshot.js';
import type { Discard } from './discard.js';

interface ReopenOptions {
  /** For the steps that it allows, time is reopened even if its end has fired windows or timers. */
  readonly discard: Discard;
  warn(message: string): void;
}

export function withTimeReopened(manifest: Manifest, plan: Plan, { discard, warn }: ReopenOptions): Manifest {
  const closed = endedStepsOf(manifest, plan);
  const inputs = manifest.steps.filter((step) => step.kind === 'input').filter(hasEnded);
  const declared = new Map(plan.steps.map((step) => [step.id, declaredId(step)]));
  const reopened = new Set(
    inputs.map(({ id }) => id).filter((id) => !closed.includes(declared.get(id)!) || discard.allows(declared.get(id)!)),
  );
  for (const id of closed.filter((each) => reopened.has(each))) {
    warn(
      `${id}: Its event time was opened again, as asked. What the end had closed may give a second, partial result.`,
    );
  }
  const steps = manifest.steps.map((step): StepSnapshot => {
    if (step.kind === 'source') return reopenedSource(step);
    if (!reopened.has(step.id) || step.kind === 'sink') return step;
    const isReopened = closed.includes(step.id);
    if (step.kind === 'keyed')
      return { ...step, isReopened, lacksExpiries: isReopened || step.schema.reads === undefined };
    return { ...step, parts: step.parts.map((part) => ({ ...part, start: part.highest, end: part.highest })) };
  });
  return { ...manifest, steps };
}

/** The declared ids of the steps in which the end of event time has fired windows or timers. */
export function endedStepsOf({ steps }: Manifest, plan: Plan): string[] {
  const ended = plan.steps.filter(
    (step) =>
      timeTraitsOf(step).isClosedByEnd &&
      snapshotOf(steps, 'input', step.id)?.parts.some(({ end }) => end === Infinity),
  );
  return [...new Set(ended.map(declaredId))];
}

export function endedTimeProblem(ended: readonly string[], discard: Discard): string {
  return (
    `Event time has ended in ${ended.map(show).join(', ')}: an earlier run reached the end of its input or was ` +
    'drained, which closed every window and fired every timer. To add input later, start again in a new folder, and ' +
    'give each run but the last `keepTimeOpen: true` (--keep-time-open). Or go on from here with ' +
    `${discard.advice(...ended)}, and accept that what was closed early may give a second, partial result.`
  );
}

/** Whether the job had read every split of every source to its end, so that a start from here is a new run. */
export function hasReadAll({ steps }: Manifest): boolean {
  const splits = steps.flatMap((step) => (step.kind === 'source' ? step.splits : []));
  return splits.length > 0 && splits.every(({ isDone }) => isDone);
}

export const BEHIND_EARLIER_RUN =
  'An earlier run had taken event time past it, so it cannot be counted. Give the runs their input in order of time, or ' +
  'start again in a new folder, with all the input or with a longer `disorder`.';

function hasEnded({ parts }: InputSnapshot): boolean {
  return parts.every(({ start, inFlight }) => start === Infinity && inFlight === undefined);
}

/** A source with nothing new ends again at once. */
function reopenedSource(source: SourceSnapshot): SourceSnapshot {
  if (source.watermark < Infinity) return source;
  const finite = source.splits.filter(({ watermark }) => watermark < Infinity);
  const highest = finite.reduce((most, { watermark }) => Math.max(most, watermark), -Infinity);
  const splits = source.splits.map((split) => ({ ...split, watermark: Math.min(split.watermark, highest) }));
  return { ...source, watermark: highest, splits };
}
