/** An object store in a folder of a local or mounted disk. */
import { randomBytes } from 'node:crypto';
import { type FileHandle, link, mkdir, open, readdir, rename, stat, unlink } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { cannotWrite, syncFolder, unlessCode } from '../base/disk.js';
import { MillraceError, show } from '../base/errors.js';
import { checkPath, checkRange, prefixOf } from './paths.js';
import type { ByteRange, ObjectStore, StoredObject } from './store.js';

const MAX_DURABLE_FOLDERS = 4096;
/** Node aborts on a single read of 2 GiB or more. */
const MAX_READ_BYTES = 2 ** 30;
const NO_SUCH_FILE = ['ENOENT', 'ENOTDIR', 'EISDIR'];
const CANNOT_SYNC = ['EACCES', 'EPERM', 'EINVAL', 'EROFS'];

export class FolderStore implements ObjectStore {
  readonly location: string;
  /** That a folder exists is not enough: whoever made it may not have synced it yet, or may have died first. */
  private readonly durableFolders = new Set<string>();

  constructor(root: string) {
    if (!isAbsolute(root)) throw new MillraceError(`${show(root)} is a relative path. Give an absolute one.`);
    this.location = resolve(root);
  }

  async read(path: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const file = this.fileOf(path);
    checkRange(range, path);
    return this.reading(path, async () => {
      const handle = await open(file, 'r');
      return readRange(handle, range).finally(() => handle.close());
    });
  }

  async has(path: string): Promise<boolean> {
    const file = this.fileOf(path);
    return (await this.reading(path, () => stat(file)))?.isFile() ?? false;
  }

  write(path: string, bytes: Uint8Array, options?: { readonly isHint?: boolean }): Promise<void> {
    return this.publish(path, bytes, options?.isHint !== true, rename);
  }

  create(path: string, bytes: Uint8Array): Promise<boolean> {
    // The loser syncs too: it may go on to rely on a file whose writer died before it could.
    return this.publish(path, bytes, true, async (temporary, file) => {
      const linked = link(temporary, file).then(() => true);
      const hasWon = (await unlessCode(['EEXIST'], linked)) ?? false;
      await unlessCode(['ENOENT'], unlink(temporary));
      return hasWon;
    });
  }

  /** A hard link never replaces a file, and `create` fails on a disk that has none. */
  async checkCreate(): Promise<void> {}

  async remove(path: string): Promise<void> {
    const file = this.fileOf(path);
    try {
      await unlessCode(NO_SUCH_FILE, unlink(file));
    } catch (cause) {
      const problem = `Cannot remove ${show(path)} from ${this.location} (${(cause as Error).message}).`;
      throw new MillraceError(`${problem} Check that this process may write there.`, {}, { cause });
    }
  }

  async *list(folder: string): AsyncIterable<StoredObject> {
    yield* this.walk(prefixOf(folder, this.location));
  }

  /** Links to folders are not followed, so that a clean-up stays inside the root. */
  private async *walk(prefix: string): AsyncIterable<StoredObject> {
    const folder = join(this.location, prefix);
    for (const entry of (await this.reading(prefix, () => readdir(folder, { withFileTypes: true }))) ?? []) {
      const path = prefix + entry.name;
      if (entry.isDirectory()) {
        yield* this.walk(`${path}/`);
        continue;
      }
      const stats = await this.reading(path, () => stat(join(folder, entry.name)));
      if (stats?.isFile()) yield { path, sizeBytes: stats.size, modifiedMs: Math.floor(stats.mtimeMs) };
    }
  }

  private fileOf(path: string): string {
    checkPath(path, this.location);
    return join(this.location, path);
  }

  private async reading<T>(path: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await unlessCode(NO_SUCH_FILE, work());
    } catch (cause) {
      const problem = `Cannot read ${join(this.location, path)} (${(cause as Error).message}).`;
      throw new MillraceError(`${problem} Check the disk, and that this process may read there.`, {}, { cause });
    }
  }

  /** Even a hint is synced before it gets its name, or a power cut could leave it empty. */
  private async publish<T>(
    path: string,
    bytes: Uint8Array,
    isDurable: boolean,
    giveName: (temporary: string, file: string) => Promise<T>,
  ): Promise<T> {
    const file = this.fileOf(path);
    const folder = dirname(file);
    const temporary = join(folder, `.${basename(file)}.${randomBytes(8).toString('hex')}.tmp`);
    try {
      await this.makeFolder(folder);
      await writeSynced(temporary, bytes);
      const result = await giveName(temporary, file);
      if (isDurable) await syncFolder(folder);
      return result;
    } catch (cause) {
      // What cannot be removed now shows in `list`, for a later clean-up.
      await unlink(temporary).catch(() => {});
      const needsLinks = (cause as NodeJS.ErrnoException).syscall === 'link';
      throw cannotWrite(show(path), this.location, cause, needsLinks ? ' The disk must support hard links.' : '');
    }
  }

  private async makeFolder(folder: string): Promise<void> {
    if ((await mkdir(folder, { recursive: true })) !== undefined) this.durableFolders.delete(folder);
    if (this.durableFolders.has(folder)) return;
    for (let child = folder; child !== dirname(child); child = dirname(child)) {
      // Above the root are folders that this process may only pass through.
      await unlessCode(child.length > this.location.length ? [] : CANNOT_SYNC, syncFolder(dirname(child)));
    }
    if (this.durableFolders.size >= MAX_DURABLE_FOLDERS) this.durableFolders.clear();
    this.durableFolders.add(folder);
  }
}

async function writeSynced(file: string, bytes: Uint8Array): Promise<void> {
  const handle = await open(file, 'wx');
  try {
    await handle.writeFile(bytes);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

async function readRange(handle: FileHandle, range: ByteRange | undefined): Promise<Uint8Array | undefined> {
  const stats = await handle.stat();
  if (!stats.isFile()) return undefined;
  const { offset, sizeBytes } = range ?? { offset: 0, sizeBytes: stats.size };
  const bytes = new Uint8Array(Math.max(0, Math.min(sizeBytes, stats.size - offset)));
  for (let at = 0; at < bytes.length; ) {
    const { bytesRead } = await handle.read(bytes, at, Math.min(bytes.length - at, MAX_READ_BYTES), offset + at);
    if (bytesRead === 0) return bytes.slice(0, at);
    at += bytesRead;
  }
  return bytes;
}
