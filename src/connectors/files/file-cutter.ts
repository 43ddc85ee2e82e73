/** Cuts blocks from one file on disk: plain or gzip, whole or still growing. */
import { crc32 } from 'node:zlib';
import { MillraceError, placed } from '../../base/errors.js';
import {
  type Block,
  cutBlock,
  type Format,
  findStart,
  layoutAt,
  type Start,
  type StoredPlace,
} from '../../formats/text/blocks.js';
import { isGzip } from '../../formats/text/gunzip.js';
import { type FileBytes, GzipContent } from '../../formats/text/gzip-content.js';
import { MAX_RECORD_BYTES } from '../../formats/text/limits.js';

/** `offset` counts the file's own bytes. In a gzip file, those are the ones unzipped so far, and may be ahead. */
export interface FilePlace extends StoredPlace {
  /** Only in a gzip file: where the record starts in its content. */
  readonly unzippedOffset?: number;
}

export interface Cut<Layout> {
  readonly block: Block<Layout>;
  readonly next: FilePlace;
  /** How much of the file follows the block. It is 0 only if nothing does. */
  readonly pending: number;
  /** Whether the block goes on with a line that an earlier run took for the file's last. */
  readonly continuesLine: boolean;
}

/** A gzip file is resumed by unzipping it again, in steps of this size, so that the worker is never away for long. */
const SKIP_BYTES = 8 * 2 ** 20;

/** A cutter caches the file's header and its gzip state, so a truncated file needs a new cutter. */
export class FileCutter<Layout> {
  /** Set by `cut`, for a gzip file. */
  gzip: GzipContent | undefined;
  /** Set by `cut`: the checksum of the content before the first record. */
  headerCrc = 0;
  private start: Start<Layout> | undefined;
  private hasCut = false;

  constructor(
    private readonly format: Format<unknown, Layout>,
    private readonly blockBytes: number,
  ) {}

  /** Undefined if no whole record follows `from`. The block is empty while a gzip file is on its way to `from`. */
  cut(file: FileBytes, from: FilePlace | undefined): Cut<Layout> | undefined {
    try {
      this.start ??= this.findStart(file);
      return this.start && this.cutAt(file, from, this.start);
    } catch (error) {
      throw error instanceof MillraceError ? placed(error, { position: `${file.path}:${from?.line ?? 1}` }) : error;
    }
  }

  private findStart(file: FileBytes): Start<Layout> | undefined {
    // Going back to the first bytes at each try would keep an object's window from moving on.
    if (this.gzip === undefined && isGzip(file.read(0, Math.min(2, file.sizeBytes)))) this.gzip = new GzipContent();
    return this.readEnough(file, 0, (bytes, isEnd) => {
      const start = findStart(this.format, bytes, isEnd, file.path);
      if (start !== undefined) this.headerCrc = crc32(bytes.subarray(0, start.offset));
      return start;
    });
  }

  private cutAt(file: FileBytes, from: FilePlace | undefined, start: Start<Layout>): Cut<Layout> | undefined {
    const { format } = this;
    const { unitBytes } = format.encoding;
    const { line } = from ?? start;
    const offset = from?.unzippedOffset ?? (from ?? start).offset;
    // The caller has dropped the last cut.
    if (this.gzip && offset < this.gzip.heldFrom) this.gzip = new GzipContent();
    const { gzip } = this;
    const { layout, kept } = layoutAt(format, start, from);
    const blockOf = (bytes: Buffer) => ({ bytes, file: file.path, line, layout });
    if (from && gzip && gzip.unzippedBytes + SKIP_BYTES < offset && gzip.zippedBytes < file.sizeBytes) {
      gzip.unzipTo(file, gzip.unzippedBytes + SKIP_BYTES);
      gzip.release(offset - unitBytes);
      const pending = Math.max(1, file.sizeBytes - from.offset);
      return { block: blockOf(Buffer.alloc(0)), next: from, pending, continuesLine: false };
    }

    const cut = this.readEnough(file, offset, (bytes, isEnd) => cutBlock(format, blockOf(bytes), isEnd));
    if (cut === undefined) return undefined;
    const isFirstCut = from !== undefined && !this.hasCut;
    const continuesLine = isFirstCut && kept.layout === undefined && !this.isLineBreak(file, offset);
    this.hasCut = true;
    const { block, nextLine } = cut;
    const end = offset + block.bytes.length;
    if (gzip === undefined) {
      return { block, next: { offset: end, line: nextLine, ...kept }, pending: file.sizeBytes - end, continuesLine };
    }
    gzip.release(end);
    const pending = Math.max(file.sizeBytes - gzip.zippedBytes, gzip.unzippedBytes > end ? 1 : 0);
    return {
      block,
      next: { offset: gzip.zippedBytes, unzippedOffset: end, line: nextLine, ...kept },
      pending,
      continuesLine,
    };
  }

  private isLineBreak(file: FileBytes, offset: number): boolean {
    const { unitBytes, unitsOf } = this.format.encoding;
    const [start, end] = [offset - unitBytes, Math.min(offset + unitBytes, this.gzip?.unzippedBytes ?? file.sizeBytes)];
    return /[\r\n\0]/.test(unitsOf(this.gzip?.read(start, end) ?? file.read(start, end)));
  }

  /** Offers `use` twice as many bytes each time, so a long record costs linear time. */
  private readEnough<Result>(
    file: FileBytes,
    offset: number,
    use: (bytes: Buffer, isEnd: boolean) => Result | undefined,
  ): Result | undefined {
    const { gzip } = this;
    for (let sizeBytes = this.blockBytes; ; sizeBytes = Math.min(sizeBytes * 2, MAX_RECORD_BYTES)) {
      // One byte more tells whether these are the last.
      gzip?.unzipTo(file, offset + sizeBytes + 1);
      const endOffset = gzip?.unzippedBytes ?? file.sizeBytes;
      const end = Math.min(offset + sizeBytes, endOffset);
      if (end <= offset) return undefined;
      const bytes = gzip?.read(offset, end) ?? file.read(offset, end);
      if (bytes.length < end - offset) return undefined;
      const result = use(bytes, end === endOffset && file.isFinal);
      if (result !== undefined || end === endOffset) return result;
    }
  }
}
