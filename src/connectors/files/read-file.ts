import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { BlockRead } from '../../core/connector.js';
import { MillraceError } from '../../core/errors.js';
import type { Block, Format } from './blocks.js';
import { FileCutter, type FilePlace } from './file-cutter.js';
import { cannotRead } from './list-files.js';
import { checkPosition, POSITION_VERSION } from './position-version.js';

export const FINGERPRINT_BYTES = 1024;

/** The checksums cover the first and the last bytes before `offset`, to tell this file from another of its name. */
export interface FilePosition extends FilePlace {
  readonly version: number;
  readonly headCrc: number;
  readonly tailCrc: number;
}

/**
 * Reads a regular file up to the size it has at the first read. Thousands of these may wait at once, so between
 * reads there is no descriptor and, but for gzip, no buffer. It is not a generator, whose frame would keep the last block alive.
 */
export class FileReader<Layout> implements IterableIterator<BlockRead<Block<Layout>, FilePosition>> {
  /** Undefined once the file is finished. */
  private cutter: FileCutter<Layout> | undefined;
  private endOffset: number | undefined;
  /** Changes when the file is written to or replaced. */
  private stamp = '';

  constructor(
    format: Format<unknown, Layout>,
    private readonly file: string,
    private position: FilePosition | undefined,
    blockBytes: number,
  ) {
    checkPosition(position);
    this.cutter = new FileCutter(format, blockBytes);
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(): IteratorResult<BlockRead<Block<Layout>, FilePosition>, undefined> {
    if (this.cutter === undefined) return this.return();
    let fd: number | undefined;
    try {
      fd = openSync(this.file, 'r');
      const value = this.readBlock(fd, this.cutter);
      return value ? { done: false, value } : this.return();
    } catch (error) {
      throw cannotRead(this.file, error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  return(): IteratorReturnResult<undefined> {
    this.cutter = undefined;
    return { done: true, value: undefined };
  }

  private readBlock(fd: number, cutter: FileCutter<Layout>): BlockRead<Block<Layout>, FilePosition> | undefined {
    const { file: path, position } = this;
    const { ino, size, mtimeMs } = fstatSync(fd);
    const stamp = `${ino} ${size} ${mtimeMs}`;
    if (position && stamp !== this.stamp) this.checkUnchanged(fd, position, size);
    this.stamp = stamp;

    this.endOffset ??= size;
    const read = (start: number, end: number): Buffer => this.readRange(fd, start, end);
    const cut = cutter.cut({ path, sizeBytes: this.endOffset, isFinal: true, read }, position);
    if (cut === undefined) return undefined;
    const { block, next, pending } = cut;
    if (cut.continuesLine) {
      throw this.changed(`has grown in the middle of line ${block.line}, which the job had read as its last`);
    }
    if (pending === 0) this.cutter = undefined;
    this.position = {
      version: POSITION_VERSION,
      headCrc: position && position.offset >= FINGERPRINT_BYTES ? position.headCrc : this.headCrc(fd, next.offset),
      tailCrc: this.tailCrc(fd, next.offset),
      ...next,
    };
    return { block, position: this.position, pending };
  }

  private readRange(fd: number, start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(end - start);
    for (let filled = 0; filled < bytes.length; ) {
      const count = readSync(fd, bytes, filled, bytes.length - filled, start + filled);
      if (count === 0) throw this.changed('became shorter while the job was reading it');
      filled += count;
    }
    return bytes;
  }

  private headCrc(fd: number, offset: number): number {
    return crc32(this.readRange(fd, 0, Math.min(offset, FINGERPRINT_BYTES)));
  }

  private tailCrc(fd: number, offset: number): number {
    return crc32(this.readRange(fd, Math.max(0, offset - FINGERPRINT_BYTES), offset));
  }

  private checkUnchanged(fd: number, { offset, headCrc, tailCrc }: FilePosition, sizeBytes: number): void {
    if (sizeBytes < offset) throw this.changed(`is shorter (${sizeBytes} bytes) than the ${offset} bytes already read`);
    if (this.headCrc(fd, offset) !== headCrc || this.tailCrc(fd, offset) !== tailCrc) {
      throw this.changed(`was replaced or edited after the job had read ${offset} bytes of it`);
    }
  }

  private changed(how: string): MillraceError {
    return new MillraceError(`${this.file} ${how}. Put the old file back, or use a new folder (--dir) to start again.`);
  }
}
