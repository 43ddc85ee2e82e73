import { type FileHandle, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { MillraceError } from '../core/errors.js';
import type { CheckpointStorage, FileReader, FileWriter } from '../core/storage.js';

const UNFINISHED = '.unfinished';

/** Checkpoint files in a local folder. A file is written under another name, synced, and renamed. */
export class FolderStorage implements CheckpointStorage {
  private constructor(readonly location: string) {}

  /** Creates the folder if need be, and clears it of unfinished files. The caller holds the lock. */
  static async open(location: string): Promise<FolderStorage> {
    if ((await mkdir(location, { recursive: true })) !== undefined) await syncFolder(dirname(location));
    for (const name of await readdir(location)) if (name.endsWith(UNFINISHED)) await rm(join(location, name));
    return new FolderStorage(location);
  }

  async list(): Promise<string[]> {
    return (await readdir(this.location)).filter((name) => !name.endsWith(UNFINISHED));
  }

  async create(name: string): Promise<FileWriter> {
    const path = join(this.location, name);
    const handle = await open(path + UNFINISHED, 'w');
    return {
      append: (bytes) => handle.appendFile(bytes),
      finish: async () => {
        await handle.sync();
        await handle.close();
        await rename(path + UNFINISHED, path);
        await syncFolder(this.location);
      },
      discard: async () => {
        await handle.close();
        await rm(path + UNFINISHED, { force: true });
      },
    };
  }

  async open(name: string): Promise<FileReader> {
    const handle = await open(join(this.location, name), 'r').catch((cause: Error) => {
      const advice = 'Restore the folder from a backup, or start afresh in another one.';
      throw new MillraceError(`The checkpoint file ${name} cannot be read (${cause.message}). ${advice}`);
    });
    const { size } = await handle.stat();
    return {
      sizeBytes: size,
      read: (target, offset) => readFully(handle, target, offset),
      close: () => handle.close(),
    };
  }

  remove(name: string): Promise<void> {
    return rm(join(this.location, name), { force: true });
  }
}

async function readFully(handle: FileHandle, target: Uint8Array, offset: number): Promise<void> {
  for (let filled = 0; filled < target.length; ) {
    const { bytesRead } = await handle.read(target, filled, target.length - filled, offset + filled);
    if (bytesRead === 0) throw new MillraceError('A checkpoint file shrank while it was being read.');
    filled += bytesRead;
  }
}

/** Makes a rename durable. Windows cannot open a folder, and needs no such step. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}
