/**
 * Two files beside the checkpoints say what the host logs held, for a job that has lost its folder. `ports.opened` is
 * written before a run takes its first push, and `ports.closed` once it has ended. They are a stored format: each is a
 * `StorageNote` in the envelope of `checkpoint/stored/envelope.ts`.
 */

import { rm } from 'node:fs/promises';
import { hostedStorage } from '../../checkpoint/store/hosted-storage.js';
import { SpooledStore } from '../../checkpoint/store/spooled-store.js';
import { type Format, readDescription, writeDescription } from '../../checkpoint/stored/envelope.js';
import { FolderStore } from '../../objects/folder.js';
import type { FileStore } from '../../objects/store.js';
import type { JobFolder, PortSettings } from '../job-parts.js';
import { type LogRecord, unlessDamaged } from './ledger.js';

const FORMAT: Format = { magic: 'MRPN', version: 1 };
const OPENED = 'ports.opened';
const CLOSED = 'ports.closed';
/** A storage that does not answer may be why the job has ended, and must not keep it from ending for long. */
const CLOSING_MS = 5000;

export interface StorageNote {
  readonly run: string;
  readonly term: string;
  /** By the name of the log's folder. */
  readonly logs: ReadonlyMap<string, LogRecord>;
}

export class StorageNotes {
  constructor(
    private readonly settings: PortSettings,
    private readonly folder: JobFolder,
  ) {}

  /** The note of an earlier term's end says nothing of a later one, even if it was written late. */
  read(): Promise<StorageNote | undefined> {
    return this.using(Infinity, async (files) => {
      const names = await files.list();
      const read = async (name: string): Promise<StorageNote | undefined> =>
        names.includes(name) ? ((await unlessDamaged(readDescription(files, name, FORMAT))) as StorageNote) : undefined;
      const [opened, closed] = [await read(OPENED), await read(CLOSED)];
      return closed?.term === opened?.term ? closed : opened;
    });
  }

  write(kind: 'opened' | 'closed', note: StorageNote): Promise<void> {
    const [name, limitMs] = kind === 'opened' ? [OPENED, Infinity] : [CLOSED, CLOSING_MS];
    return this.using(limitMs, async (files) => {
      await writeDescription(files, name, FORMAT, note);
      await files.secure?.([name]);
    });
  }

  /** The spool is apart from the storage thread's, which may be in use. */
  private async using<T>(limitMs: number, work: (files: FileStore) => Promise<T>): Promise<T> {
    const { storage, timeoutMs } = this.settings.checkpoint;
    if (typeof storage !== 'object') return work(new FolderStore(this.folder.checkpoints));
    const spool = `${this.folder.spool}-notes`;
    const over = new AbortController();
    try {
      const hosted = hostedStorage(storage, over.signal, Math.min(limitMs, timeoutMs));
      return await work(await SpooledStore.open(storage.location, hosted, spool));
    } finally {
      over.abort();
      await rm(spool, { recursive: true, force: true });
    }
  }
}
