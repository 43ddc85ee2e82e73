import { open, rename } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { MillraceError } from './errors.js';

/** What network and FUSE mounts say if they have no sync for a folder. Nothing more can be done there. */
const NO_FOLDER_SYNC = ['EINVAL', 'ENOTSUP', 'ENOSYS'];
/** What Windows says while a reader or a virus scanner has either file open. */
const IN_USE = ['EPERM', 'EACCES', 'EBUSY'];
/** The waits double from 10 ms, and take 5 s in all. */
const RENAME_RETRIES = 9;

/** Makes a rename or a new file durable. Windows cannot open a folder, and needs no such step. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(path, 'r');
  try {
    await unlessCode(NO_FOLDER_SYNC, handle.sync());
  } finally {
    await handle.close();
  }
}

/** Renames a file over any that has the name `to`. */
export async function replaceFile(from: string, to: string): Promise<void> {
  for (let retry = 0; ; retry++) {
    try {
      return await rename(from, to);
    } catch (error) {
      const mayPass = process.platform === 'win32' && IN_USE.includes((error as NodeJS.ErrnoException).code ?? '');
      if (!mayPass || retry === RENAME_RETRIES) throw error;
    }
    await sleep(10 * 2 ** retry);
  }
}

/** Resolves with undefined if `work` fails with one of `codes`. */
export function unlessCode<T>(codes: readonly string[], work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: NodeJS.ErrnoException) => {
    if (!codes.includes(error.code ?? '')) throw error;
    return undefined;
  });
}

/** `what` is the object of "Cannot write". */
export function cannotWrite(what: string, folder: string, cause: unknown, more: string = ''): MillraceError {
  const fix = `It must be a folder that this process may write to, on a disk with room.${more}`;
  return new MillraceError(`Cannot write ${what} to ${folder} (${(cause as Error).message}). ${fix}`, {}, { cause });
}
