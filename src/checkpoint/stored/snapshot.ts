/** What a checkpoint holds of each step. These shapes are stored in the manifest. */

import { PUSHED_SPLIT } from '../../contracts/internal/host.js';
import type { GroupRange } from '../../data/stored/key.js';
import { type GroupDigests, sumOfDigests } from '../../plan/operator.js';
import type { Schema } from '../../plan/stored/schema.js';
import type { SegmentRef } from '../../state/stores/partition-store.js';

export interface SplitSnapshot {
  readonly name: string;
  /** Undefined before its first read. */
  readonly position: unknown;
  readonly watermark: number;
  readonly isDone: boolean;
}

/** A split that has not been read yet, and where its source has chosen to begin. */
export interface SplitStart extends Pick<SplitSnapshot, 'name' | 'position' | 'isDone'> {
  readonly source: string;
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
  readonly schema: Schema;
  /** The user's versions of its values, by the name of the state or aggregate. One that is missing is 0. */
  readonly versions: ReadonlyMap<string, number>;
  /** The types seen in each key field (`data/stored/key-types.ts`). Version 2 lacks this, and `groupDigests`. */
  readonly keyTypes?: readonly number[] | undefined;
  /** The types of the restored keys, if the restored checkpoint did not record them. This is never stored. */
  readonly storedKeyTypes?: readonly number[] | undefined;
  /** Set for a table: see `operators/table/group-digests.ts`. */
  readonly groupDigests?: GroupDigests | undefined;
  /** True for a group that was being rebuilt, so that some of its rows may still be the old ones. */
  readonly hasStaleRows?: boolean | undefined;
  /** True for a group that this start rebuilds. This is never stored. */
  readonly isStale?: boolean;
  /** True if the end of event time dropped the step's TTL timers, and time has been reopened. This is never stored. */
  readonly lacksExpiries?: boolean;
  /** True if the end of event time had closed something in the step, and time has been reopened. This is never stored. */
  readonly isReopened?: boolean;
  /** The names of its states, by slot number. */
  readonly slots: readonly string[];
  /** The segments of each key group are in order, oldest first. */
  readonly segments: readonly SegmentRef[];
}

interface SinkSnapshot {
  readonly kind: 'sink';
  readonly id: string;
  /** What this checkpoint's completion commits. */
  readonly prepared: readonly unknown[];
  /** A copy of `SinkStep.isInternal`. */
  readonly isInternal?: boolean | undefined;
  /** Set if one worker commits for all: 'now' at this checkpoint, and 'later' if it may wait for another. */
  readonly commitsAll?: 'now' | 'later';
}

export interface InFlightFile {
  readonly file: string;
  readonly sizeBytes: number;
}

/** The input progress of the actor that had these key groups. */
export interface InputPart extends GroupRange {
  /** The actor's watermark at its snapshot. */
  readonly start: number;
  /** The actor's watermark after all the records that were ahead of the barrier. */
  readonly end: number;
  /** The highest finite watermark that any of the actor's channels had delivered. */
  readonly highest: number;
  readonly inFlight?: InFlightFile | undefined;
}

/** Every step but a source has an input snapshot, besides any snapshot of its own kind. */
export interface InputSnapshot {
  readonly kind: 'input';
  readonly id: string;
  readonly parts: readonly InputPart[];
}

/** An actor reports these for its own part of a step. Merged, they can be restored on any number of workers. */
export type StepSnapshot = SourceSnapshot | KeyedSnapshot | SinkSnapshot | InputSnapshot;

/** Gives one snapshot for each step and kind. */
export function mergeSnapshots(parts: readonly StepSnapshot[]): StepSnapshot[] {
  const steps = new Map<string, StepSnapshot>();
  for (const part of parts) {
    const name = `${part.kind} ${part.id}`;
    const other = steps.get(name);
    steps.set(name, other === undefined ? part : mergeTwo(other, part));
  }
  return [...steps.values()];
}

function mergeTwo(a: StepSnapshot, b: StepSnapshot): StepSnapshot {
  if (a.kind === 'sink') return { ...a, prepared: [...a.prepared, ...(b as SinkSnapshot).prepared] };
  if (a.kind === 'input') return { ...a, parts: [...a.parts, ...(b as InputSnapshot).parts] };
  if (a.kind === 'keyed') {
    const { segments, keyTypes, storedKeyTypes, groupDigests, hasStaleRows } = b as KeyedSnapshot;
    return {
      ...a,
      segments: [...a.segments, ...segments],
      keyTypes: keyTypes?.map((types, i) => types | a.keyTypes![i]!),
      storedKeyTypes: storedKeyTypes?.map((types, i) => types | a.storedKeyTypes![i]!),
      hasStaleRows: hasStaleRows || a.hasStaleRows,
      groupDigests: groupDigests && sumOfDigests([a.groupDigests!, groupDigests]),
    };
  }
  const { watermark, splits } = b as SourceSnapshot;
  return { ...a, watermark: Math.min(a.watermark, watermark), splits: [...a.splits, ...splits] };
}

export function snapshotOf<Kind extends StepSnapshot['kind']>(
  steps: readonly StepSnapshot[],
  kind: Kind,
  id: string,
): Extract<StepSnapshot, { kind: Kind }> | undefined {
  return steps.find((step): step is Extract<StepSnapshot, { kind: Kind }> => step.kind === kind && step.id === id);
}

/** How far each of the host's inputs had been read, by id. */
export function pushedPositionsIn(steps: readonly StepSnapshot[]): Map<string, number> {
  return new Map(
    steps.flatMap((step) => {
      const split = step.kind === 'source' ? step.splits.find(({ name }) => name === PUSHED_SPLIT) : undefined;
      return typeof split?.position === 'number' ? [[step.id, split.position]] : [];
    }),
  );
}

/** The parts of `segments` that belong to one partition, whatever the worker count was when they were written. */
export function segmentsFor(segments: readonly SegmentRef[], groups: GroupRange): SegmentRef[] {
  return segments
    .map((segment) => ({ ...segment, from: Math.max(segment.from, groups.from), to: Math.min(segment.to, groups.to) }))
    .filter((segment) => segment.from < segment.to);
}

export function withoutInFlight(input: InputSnapshot): InputSnapshot {
  return { ...input, parts: input.parts.map(({ inFlight: _, ...part }) => part) };
}
