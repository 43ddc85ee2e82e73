/** Finds the checkpoints that a path on the command line stands for, and reads them while a job may replace them. */
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { MillraceError } from '../../base/errors.js';
import { checkpointsIn, type Manifest, readManifest } from '../../checkpoint/stored/manifest.js';
import { FolderStore } from '../../objects/folder.js';
import { IMPATIENT, isS3 } from '../../objects/s3/settings.js';
import type { FileStore } from '../../objects/store.js';
import { STORAGE_NOTE } from '../../runtime/job-folder.js';

export interface Located {
  /** The job's folder, if the path was that or its own `checkpoints`. */
  readonly root: string | undefined;
  /** The checkpoint files, which must not be written through this store. */
  readonly files: FileStore;
}

/** How often in a row a running job may replace the checkpoint that is being read. */
const MAX_TRIES = 20;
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

async function notedFiles(root: string): Promise<FileStore> {
  const location = await readFile(join(root, STORAGE_NOTE), 'utf8');
  if (isS3(location)) return s3Files(location);
  if (isAbsolute(location) && existsSync(location)) return new FolderStore(location);
  throw new MillraceError(
    `The job in ${root} keeps its checkpoints in ${location}, which is no folder here. If that is a storage object of ` +
      "the job's own, only the job can reach it: take a savepoint, and give this command that.",
  );
}

/** `s3Storage` would not do: its first listing takes the prefix over, which fails a job that runs there. */
async function s3Files(location: string): Promise<FileStore> {
  const { S3Store } = await import('../../objects/s3/store.js');
  return new S3Store(location, { s3: IMPATIENT });
}

async function latestNumber(files: FileStore): Promise<number | undefined> {
  return checkpointsIn(await files.list()).at(-1);
}

/** Runs `read` on the latest checkpoint, and on a later one if it fails after a running job has completed that. */
export async function withLatest<T>(files: FileStore, read: (manifest: Manifest) => Promise<T> | T): Promise<T> {
  // A listing that falls between one manifest's coming and another's going may have neither.
  let number = (await latestNumber(files)) ?? (await latestNumber(files));
  for (let tries = 1; number !== undefined; tries++) {
    try {
      return await read(await readManifest(files, number));
    } catch (error) {
      const tried = number;
      number = await latestNumber(files);
      if (number === tried) throw error;
      if (tries < MAX_TRIES) continue;
      throw new MillraceError(
        `The job replaces its checkpoints in ${files.location} faster than they can be read. Take a savepoint, and ` +
          'read that.',
      );
    }
  }
  throw new MillraceError(`${files.location} has no complete checkpoint. If a job is just starting there, try again.`);
}
