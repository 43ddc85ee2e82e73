import { fstatSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { BlockRead } from '../../contracts/connector.js';
import { readUpTo, withDescriptor } from '../../formats/read-range.js';
import type { Block, Format } from '../../formats/text/blocks.js';
import { CR, LF } from '../../formats/text/lines.js';
import { type Cut, FileCutter } from './file-cutter.js';
import { cannotRead } from './list-files.js';
import { changedFile } from './resume/file-kind.js';
import { extendedCrc } from './stored/checksum.js';
import { factsOf } from './stored/facts.js';
import {
  checkTextVersion,
  contentOffsetOf,
  differenceAtEnds,
  type Ends,
  endsOf,
  FILE_POSITION_VERSION,
  FINGERPRINT_BYTES,
  type FilePosition,
  WHOLE_BYTES,
} from './stored/file-position.js';

/**
 * Reads a regular file up to the size it has at the first read. Thousands of these may wait at once, so between
 * reads it holds no descriptor and, but for gzip, no buffer. A generator's frame would keep the last block alive.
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
    checkTextVersion(position, FILE_POSITION_VERSION);
    this.cutter = new FileCutter(format, blockBytes);
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(): IteratorResult<BlockRead<Block<Layout>, FilePosition>, undefined> {
    const { cutter } = this;
    try {
      const value = cutter && withDescriptor(this.file, (fd) => this.readBlock(fd, cutter));
      return value ? { done: false, value } : this.return();
    } catch (error) {
      throw cannotRead(this.file, error);
    }
  }

  return(): IteratorReturnResult<undefined> {
    this.cutter = undefined;
    return { done: true, value: undefined };
  }

  private readBlock(fd: number, cutter: FileCutter<Layout>): BlockRead<Block<Layout>, FilePosition> | undefined {
    const { file: path, position } = this;
    const stats = fstatSync(fd, { bigint: true });
    const sizeBytes = Number(stats.size);
    const read = (start: number, end: number): Buffer => this.readRange(fd, start, end);
    const stamp = `${stats.ino} ${sizeBytes} ${stats.mtimeNs}`;
    const difference = position && stamp !== this.stamp ? differenceAtEnds({ read }, sizeBytes, position) : undefined;
    if (difference !== undefined) throw changedFile(path, difference);
    this.stamp = stamp;

    // The facts are from before the reading, so that the next run notices whatever is written meanwhile.
    const file = position?.file ?? factsOf(path, stats);
    this.endOffset ??= sizeBytes;
    const cut = cutter.cut({ path, sizeBytes: this.endOffset, isFinal: true, read }, position);
    if (cut === undefined) return undefined;
    const { block, pending } = cut;
    // A file of blank lines gets no position, as one with only a header gets none, so no later file is taken for it.
    if (position === undefined && pending === 0 && block.bytes.every(isLineEnd)) return undefined;
    if (cut.continuesLine) {
      throw changedFile(path, `has grown in the middle of line ${block.line}, which the job had read as its last`);
    }
    if (pending === 0) this.cutter = undefined;
    const crc = crcAfter(cut, position ? position.crc : cutter.headerCrc);
    this.position = {
      ...cut.next,
      ...(endsAfter(cut, position) ?? endsOf({ read }, cut.next.offset)),
      ...(crc !== undefined && { crc }),
      version: FILE_POSITION_VERSION,
      file,
    };
    return { block, position: this.position, pending };
  }

  private readRange(fd: number, start: number, end: number): Buffer {
    const bytes = readUpTo(fd, start, end);
    if (bytes.length < end - start) throw changedFile(this.file, 'became shorter while the job was reading it');
    return bytes;
  }
}

function isLineEnd(byte: number): boolean {
  return byte === LF || byte === CR;
}

/** What `endsOf` gives, if that needs no more reading. */
function endsAfter({ block: { bytes }, next }: Cut<unknown>, before: FilePosition | undefined): Ends | undefined {
  if (before === undefined || next.unzippedOffset !== undefined) return undefined;
  if (Math.min(before.offset, bytes.length) < FINGERPRINT_BYTES) return undefined;
  return { headCrc: before.headCrc, tailCrc: crc32(bytes.subarray(-FINGERPRINT_BYTES)) };
}

function crcAfter({ block: { bytes }, next }: Cut<unknown>, before: number | undefined): number | undefined {
  return before === undefined
    ? undefined
    : extendedCrc(before, bytes, contentOffsetOf(next) - bytes.length, WHOLE_BYTES);
}
