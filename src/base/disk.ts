import { open } from 'node:fs/promises';
import { MillraceError } from './errors.js';

/** Makes a rename or a new file durable. Windows cannot open a folder, and needs no such step. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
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
