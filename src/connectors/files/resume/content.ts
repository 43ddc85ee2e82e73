import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { isGzip } from '../../../formats/text/gunzip.js';
import { type FileBytes, GzipContent } from '../../../formats/text/gzip-content.js';
import { cannotRead } from '../list-files.js';

/** Unzipping lets other work in after each step of this size. */
const STEP_BYTES = 4 * 2 ** 20;
/** How far a read may begin before the one before it. */
const LOOK_BACK_BYTES = 4096;

/** An open file, for comparing it with what was read: its own bytes, and from front to back its unzipped content. */
export class Content implements FileBytes {
  /** A gzip file that is cut short has less content, and is no error until it is read. */
  readonly isFinal = false;
  readonly sizeBytes: number;
  readonly gzip: GzipContent | undefined;

  private constructor(
    readonly path: string,
    readonly fd: number,
    private readonly signal: AbortSignal,
  ) {
    this.sizeBytes = fstatSync(fd).size;
    this.gzip = isGzip(this.read(0, 2)) ? new GzipContent() : undefined;
  }

  static async of<Result>(
    path: string,
    signal: AbortSignal,
    use: (content: Content) => Result | Promise<Result>,
  ): Promise<Result> {
    let fd: number | undefined;
    try {
      await setImmediate(undefined, { signal });
      fd = openSync(path, 'r');
      return await use(new Content(path, fd, signal));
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

  /** Gives fewer bytes if the content ends first. */
  async unzipped(start: number, end: number): Promise<Buffer> {
    const { gzip, signal } = this;
    if (gzip === undefined) return this.read(start, end);
    while (gzip.unzippedBytes < end && gzip.zippedBytes < this.sizeBytes) {
      const before = gzip.zippedBytes;
      gzip.unzipTo(this, Math.min(end, gzip.unzippedBytes + STEP_BYTES));
      gzip.release(start - LOOK_BACK_BYTES);
      if (gzip.zippedBytes === before) break;
      await setImmediate(undefined, { signal });
    }
    return gzip.read(start, end);
  }
}

/** Gives fewer bytes if the file ends first. */
export function readUpTo(fd: number, start: number, end: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(end - start);
  for (let filled = 0; filled < bytes.length; ) {
    const count = readSync(fd, bytes, filled, bytes.length - filled, start + filled);
    if (count === 0) return bytes.subarray(0, filled);
    filled += count;
  }
  return bytes;
}
