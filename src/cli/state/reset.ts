/** `millrace reset`. Its one write is a manifest, which appears whole or not at all. */

import { rm } from 'node:fs/promises';
import { MillraceError, show } from '../../base/errors.js';
import { withLatest } from '../../checkpoint/inspect/latest.js';
import { hostedStorage } from '../../checkpoint/store/hosted-storage.js';
import { SpooledStore } from '../../checkpoint/store/spooled-store.js';
import { writeManifest } from '../../checkpoint/stored/manifest.js';
import { FolderStore } from '../../objects/folder.js';
import { isS3 } from '../../objects/s3/settings.js';
import type { FileStore } from '../../objects/store.js';
import type { JobFolder } from '../../ports/job-parts.js';
import type { Settings } from '../../runtime/settings/options.js';
import { report } from '../print.js';
import { holdFolder, locate } from './locate.js';
import { type Reset, withoutState } from './without-state.js';

export async function resetState(dir: string, flags: { state: readonly string[]; json?: boolean }): Promise<void> {
  const { state } = flags;
  if (isS3(dir)) {
    throw new MillraceError("Only the job's folder shows whether the job is running. Give that, as `--dir` has it.");
  }
  const located = await locate(dir);
  const { files } = located;
  // Before the lock, which would leave a file in a savepoint, and before anything is written to a storage.
  await withLatest(files, (manifest) => {
    if (!manifest.isSavepoint) return withoutState(manifest, state);
    throw new MillraceError(
      `${files.location} is a savepoint, which is never changed. Start a job from it (--from), stop that, and reset ` +
        "the job's folder.",
    );
  });
  const { settings, folder } = await holdFolder(located, 'is running. Stop it, and then reset its state.');
  try {
    const writable = await openToWrite(settings, folder);
    const reset = await withLatest(writable, (manifest) => withoutState(manifest, state));
    await writeManifest(writable, reset.manifest);
    const { dropped, rebuilt, manifest } = reset;
    report(flags, { checkpoint: manifest.checkpoint, dropped, rebuilt }, outcomeOf(reset));
  } finally {
    await rm(folder.spool, { recursive: true, force: true }).finally(folder.release);
  }
}

function openToWrite({ checkpoint }: Settings, folder: JobFolder): Promise<FileStore> {
  const { storage, timeoutMs } = checkpoint;
  if (typeof storage !== 'object') return FolderStore.open(folder.checkpoints);
  return SpooledStore.open(
    storage.location,
    hostedStorage(storage, new AbortController().signal, timeoutMs),
    folder.spool,
  );
}

function outcomeOf({ manifest, dropped, rebuilt }: Reset): string {
  return [
    ...dropped.map((id) => `Dropped the state of ${show(id)}, which starts empty.`),
    ...rebuilt.map((id) => `Dropped the state of ${show(id)}, which the next start builds again from its table.`),
    `The job resumes from checkpoint ${manifest.checkpoint}, with all other state and its sources' positions.`,
  ].join('\n');
}
