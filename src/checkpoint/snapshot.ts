/** What a checkpoint holds of each step. These shapes are stored in the manifest. */
import { MillraceError } from '../core/errors.js';
import type { GroupRange } from '../core/key.js';
import { isKeyed, type Plan, type Step } from '../core/plan.js';
import { describeSlot, signatureOf, slotNamesOf } from '../core/signature.js';
import type { SegmentRef } from '../core/storage.js';

export interface SplitSnapshot {
  readonly name: string;
  /** Undefined before its first read. */
  readonly position: unknown;
  readonly watermark: number;
  readonly isDone: boolean;
}

export interface SourceSnapshot {
  readonly kind: 'source';
  readonly id: string;
  readonly watermark: number;
  readonly splits: readonly SplitSnapshot[];
}

export interface KeyedSnapshot {
  readonly kind: 'keyed';
  readonly id: string;
  readonly signature: string;
  readonly watermark: number;
  /** The names of its states, by slot number. */
  readonly slots: readonly string[];
  /** For any one key group, oldest first. */
  readonly segments: readonly SegmentRef[];
}

export interface SinkSnapshot {
  readonly kind: 'sink';
  readonly id: string;
  /** What this checkpoint's completion commits. */
  readonly prepared: readonly unknown[];
}

/** An actor reports one of these for its own part of a step. Merged, they say nothing of the worker count. */
export type StepSnapshot = SourceSnapshot | KeyedSnapshot | SinkSnapshot;

/** Gives one snapshot for each step. */
export function mergeSnapshots(parts: readonly StepSnapshot[]): StepSnapshot[] {
  const steps = new Map<string, StepSnapshot>();
  for (const part of parts) {
    const other = steps.get(part.id);
    steps.set(part.id, other === undefined ? part : mergeTwo(other, part));
  }
  return [...steps.values()];
}

function mergeTwo(a: StepSnapshot, b: StepSnapshot): StepSnapshot {
  if (a.kind === 'sink') return { ...a, prepared: [...a.prepared, ...(b as SinkSnapshot).prepared] };
  const watermark = Math.min(a.watermark, (b as SourceSnapshot | KeyedSnapshot).watermark);
  if (a.kind === 'source') return { ...a, watermark, splits: [...a.splits, ...(b as SourceSnapshot).splits] };
  return { ...a, watermark, segments: [...a.segments, ...(b as KeyedSnapshot).segments] };
}

export function snapshotOf<Kind extends StepSnapshot['kind']>(
  steps: readonly StepSnapshot[],
  kind: Kind,
  id: string,
): Extract<StepSnapshot, { kind: Kind }> | undefined {
  return steps.find((step): step is Extract<StepSnapshot, { kind: Kind }> => step.kind === kind && step.id === id);
}

/** The parts of `segments` that belong to one partition, whatever the worker count was when they were written. */
export function segmentsFor(segments: readonly SegmentRef[], groups: GroupRange): SegmentRef[] {
  return segments
    .map((segment) => ({ ...segment, from: Math.max(segment.from, groups.from), to: Math.min(segment.to, groups.to) }))
    .filter((segment) => segment.from < segment.to);
}

/** Refuses to resume a job that would lose or misread what the checkpoint holds. Steps are matched by id. */
export function checkRestorable(steps: readonly StepSnapshot[], plan: Plan, location: string): void {
  for (const snapshot of steps) {
    const problem = mismatch(
      snapshot,
      plan.steps.find((step) => step.id === snapshot.id),
    );
    if (problem === undefined) continue;
    throw new MillraceError(
      `The checkpoint in ${location} does not fit this job: ${problem}. Undo that change, or start afresh in another folder.`,
      { step: snapshot.id },
    );
  }
}

function mismatch(snapshot: StepSnapshot, step: Step | undefined): string | undefined {
  if (snapshot.kind === 'sink') {
    const isLost = snapshot.prepared.length > 0 && step?.kind !== 'sink';
    return isLost ? 'it holds output to commit for a sink that the job no longer has' : undefined;
  }
  if (snapshot.kind === 'source') {
    return step?.kind === 'source' ? undefined : 'it holds the position of a source that the job no longer has';
  }
  if (step === undefined || !isKeyed(step)) return 'it holds the state of a step that the job no longer has';
  if (signatureOf(step) !== snapshot.signature) {
    return `the step was ${snapshot.signature}, and is now ${signatureOf(step)}`;
  }
  const lost = snapshot.slots.find((name) => !name.startsWith('#') && !slotNamesOf(step).includes(name));
  return lost === undefined ? undefined : `it holds ${describeSlot(lost)}, which the step no longer declares`;
}
