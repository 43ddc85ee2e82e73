import { type FileHandle, open, readFile, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { syncFolder } from '../../base/disk.js';
import type { PreparedFile } from '../../contracts/internal/host.js';
import { FolderStore } from '../../objects/folder.js';
import { writeFile } from '../../objects/store.js';
import { DamagedLog, decodeFrames, FILE_HEADER, type Frame, FULL_FILE_BYTES } from './frames.js';

interface LogFile {
  /** The offset of its first frame. */
  readonly first: number;
  sizeBytes: number;
}

/** The files that make a log. Anything else in its folder is not committed. */
export const LOG_FILE = /^(\d+)(?:-(\d+))?\.(log|start|gap)$/;

/**
 * The durable frames of an input or output, by offset. `N.log` holds those from N on, and the name of the empty file
 * `N.start` says that those before N are done with, and that of `N-M.gap` that M comes in place of N. Calls must not overlap.
 */
export class HostLog {
  start = 0;
  end = 0;
  /** Called when `start` or `end` has moved, once that is durable. */
  onChange: () => void = () => {};
  private files: LogFile[] = [];
  /** The prepared files in its folder that are yet to be committed. */
  private readonly expected = new Set<string>();
  private readonly gaps = new Map<number, number>();
  private appending: FileHandle | undefined;
  /** The file that was read last. */
  private cached: { readonly file: LogFile; readonly frames: Map<number, Frame> } | undefined;

  private constructor(private readonly folder: FolderStore) {}

  /** Only an input's last frame can be torn, and that one was never acknowledged. */
  static async open(path: string, mayBeTorn: boolean): Promise<HostLog> {
    const log = new HostLog(await FolderStore.open(path));
    const names = (await log.folder.list()).flatMap((name) => [LOG_FILE.exec(name) ?? []]);
    const numbersOf = (kind: string): number[] =>
      names.flatMap((match) => (match[3] === kind ? [Number(match[1])] : [])).sort((a, b) => a - b);
    const [start] = numbersOf('start');
    if (start === undefined && numbersOf('log').length > 0)
      throw new DamagedLog(join(path, '*.start'), 'it is missing');
    if (start === undefined) await writeFile(log.folder, '0.start', async () => {});
    log.start = log.end = start ?? 0;
    for (const first of numbersOf('log')) log.files.push({ first, sizeBytes: (await stat(log.pathOf(first))).size });
    for (const [, from, to] of names) if (to !== undefined) log.gaps.set(Number(from), Number(to));
    await log.findEnd(mayBeTorn);
    log.end = log.pastGaps(log.end);
    await log.removeDone();
    return log;
  }

  get path(): string {
    return this.folder.location;
  }

  get sizeBytes(): number {
    return this.files.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  }

  /** Whether trimming to there would free a file. */
  freesFileAt(offset: number): boolean {
    return (this.files[1]?.first ?? Infinity) <= offset;
  }

  /** False if a later run of the job has trimmed it. */
  async isCurrent(): Promise<boolean> {
    return (await this.folder.list().catch((): string[] => [])).includes(`${this.start}.start`);
  }

  /** The frame that starts at `offset`, which is below `end`. */
  async frameAt(offset: number): Promise<Frame> {
    const file = this.files.findLast(({ first }) => first <= offset);
    if (file === undefined) throw new DamagedLog(this.pathOf(offset), 'it is missing');
    if (this.cached?.file !== file || !this.cached.frames.has(offset)) {
      const frames = new Map<number, Frame>();
      let at = file.first;
      for (const frame of (await this.read(file)).frames) {
        frames.set(at, frame);
        at += frame.count;
      }
      this.cached = { file, frames };
    }
    const frame = this.cached.frames.get(offset);
    if (frame === undefined)
      throw new DamagedLog(this.pathOf(file.first), `it lacks ${offset}, or the next file is missing`);
    return frame;
  }

  /** Resolves once the frame is durable. After a failure, the next one takes its place. */
  async append(bytes: Buffer, count: number): Promise<void> {
    if ((this.files.at(-1)?.sizeBytes ?? Infinity) >= FULL_FILE_BYTES) {
      await this.close();
      await writeFile(this.folder, `${this.end}.log`, (file) => file.append(FILE_HEADER));
      this.files.push({ first: this.end, sizeBytes: FILE_HEADER.length });
    }
    const file = this.files.at(-1)!;
    try {
      if (this.appending === undefined) {
        this.appending = await open(this.pathOf(file.first), 'a');
        await this.appending.truncate(file.sizeBytes);
      }
      await this.appending.appendFile(bytes);
      await this.appending.datasync();
    } catch (error) {
      // If even this fails, opening the file again cuts off what is left.
      await this.appending?.truncate(file.sizeBytes).catch(() => {});
      await this.close().catch(() => {});
      throw error;
    }
    file.sizeBytes += bytes.length;
    this.end += count;
    this.onChange();
  }

  /** A checkpoint may commit this file in its folder. Those of earlier runs were committed before the log was opened. */
  expect({ name }: PreparedFile): void {
    this.expected.add(name);
  }

  /** No checkpoint will commit the files that are still expected. */
  forgetExpected(): void {
    this.expected.clear();
  }

  /** Makes an expected file the log's next, unless that has been done. */
  async adopt({ name, batches, sizeBytes }: PreparedFile): Promise<void> {
    if (!this.expected.has(name)) return;
    const path = join(this.path, name);
    await rename(path, this.pathOf(this.end)).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOENT' ? new DamagedLog(path, 'it is missing') : error;
    });
    this.expected.delete(name);
    this.files.push({ first: this.end, sizeBytes });
    this.end += batches;
    await syncFolder(this.path);
    this.onChange();
  }

  /** The next frame is to have that offset, if it is beyond the end. */
  async skipTo(offset: number): Promise<void> {
    if (offset <= this.end) return;
    if (this.start === this.end) return this.trim(offset);
    await writeFile(this.folder, `${this.end}-${offset}.gap`, async () => {});
    this.gaps.set(this.end, offset);
    this.end = offset;
    this.onChange();
  }

  /** Where the frame is that would have been at `offset`. */
  pastGaps(offset: number): number {
    for (const [from, to] of this.gaps) if (from <= offset && offset < to) return this.pastGaps(to);
    return offset;
  }

  /** All before `offset` is done with, for good. It may lie beyond the end, which then moves there. */
  async trim(offset: number): Promise<void> {
    if (offset <= this.start) return;
    await rename(join(this.path, `${this.start}.start`), join(this.path, `${offset}.start`));
    this.start = offset;
    this.end = Math.max(this.end, offset);
    await syncFolder(this.path);
    this.onChange();
    await this.removeDone();
  }

  async close(): Promise<void> {
    const { appending } = this;
    this.appending = undefined;
    await appending?.close();
  }

  private pathOf(first: number): string {
    return join(this.path, `${first}.log`);
  }

  private async read({ first }: LogFile): Promise<ReturnType<typeof decodeFrames>> {
    return decodeFrames(this.pathOf(first), await readFile(this.pathOf(first)));
  }

  private async findEnd(mayBeTorn: boolean): Promise<void> {
    const last = this.files.at(-1);
    if (last === undefined) return;
    const { frames, endBytes } = await this.read(last);
    if (endBytes < last.sizeBytes && !mayBeTorn)
      throw new DamagedLog(this.pathOf(last.first), 'its last checksum is wrong');
    last.sizeBytes = endBytes;
    this.end = Math.max(
      this.start,
      frames.reduce((end, { count }) => end + count, last.first),
    );
    // A run that was killed may have written its last frame without syncing it.
    const handle = await open(this.pathOf(last.first), 'r+');
    await handle.datasync().finally(() => handle.close());
  }

  private async removeDone(): Promise<void> {
    while (this.files.length > 0 && (this.files[1]?.first ?? this.end) <= this.start) {
      if (this.files.length === 1) await this.close();
      await rm(this.pathOf(this.files.shift()!.first), { force: true });
    }
    for (const [from, to] of this.gaps) {
      if (to > this.start) continue;
      await rm(join(this.path, `${from}-${to}.gap`), { force: true });
      this.gaps.delete(from);
    }
    if (this.cached !== undefined && !this.files.includes(this.cached.file)) this.cached = undefined;
  }
}
