/** A savepoint is a folder with a copy of one aligned checkpoint, whose output has been committed. */

import { MillraceError } from '../../base/errors.js';
import { type FileStore, writeFile } from '../../objects/store.js';
import { openFile } from '../stored/envelope.js';
import { filesOf, type Manifest, writeManifest } from '../stored/manifest.js';
import { SegmentReader } from '../stored/segment.js';
import type { StepSnapshot } from '../stored/snapshot.js';

const COPY_BYTES = 4 * 1024 * 1024;

/**
 * Removes what ties a checkpoint to the job that took it: its committed output, and its references to state stores.
 * Output that may have waited for a later checkpoint stays, unless `isCommitted` says that all was committed.
 */
export function detached(manifest: Manifest, isCommitted: boolean): Manifest {
  const steps = manifest.steps.map((step): StepSnapshot => {
    if (step.kind === 'sink') return step.commitsAll === 'later' && !isCommitted ? step : { ...step, prepared: [] };
    if (step.kind !== 'keyed') return step;
    return { ...step, segments: step.segments.map((segment) => ({ ...segment, isStored: false })) };
  });
  return { ...manifest, origin: undefined, formerRun: undefined, steps };
}

interface Copying {
  readonly from: FileStore;
  readonly to: FileStore;
  readonly signal: AbortSignal;
}

/** The checkpoint's output must have been committed. A copy that fails removes its files. */
export async function writeSavepoint(checkpoint: Manifest, copying: Copying): Promise<void> {
  const manifest = { ...detached(checkpoint, true), isSavepoint: true };
  await copyCheckpoint(manifest, copying).catch(async (error: unknown) => {
    await Promise.allSettled(filesOf(manifest).map(({ file }) => copying.to.remove(file)));
    throw error;
  });
}

export function notEmpty(path: string): MillraceError {
  return new MillraceError(`The folder ${path} is not empty. Give each savepoint a folder of its own.`);
}

/** Checks and copies the checkpoint's files, and then writes its manifest, so a copy that is cut off has none. */
export async function copyCheckpoint(manifest: Manifest, { from, to, signal }: Copying): Promise<void> {
  const segments = manifest.steps.flatMap((step) => (step.kind === 'keyed' ? step.segments : []));
  for (const segment of segments) await SegmentReader.verify(from, [segment], () => !signal.aborted);
  const buffer = new Uint8Array(COPY_BYTES);
  for (const { file: name } of filesOf(manifest)) {
    const source = await openFile(from, name);
    await writeFile(to, name, async (target) => {
      for (let offset = 0; offset < source.sizeBytes; offset += COPY_BYTES) {
        const part = buffer.subarray(0, Math.min(COPY_BYTES, source.sizeBytes - offset));
        signal.throwIfAborted();
        await source.read(part, offset);
        await target.append(part);
      }
    }).finally(() => source.close());
  }
  signal.throwIfAborted();
  await writeManifest(to, manifest);
}
