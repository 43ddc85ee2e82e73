/** Cuts whole records from a file whose end may be half written. */
import { type Block, cutBlock, type Format, findStart, MAX_RECORD_BYTES, type Place, type Start } from '../blocks.js';
import { lastLineEnd } from '../lines.js';
import type { DiskFile, OpenFile } from './disk-file.js';

export interface Cut<Layout> {
  readonly block: Block<Layout>;
  readonly next: Place;
  /** The bytes of whole records after the block. Lines in an open quote count until they are within a block. */
  readonly pending: number;
}

/** It keeps what it has learnt about one content, so a truncated file needs a new one. */
export class GrowingFile<Layout> {
  private start: Start<Layout> | undefined;
  private lastLine = { sizeBytes: 0, end: 0 };

  constructor(
    private readonly format: Format<unknown, Layout>,
    private readonly blockBytes: number,
  ) {}

  /** Undefined if no whole record follows `from`. The end of a file that `isFinal` ends a record. */
  cut(open: OpenFile, file: DiskFile, from: Place, isFinal: boolean): Cut<Layout> | undefined {
    const { format } = this;
    const { path, sizeBytes } = file;
    this.start ??= this.readEnough(open, 0, sizeBytes, (bytes, isEnd) =>
      findStart(format, bytes, isEnd && isFinal, path),
    );
    if (this.start === undefined) return undefined;
    const { layout } = this.start;
    const { offset, line } = from.offset === 0 ? this.start : from;
    const cut = this.readEnough(open, offset, sizeBytes, (bytes, isEnd) =>
      cutBlock(format, { bytes, file: path, line, layout }, isEnd && isFinal),
    );
    if (cut === undefined) return undefined;
    const next = offset + cut.block.bytes.length;
    const pending = isFinal ? sizeBytes - next : this.wholeBytes(open, next, sizeBytes, layout);
    return { block: cut.block, next: { offset: next, line: cut.nextLine }, pending };
  }

  /** The offset just after the last line end, or 0. */
  lastLineEnd(open: OpenFile, sizeBytes: number): number {
    if (this.lastLine.sizeBytes === sizeBytes) return this.lastLine.end;
    let end = 0;
    for (let limit = sizeBytes; limit > 0 && end === 0; limit -= this.blockBytes) {
      const start = Math.max(0, limit - this.blockBytes);
      // One byte more tells whether a CR at the limit ends the file.
      const found = lastLineEnd(open.read(start, Math.min(limit + 1, sizeBytes)).toString('latin1'), limit - start);
      if (found > 0) end = start + found;
    }
    this.lastLine = { sizeBytes, end };
    return end;
  }

  private wholeBytes(open: OpenFile, offset: number, sizeBytes: number, layout: Layout): number {
    if (sizeBytes - offset > this.blockBytes) return Math.max(0, this.lastLineEnd(open, sizeBytes) - offset);
    return this.format.cut(open.read(offset, sizeBytes).toString('latin1'), layout);
  }

  /** Offers `use` twice as many bytes each time, so a long record costs linear time. */
  private readEnough<Result>(
    open: OpenFile,
    offset: number,
    endOffset: number,
    use: (bytes: Buffer, isEnd: boolean) => Result | undefined,
  ): Result | undefined {
    for (let sizeBytes = this.blockBytes; offset < endOffset; sizeBytes = Math.min(sizeBytes * 2, MAX_RECORD_BYTES)) {
      const end = Math.min(offset + sizeBytes, endOffset);
      const bytes = open.read(offset, end);
      if (bytes.length < end - offset) break;
      const result = use(bytes, end === endOffset);
      if (result !== undefined || end === endOffset) return result;
    }
    return undefined;
  }
}
