/** A store in a folder of a local or mounted disk. A file is written under another name, synced, and then named. */
import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import { link, mkdir, open, readdir, stat, unlink } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { cannotWrite, replaceFile, syncFolder, unlessCode } from '../base/disk.js';
import { MillraceError, show } from '../base/errors.js';
import { checkPath, checkRange, prefixOf } from './paths.js';
import type { ByteRange, FileReader, FileWriter, ObjectStore, StoredObject } from './store.js';

const UNFINISHED = '.unfinished';
const MAX_DURABLE_FOLDERS = 4096;
/** Node aborts on a single read of 2 GiB or more. */
const MAX_READ_BYTES = 2 ** 30;
const NO_SUCH_FILE = ['ENOENT', 'ENOTDIR', 'EISDIR'];
const CANNOT_SYNC = ['EACCES', 'EPERM', 'EROFS'];

export class FolderStore implements ObjectStore {
  readonly location: string;
  /** That a folder exists is not enough: whoever made it may not have synced it yet, or may have died first. */
  private readonly durableFolders = new Set<string>();

  constructor(root: string) {
    if (!isAbsolute(root)) throw new MillraceError(`${show(root)} is a relative path. Give an absolute one.`);
    this.location = resolve(root);
  }

  /**
   * For the root's only writer. Makes the folder if need be, and clears it of unfinished files. A run that was killed
   * may have renamed a file, or made these folders, without syncing that, and what this run commits on the strength of
   * it must not outlive it. An ancestor that cannot be opened is not of the job's making.
   */
  static async open(root: string): Promise<FolderStore> {
    const store = new FolderStore(root);
    try {
      await mkdir(root, { recursive: true });
      await syncFolder(root);
      for (const ancestor of ancestorsOf(root)) await syncFolder(ancestor).catch(() => {});
      for (const name of await readdir(root)) if (name.endsWith(UNFINISHED)) await unlink(join(root, name));
    } catch (cause) {
      throw cannotWrite('checkpoint files', root, cause);
    }
    return store;
  }

  async list(): Promise<string[]> {
    return (await readdir(this.location)).filter((name) => !name.endsWith(UNFINISHED));
  }

  async create(name: string): Promise<FileWriter> {
    const file = this.fileOf(name);
    const fail = (cause: Error): never => {
      throw cannotWrite('checkpoint files', this.location, cause);
    };
    const { append, finish, discard } = await openDraft(file + UNFINISHED, 'w', async () => {
      await replaceFile(file + UNFINISHED, file);
      await syncFolder(this.location);
    }).catch(fail);
    return { append: (bytes) => append(bytes).catch(fail), finish: () => finish().catch(fail), discard };
  }

  async open(path: string): Promise<FileReader | undefined> {
    return this.reading(path, openReader(this.fileOf(path)), ['ENOENT']);
  }

  async read(path: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    checkRange(range, path);
    const file = await this.reading(path, openReader(this.fileOf(path)));
    if (file === undefined) return undefined;
    const { offset = 0, sizeBytes = Infinity } = range ?? {};
    const fill = async (): Promise<Uint8Array> => {
      const bytes = new Uint8Array(Math.max(0, Math.min(sizeBytes, file.sizeBytes - offset)));
      await file.read(bytes, offset);
      return bytes;
    };
    return this.reading(path, fill().finally(file.close));
  }

  async has(path: string): Promise<boolean> {
    return (await this.reading(path, stat(this.fileOf(path))))?.isFile() ?? false;
  }

  write(path: string, bytes: Uint8Array, options?: { readonly isHint?: boolean }): Promise<void> {
    return this.publish(path, bytes, options?.isHint !== true, replaceFile);
  }

  async writeIfAbsent(path: string, bytes: Uint8Array): Promise<boolean> {
    let hasWon = false;
    // The loser syncs too: it may go on to rely on a file whose writer died before it could.
    await this.publish(path, bytes, true, async (temporary, file) => {
      const linked = link(temporary, file).then(() => true);
      hasWon = (await unlessCode(['EEXIST'], linked)) ?? false;
      await unlessCode(['ENOENT'], unlink(temporary));
    });
    return hasWon;
  }

  /** A hard link never replaces a file, and `writeIfAbsent` fails on a disk that has none. */
  async checkWriteIfAbsent(): Promise<void> {}

  async remove(path: string): Promise<void> {
    const file = this.fileOf(path);
    try {
      await unlessCode(NO_SUCH_FILE, unlink(file));
    } catch (cause) {
      const problem = `Cannot remove ${show(path)} from ${this.location} (${(cause as Error).message}).`;
      throw new MillraceError(`${problem} Check that this process may write there.`, {}, { cause });
    }
  }

  async *walk(folder: string): AsyncIterable<StoredObject> {
    yield* this.below(prefixOf(folder, this.location));
  }

  /** Links to folders are not followed, so that a clean-up stays inside the root. */
  private async *below(prefix: string): AsyncIterable<StoredObject> {
    const folder = join(this.location, prefix);
    for (const entry of (await this.reading(prefix, readdir(folder, { withFileTypes: true }))) ?? []) {
      const path = prefix + entry.name;
      if (entry.isDirectory()) {
        yield* this.below(`${path}/`);
        continue;
      }
      const stats = await this.reading(path, stat(join(folder, entry.name)));
      if (stats?.isFile()) yield { path, sizeBytes: stats.size, modifiedMs: Math.floor(stats.mtimeMs) };
    }
  }

  private fileOf(path: string): string {
    checkPath(path, this.location);
    return join(this.location, path);
  }

  private async reading<T>(path: string, work: Promise<T>, missing: string[] = NO_SUCH_FILE): Promise<T | undefined> {
    try {
      return await unlessCode(missing, work);
    } catch (cause) {
      const problem = `Cannot read ${join(this.location, path)} (${(cause as Error).message}).`;
      throw new MillraceError(`${problem} Check the disk, and that this process may read there.`, {}, { cause });
    }
  }

  /** Even a hint is synced before it gets its name, or a power cut could leave it empty. */
  private async publish(
    path: string,
    bytes: Uint8Array,
    isDurable: boolean,
    giveName: (temporary: string, file: string) => Promise<void>,
  ): Promise<void> {
    const file = this.fileOf(path);
    const folder = dirname(file);
    const temporary = join(folder, `.${basename(file)}.${randomBytes(8).toString('hex')}.tmp`);
    let draft: FileWriter | undefined;
    try {
      await this.makeFolder(folder);
      draft = await openDraft(temporary, 'wx', () => giveName(temporary, file));
      await draft.append(bytes);
      await draft.finish();
      if (isDurable) await syncFolder(folder);
    } catch (cause) {
      // What cannot be removed now shows in `walk`, for a later clean-up.
      await draft?.discard().catch(() => {});
      const needsLinks = (cause as NodeJS.ErrnoException).syscall === 'link';
      throw cannotWrite(show(path), this.location, cause, needsLinks ? ' The disk must support hard links.' : '');
    }
  }

  private async makeFolder(folder: string): Promise<void> {
    if ((await mkdir(folder, { recursive: true })) !== undefined) this.durableFolders.delete(folder);
    if (this.durableFolders.has(folder)) return;
    for (const ancestor of ancestorsOf(folder)) {
      // Above the root are folders that this process may only pass through.
      await unlessCode(ancestor.length >= this.location.length ? [] : CANNOT_SYNC, syncFolder(ancestor));
    }
    if (this.durableFolders.size >= MAX_DURABLE_FOLDERS) this.durableFolders.clear();
    this.durableFolders.add(folder);
  }
}

/** Writes a file under the name `temporary`. Finishing syncs its bytes, and only then calls `giveName`. */
async function openDraft(temporary: string, flags: string, giveName: () => Promise<void>): Promise<FileWriter> {
  const handle = await open(temporary, flags);
  const finish = async (): Promise<void> => {
    await handle.sync();
    await handle.close();
    await giveName();
  };
  return {
    append: (bytes) => handle.appendFile(bytes),
    finish,
    discard: () => handle.close().finally(() => unlessCode(['ENOENT'], unlink(temporary))),
  };
}

async function openReader(file: string): Promise<FileReader | undefined> {
  const handle = await open(file, 'r');
  let stats: Stats | undefined;
  try {
    stats = await handle.stat();
  } finally {
    if (!stats?.isFile()) await handle.close();
  }
  const read = async (target: Uint8Array, offset: number): Promise<void> => {
    for (let at = 0; at < target.length; ) {
      const { bytesRead } = await handle.read(target, at, Math.min(target.length - at, MAX_READ_BYTES), offset + at);
      if (bytesRead === 0) throw new MillraceError(`${file} shrank while it was being read.`);
      at += bytesRead;
    }
  };
  return stats.isFile() ? { sizeBytes: stats.size, read, close: () => handle.close() } : undefined;
}

function* ancestorsOf(folder: string): Generator<string> {
  for (let child = folder; child !== dirname(child); child = dirname(child)) yield dirname(child);
}
