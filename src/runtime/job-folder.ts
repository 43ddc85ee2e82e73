import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MillraceError } from '../core/errors.js';

/** A job's folder, held by this run alone. */
export interface JobFolder {
  readonly checkpoints: string;
  /** The partitions' LMDBs. Each run builds them anew, so they are no stored format. */
  readonly evicted: string;
  release(): Promise<void>;
}

export async function claimFolder(dir: string | undefined): Promise<JobFolder> {
  const root = dir ?? (await mkdtemp(join(tmpdir(), 'millrace-')));
  const unlock = dir === undefined ? removeAtLast(root) : await lock(dir);
  const evicted = join(root, 'millrace-evicted');
  const clear = (): Promise<void> => rm(evicted, { recursive: true, force: true });
  try {
    await clear();
  } catch (error) {
    await unlock();
    throw error;
  }
  return { checkpoints: join(root, 'checkpoints'), evicted, release: () => clear().finally(unlock) };
}

/** A temporary folder also goes if the process exits without waiting for its job. */
function removeAtLast(root: string): () => Promise<void> {
  // At an exit, the storage thread may still be adding files.
  const options = { recursive: true, force: true, maxRetries: 5, retryDelay: 10 };
  const atExit = (): void => rmSync(root, options);
  process.on('exit', atExit);
  return () => rm(root, options).finally(() => process.off('exit', atExit));
}

/** The lock belongs to an open file, so the system releases it however the process ends. The file itself stays. */
async function lock(dir: string): Promise<() => Promise<void>> {
  const { tryLock } = await import('fs-native-extensions');
  const handle = await mkdir(dir, { recursive: true })
    .then(() => open(join(dir, 'lock'), 'a+'))
    .catch((error: Error) => {
      throw new MillraceError(
        `The folder ${dir} cannot hold the job's state (${error.message}). Choose a writable one.`,
      );
    });
  if (tryLock(handle.fd)) return () => handle.close();
  await handle.close();
  throw new MillraceError(`Another job is running in the folder ${dir}. Stop it first, or choose another folder.`);
}
