import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { BlockRead } from '../../core/connector.js';
import { MillraceError } from '../../core/errors.js';
import { type Block, cutBlock, type Format, findStart, MAX_RECORD_BYTES, type Place, type Start } from './blocks.js';
import { CR, LF } from './lines.js';
import { cannotRead } from './list-files.js';

export const FINGERPRINT_BYTES = 1024;

/** The checksums cover the first and the last bytes before `offset`, to tell this file from another of its name. */
export interface FilePosition extends Place {
  readonly headCrc: number;
  readonly tailCrc: number;
}

/**
 * Reads a regular file up to the size it has at the first read. Thousands of these may wait at once, so between
 * reads there is no descriptor and no buffer. It is not a generator, whose frame would keep the last block alive.
 */
export class FileReader<Layout> implements IterableIterator<BlockRead<Block<Layout>, FilePosition>> {
  private start: (Start<Layout> & { readonly endOffset: number }) | undefined;
  /** Changes when the file is written to or replaced. */
  private stamp = '';

  constructor(
    private readonly format: Format<unknown, Layout>,
    private readonly file: string,
    private position: FilePosition | undefined,
    private readonly blockBytes: number,
  ) {}

  [Symbol.iterator](): this {
    return this;
  }

  next(): IteratorResult<BlockRead<Block<Layout>, FilePosition>, undefined> {
    if (this.start && (this.position ?? this.start).offset >= this.start.endOffset) return this.return();
    let fd: number | undefined;
    try {
      fd = openSync(this.file, 'r');
      const value = this.readBlock(fd);
      return value ? { done: false, value } : this.return();
    } catch (error) {
      throw cannotRead(this.file, error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  return(): IteratorReturnResult<undefined> {
    return { done: true, value: undefined };
  }

  private readBlock(fd: number): BlockRead<Block<Layout>, FilePosition> | undefined {
    const { format, file } = this;
    const { ino, size, mtimeMs } = fstatSync(fd);
    const stamp = `${ino} ${size} ${mtimeMs}`;
    if (this.position && stamp !== this.stamp) this.checkUnchanged(fd, this.position, size);
    this.stamp = stamp;

    this.start ??= {
      ...this.readEnough(fd, 0, size, (bytes, isEnd) => findStart(format, bytes, isEnd, file)),
      endOffset: size,
    };
    const { layout, endOffset } = this.start;
    const { offset, line } = this.position ?? this.start;
    if (offset >= endOffset) return undefined;

    const { block, nextLine } = this.readEnough(fd, offset, endOffset, (bytes, isEnd) =>
      cutBlock(format, { bytes, file, line, layout }, isEnd),
    );
    const next = offset + block.bytes.length;
    this.position = {
      offset: next,
      line: nextLine,
      headCrc: this.position && offset >= FINGERPRINT_BYTES ? this.position.headCrc : this.headCrc(fd, next),
      tailCrc: this.tailCrc(fd, next),
    };
    return { block, position: this.position, pending: endOffset - next };
  }

  /** Offers `use` twice as many bytes each time, so a long record costs linear time. */
  private readEnough<Result>(
    fd: number,
    offset: number,
    endOffset: number,
    use: (bytes: Buffer, isEnd: boolean) => Result | undefined,
  ): Result {
    for (let sizeBytes = this.blockBytes; ; sizeBytes = Math.min(sizeBytes * 2, MAX_RECORD_BYTES)) {
      const end = Math.min(offset + sizeBytes, endOffset);
      const result = use(this.readRange(fd, offset, end), end === endOffset);
      if (result !== undefined) return result;
    }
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

  private checkUnchanged(fd: number, { offset, line, headCrc, tailCrc }: FilePosition, sizeBytes: number): void {
    if (sizeBytes < offset) throw this.changed(`is shorter (${sizeBytes} bytes) than the ${offset} bytes already read`);
    if (this.headCrc(fd, offset) !== headCrc || this.tailCrc(fd, offset) !== tailCrc) {
      throw this.changed(`was replaced or edited after the job had read ${offset} bytes of it`);
    }
    if (sizeBytes > offset && !this.readRange(fd, offset - 1, offset + 1).some((byte) => byte === LF || byte === CR)) {
      throw this.changed(`has grown in the middle of line ${line}, which the job had read as its last`);
    }
  }

  private changed(how: string): MillraceError {
    return new MillraceError(`${this.file} ${how}. Put the old file back, or use a new folder (--dir) to start again.`);
  }
}
