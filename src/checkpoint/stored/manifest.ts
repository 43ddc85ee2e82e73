import { MillraceError } from '../../base/errors.js';
import type { LogExtent } from '../../contracts/internal/host.js';
import type { FileStore } from '../../objects/store.js';
import { type Format, readVersioned, writeDescription } from './envelope.js';
import type { SplitStart, StepSnapshot } from './snapshot.js';
import { fromVersion2 } from './version-2.js';

const FORMAT: Format = { magic: 'MRMF', version: 3, oldest: 2 };

/** A checkpoint is complete once its manifest exists. Number 0 is empty: it records `run` before any sink uses it. */
export interface Manifest {
  readonly checkpoint: number;
  /** Identifies the checkpoint uniquely, unlike its number, which a restart may use again. */
  readonly id: string;
  readonly run: string;
  /** The id of the savepoint, and the number of the older checkpoint, that the job was last asked to start from. */
  readonly origin?: { readonly savepoint?: string; readonly checkpoint?: number } | undefined;
  /** The `run` of the history that this one replaced. Only the first manifest of the new history has it. */
  readonly formerRun?: string | undefined;
  readonly isSavepoint?: boolean;
  /** The `discard` of the run that took it. */
  readonly discard?: readonly string[] | undefined;
  /** True if every source had ended its event time. */
  readonly isFinished: boolean;
  readonly steps: readonly StepSnapshot[];
  /** How far each host log reaches once this checkpoint is committed, by the name of its folder. Since version 3. */
  readonly logs?: ReadonlyMap<string, LogExtent>;
  /** The splits whose start was fixed after this checkpoint, by a run that has not yet completed another. */
  readonly starts?: readonly SplitStart[] | undefined;
}

/** `attempt` names one start of the job, in letters and digits. */
export function checkpointId(attempt: string, checkpoint: number): string {
  return `${attempt}-${checkpoint}`;
}

export function manifestName(checkpoint: number): string {
  return `${checkpoint}.manifest`;
}

/** The checkpoints that have a manifest among those names, oldest first. */
export function checkpointsIn(names: readonly string[]): number[] {
  const numbers = names.flatMap((name) => /^(\d+)\.manifest$/.exec(name)?.[1] ?? []);
  return numbers.map(Number).sort((a, b) => a - b);
}

/** The segments and in-flight files that a checkpoint needs. */
export function filesOf({ steps }: Pick<Manifest, 'steps'>): { file: string; sizeBytes: number }[] {
  const refs = steps.flatMap((step): readonly { file: string; sizeBytes: number }[] => {
    if (step.kind === 'input') return step.parts.flatMap((part) => part.inFlight ?? []);
    return step.kind === 'keyed' ? step.segments : [];
  });
  return [...new Map(refs.map((ref) => [ref.file, ref])).values()];
}

/** The total size of the files that these steps need. */
export function storedBytesOf(steps: Manifest['steps']): number {
  return filesOf({ steps }).reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
}

/** Returns the manifest without its prepared output, which has been committed. Internal sinks keep theirs. */
export function committed(manifest: Manifest): Manifest {
  const steps = manifest.steps.map((step) =>
    step.kind === 'sink' && !step.isInternal ? { ...step, prepared: [] } : step,
  );
  return { ...manifest, steps };
}

/** Makes the checkpoint's files durable, and then its manifest. */
export async function writeManifest(files: FileStore, manifest: Manifest): Promise<void> {
  const name = manifestName(manifest.checkpoint);
  await files.secure?.(filesOf(manifest).map(({ file }) => file));
  await writeDescription(files, name, FORMAT, manifest);
  await files.secure?.([name]);
}

export async function readManifest(files: FileStore, checkpoint: number): Promise<Manifest> {
  const { description, version } = await readVersioned(files, manifestName(checkpoint), FORMAT);
  return version < FORMAT.version ? fromVersion2(description as Manifest) : (description as Manifest);
}

/** Whether `readManifest` failed because of the file's contents, and not because the storage was unavailable. */
export function isUnreadable(error: unknown): error is MillraceError {
  return error instanceof MillraceError && error.cause === undefined;
}
