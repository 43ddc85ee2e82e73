/** Finds the checkpoints that a path on the command line stands for. */
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { MillraceError } from '../../base/errors.js';
import { checkpointsIn } from '../../checkpoint/stored/manifest.js';
import { FolderStore } from '../../objects/folder.js';
import { IMPATIENT, isS3 } from '../../objects/s3/settings.js';
import type { FileStore } from '../../objects/store.js';
import type { JobFolder } from '../../ports/job-parts.js';
import { claimFolder, isFolderInUse, STORAGE_NOTE } from '../../runtime/job-folder.js';
import { type Settings, settingsOf } from '../../runtime/settings/options.js';

export interface Located {
  /** The job's folder, if the path was that or its own `checkpoints`. */
  readonly root: string | undefined;
  /** The checkpoint files, which must not be written through this store. */
  readonly files: FileStore;
}

const WANTED = "Give it a job's folder, as `--dir` has it, or a savepoint.";

/** Undefined if no job has used the path. */
export async function findCheckpoints(given: string): Promise<Located | undefined> {
  if (isS3(given)) return { root: undefined, files: await s3Files(given) };
  const path = resolve(given);
  const names: string[] = await readdir(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    const why = error.code === 'ENOTDIR' ? 'is not a folder' : `cannot be read (${error.message})`;
    throw new MillraceError(`${path} ${why}. ${WANTED}`);
  });
  if (checkpointsIn(names).length > 0) {
    const isOwn = basename(path) === 'checkpoints' && existsSync(join(dirname(path), 'lock'));
    return { root: isOwn ? dirname(path) : undefined, files: new FolderStore(path) };
  }
  if (names.includes(STORAGE_NOTE)) return { root: path, files: await notedFiles(path) };
  return names.includes('checkpoints') ? { root: path, files: new FolderStore(join(path, 'checkpoints')) } : undefined;
}

export async function locate(given: string): Promise<Located> {
  const located = await findCheckpoints(given);
  if (located !== undefined) return located;
  throw new MillraceError(
    `${resolve(given)} ${existsSync(given) ? 'has no checkpoints' : 'does not exist'}. ${WANTED}`,
  );
}

/** Keeps a job from starting there until the folder is released. `ifInUse` ends the sentence "The job in DIR ...". */
export async function holdFolder(
  { root, files }: Located,
  ifInUse: string,
): Promise<{ settings: Settings; folder: JobFolder }> {
  const settings = settingsOf({
    dir: root ?? files.location,
    checkpoint: root && files.location === join(root, 'checkpoints') ? {} : { storage: files.location },
  });
  const folder = await claimFolder(settings).catch((error: unknown) => {
    throw isFolderInUse(error) ? new MillraceError(`The job in ${settings.dir} ${ifInUse}`) : error;
  });
  return { settings, folder };
}

async function notedFiles(root: string): Promise<FileStore> {
  const location = await readFile(join(root, STORAGE_NOTE), 'utf8');
  if (isS3(location)) return s3Files(location);
  if (isAbsolute(location) && existsSync(location)) return new FolderStore(location);
  throw new MillraceError(
    `The job in ${root} keeps its checkpoints in ${location}, which is no folder here. If that is a storage object of ` +
      "the job's own, only the job can reach it: take a savepoint while it runs, and use that.",
  );
}

/** `s3Storage` would not do: its first listing takes the prefix over, which fails a job that runs there. */
async function s3Files(location: string): Promise<FileStore> {
  const { S3Store } = await import('../../objects/s3/store.js');
  return new S3Store(location, { s3: IMPATIENT });
}
