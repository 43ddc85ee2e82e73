import { closeSync, fstatSync, openSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { MillraceError } from '../../base/errors.js';
import { readUpTo } from '../../formats/read-range.js';
import { isGzip } from '../../formats/text/gunzip.js';
import { type FileBytes, GzipContent } from '../../formats/text/gzip-content.js';
import { cannotRead } from './list-files.js';

/** After each step of this size, unzipping frees what it has skipped, and may let other work in. */
const STEP_BYTES = 4 * 2 ** 20;
/** How far a read may begin before the one before it. */
const LOOK_BACK_BYTES = 4096;

/** An open file, for comparing it with what was read: its own bytes, and from front to back its unzipped content. */
export class FileContent implements FileBytes {
  /** A gzip file that is cut short has less content, and is no error until it is read. */
  readonly isFinal = false;
  readonly gzip: GzipContent | undefined;

  constructor(
    readonly fd: number,
    readonly sizeBytes: number = fstatSync(fd).size,
    readonly path: string = '',
    private readonly signal?: AbortSignal,
  ) {
    this.gzip = isGzip(this.read(0, 2)) ? new GzipContent() : undefined;
  }

  static async of<Result>(
    path: string,
    signal: AbortSignal,
    use: (content: FileContent) => Result | Promise<Result>,
  ): Promise<Result> {
    let fd: number | undefined;
    try {
      await setImmediate(undefined, { signal });
      fd = openSync(path, 'r');
      return await use(new FileContent(fd, undefined, path, signal));
    } catch (error) {
      signal.throwIfAborted();
      throw cannotRead(path, error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  read(start: number, end: number): Buffer {
    return readUpTo(this.fd, start, end);
  }

  /** Gives fewer bytes if the content ends first, and throws if it is damaged. */
  async unzipped(start: number, end: number): Promise<Buffer> {
    while (this.unzipStep(start, end)) await setImmediate(undefined, { signal: this.signal });
    return (this.gzip ?? this).read(start, end);
  }

  /** Gives fewer bytes if the content ends first, or is damaged. Damage is reported where records are read. */
  unzippedSync(start: number, end: number): Buffer {
    try {
      while (this.unzipStep(start, end));
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
    }
    return (this.gzip ?? this).read(start, end);
  }

  /** Returns false once the content has been unzipped up to `end`, or there is no more of it. */
  private unzipStep(start: number, end: number): boolean {
    const { gzip } = this;
    if (gzip === undefined) return false;
    const before = gzip.zippedBytes;
    gzip.unzipTo(this, Math.min(end, gzip.unzippedBytes + STEP_BYTES));
    gzip.release(start - LOOK_BACK_BYTES);
    return gzip.zippedBytes > before;
  }
}
