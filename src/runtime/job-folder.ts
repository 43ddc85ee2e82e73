import { existsSync, rmSync } from 'node:fs';
import { mkdir, mkdtemp, open, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Turns } from '../base/async/waiting.js';
import { MillraceError } from '../base/errors.js';
import { isAfresh, type StartingPoint } from '../checkpoint/resume/starting-point.js';
import { checkpointsIn } from '../checkpoint/stored/manifest.js';
import type { JobFolder } from '../ports/job-parts.js';
import { atExit } from './at-exit.js';
import type { Settings } from './settings/options.js';

export type FolderPaths = Pick<JobFolder, 'root' | 'checkpoints' | 'evicted' | 'spool'>;

type Release = () => Promise<void>;

/** The file in a job's folder that names its storage, if that is not the folder's own. */
export const STORAGE_NOTE = 'millrace-storage';
const IN_USE = 'Another job is running';

/** Locks are taken in turn, so that a starting run is not kept out by one in this process that only revisits the folder. */
const locking = new Turns();

export async function claimFolder({ dir, checkpoint: { storage } }: Settings): Promise<JobFolder> {
  if (dir !== undefined && dir !== storage) await refuseOtherCheckpoints(dir, storage ?? join(dir, 'checkpoints'));
  const root = dir ?? (await mkdtemp(resolve(tmpdir(), 'millrace-')));
  // A temporary folder also goes if the process exits without waiting for its job.
  const cancelExitHook = dir === undefined ? atExit(() => rmSync(root, REMOVAL)) : undefined;
  let isRemoved = false;
  const remove = async (): Promise<void> => {
    if (cancelExitHook === undefined) return;
    await rm(root, REMOVAL).finally(() => {
      isRemoved = true;
      cancelExitHook();
    });
  };
  const releases = dir === undefined ? [] : [await locking.take(() => lock(dir))];
  const release = async (): Promise<void> => void (await Promise.all(releases.map((each) => each())));
  try {
    if (typeof storage === 'string' && storage !== dir) releases.push(await lock(storage));
  } catch (error) {
    await Promise.all([release(), remove()]);
    throw error;
  }
  const revisit: JobFolder['revisit'] = async (work) => {
    if (dir === undefined && !isRemoved) return work();
    if (dir === undefined) {
      throw new MillraceError(
        'The job has been disposed of, and its temporary folder with it. Read its outputs first.',
      );
    }
    return locking.take(async () => {
      const unlock = existsSync(dir) ? await lock(dir).catch(() => undefined) : undefined;
      return unlock && work().finally(unlock);
    });
  };
  return { ...pathsIn(root, storage), release, remove, revisit };
}

export function pathsIn(root: string, storage: Settings['checkpoint']['storage']): FolderPaths {
  const checkpoints = typeof storage === 'string' ? storage : join(root, 'checkpoints');
  return { root, checkpoints, evicted: join(root, 'millrace-evicted'), spool: join(root, 'millrace-spool') };
}

/** A job that overlooked them would start afresh, and repeat all its output. */
export async function refuseOtherCheckpoints(dir: string, storage: unknown): Promise<void> {
  const holdsAny = async (path: string): Promise<boolean> =>
    checkpointsIn(await readdir(path).catch(() => [])).length > 0;
  if (await holdsAny(dir)) {
    throw new MillraceError(
      `${dir} holds checkpoint files, and is not a job's folder. Give a savepoint as \`from\`, and for a job's ` +
        '`checkpoints` folder, give the one above it as `dir`.',
    );
  }
  const own = join(dir, 'checkpoints');
  if (storage !== own && (await holdsAny(own))) {
    throw new MillraceError(
      `The job has checkpoints in ${own}, and is given another \`storage\`. Move the files there, or delete them.`,
    );
  }
}

/** The folder remembers a storage other than its own, so that leaving the option out does not start the job afresh. */
export async function noteStorage(root: string, location: string, start: StartingPoint): Promise<void> {
  if (isAfresh(start)) await refuseOtherStorage(root, location);
  const note = join(root, STORAGE_NOTE);
  const wanted = location === join(root, 'checkpoints') ? undefined : location;
  if (wanted === (await notedStorage(root))) return;
  await (wanted === undefined ? rm(note) : writeFile(note, wanted, { flush: true }));
}

/** `location` is a storage without checkpoints. Throws if the folder remembers another. */
export async function refuseOtherStorage(root: string, location: string): Promise<void> {
  const noted = await notedStorage(root);
  if (!noted || noted === location) return;
  throw new MillraceError(
    `The job in ${root} keeps its checkpoints in ${noted}, and ${location} has none. Give it the same \`storage\` ` +
      `as before, or to start afresh, delete ${join(root, STORAGE_NOTE)}.`,
  );
}

function notedStorage(root: string): Promise<string | undefined> {
  return readFile(join(root, STORAGE_NOTE), 'utf8').catch(() => undefined);
}

/** At an exit, the storage thread may still be adding files. */
const REMOVAL = { recursive: true, force: true, maxRetries: 5, retryDelay: 10 };

/** The lock belongs to an open file, so the system releases it however the process ends. The file itself stays. */
export async function lock(dir: string, shared: boolean = false): Promise<Release> {
  const { tryLock } = await import('fs-native-extensions');
  const handle = await mkdir(dir, { recursive: true })
    .then(() => open(join(dir, 'lock'), 'a+'))
    .catch((error: Error) => {
      throw new MillraceError(
        `The folder ${dir} cannot hold the job's state (${error.message}). Choose a writable one.`,
      );
    });
  if (tryLock(handle.fd, { shared })) return () => handle.close();
  await handle.close();
  throw new MillraceError(
    `${IN_USE} in the folder ${dir}. Stop it first, choose another folder, or wait for it as a standby.`,
  );
}

export function isFolderInUse(error: unknown): boolean {
  return error instanceof MillraceError && error.problem.startsWith(IN_USE);
}
