import { mkdir, open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { HostedStorage } from '../../checkpoint/store/hosted-storage.js';
import { FolderStore } from '../../objects/folder.js';
import type { FileReader, FileStore, FileWriter } from '../../objects/store.js';

/**
 * Checkpoint files in a user's storage. Each is written to a local folder first, and stays there until the storage has
 * it. So an outage loses no changes: it fails the checkpoints that fall within it, and the next one catches up.
 */
export class SpooledStore implements FileStore {
  /** The finished files that have not been uploaded yet. */
  private readonly waiting = new Set<string>();

  private constructor(
    readonly location: string,
    private readonly storage: HostedStorage,
    private readonly spool: string,
  ) {}

  static async open(location: string, storage: HostedStorage, spool: string): Promise<SpooledStore> {
    await rm(spool, { recursive: true, force: true });
    await mkdir(spool, { recursive: true });
    return new SpooledStore(location, storage, spool);
  }

  async list(): Promise<string[]> {
    return [...new Set([...(await this.storage.list()), ...this.waiting])];
  }

  async create(name: string): Promise<FileWriter> {
    const path = join(this.spool, name);
    const handle = await open(path, 'w');
    return {
      append: (bytes) => handle.appendFile(bytes),
      finish: async () => {
        await handle.close();
        // `secure` tries again, and reports the failure.
        await this.upload(name).catch(() => this.waiting.add(name));
      },
      discard: async () => {
        await handle.close();
        await rm(path, { force: true });
      },
    };
  }

  async secure(names: readonly string[]): Promise<void> {
    for (const name of names) if (this.waiting.has(name)) await this.upload(name);
  }

  async open(name: string): Promise<FileReader | undefined> {
    if (this.waiting.has(name)) return new FolderStore(this.spool).open(name);
    return {
      sizeBytes: await this.storage.size(name),
      read: async (target, offset) => target.set(await this.storage.read(name, offset, target.length)),
      close: async () => {},
    };
  }

  async remove(name: string): Promise<void> {
    if (this.waiting.delete(name)) await rm(join(this.spool, name), { force: true });
    await this.storage.remove(name);
  }

  private async upload(name: string): Promise<void> {
    const path = join(this.spool, name);
    await this.storage.upload(name, path);
    this.waiting.delete(name);
    await rm(path, { force: true });
  }
}
