import { type FileHandle, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { cannotWrite, syncFolder } from '../../base/disk.js';
import { MillraceError } from '../../base/errors.js';
import { DamagedFile } from '../stored/envelope.js';
import type { CheckpointFiles, FileReader, FileWriter } from './files.js';

const UNFINISHED = '.unfinished';

/** Checkpoint files in a local folder. A file is written under another name, synced, and renamed. */
export class FolderFiles implements CheckpointFiles {
  /** For a folder that is only read. */
  constructor(readonly location: string) {}

  /** Creates the folder if need be, and clears it of unfinished files. The caller holds the lock. */
  static async open(location: string): Promise<FolderFiles> {
    try {
      await mkdir(location, { recursive: true });
      await syncAncestors(location);
      for (const name of await readdir(location)) if (name.endsWith(UNFINISHED)) await rm(join(location, name));
    } catch (cause) {
      throw cannotWrite('checkpoint files', location, cause);
    }
    return new FolderFiles(location);
  }

  async list(): Promise<string[]> {
    return (await readdir(this.location)).filter((name) => !name.endsWith(UNFINISHED));
  }

  async create(name: string): Promise<FileWriter> {
    const path = join(this.location, name);
    const fail = (cause: Error): never => {
      throw cannotWrite('checkpoint files', this.location, cause);
    };
    const handle = await open(path + UNFINISHED, 'w').catch(fail);
    const finish = async (): Promise<void> => {
      await handle.sync();
      await handle.close();
      await rename(path + UNFINISHED, path);
      await syncFolder(this.location);
    };
    return {
      append: (bytes) => handle.appendFile(bytes).catch(fail),
      finish: () => finish().catch(fail),
      discard: async () => {
        await handle.close();
        await rm(path + UNFINISHED, { force: true });
      },
    };
  }

  async open(name: string): Promise<FileReader> {
    const handle = await open(join(this.location, name), 'r').catch((cause: NodeJS.ErrnoException) => {
      if (cause.code === 'ENOENT') throw new DamagedFile(this, name, 'it is missing');
      const problem = `The checkpoint file ${name} cannot be read (${cause.message}). Check its permissions.`;
      throw new MillraceError(problem, {}, { cause });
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

/**
 * A run that was killed may have renamed a manifest, or made these folders, without syncing that. What this run
 * commits on the strength of it must not outlive it. An ancestor that cannot be opened is not of the job's making.
 */
async function syncAncestors(location: string): Promise<void> {
  await syncFolder(location);
  for (let path = location; path !== dirname(path); path = dirname(path))
    await syncFolder(dirname(path)).catch(() => {});
}

async function readFully(handle: FileHandle, target: Uint8Array, offset: number): Promise<void> {
  for (let filled = 0; filled < target.length; ) {
    const { bytesRead } = await handle.read(target, filled, target.length - filled, offset + filled);
    if (bytesRead === 0) throw new MillraceError('A checkpoint file shrank while it was being read.');
    filled += bytesRead;
  }
}
