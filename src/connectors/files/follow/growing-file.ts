/** Cuts whole records from a file whose end may be half written. */
import type { Format } from '../../../formats/text/blocks.js';
import type { FileBytes } from '../../../formats/text/gzip-content.js';
import { lastLineEnd } from '../../../formats/text/lines.js';
import { type Cut, FileCutter } from '../file-cutter.js';
import type { Reading } from '../stored/follow-position.js';

export interface Growth<Layout> {
  /** Its `pending` counts whole records only. Lines in an open quote count until they are within a block. */
  readonly cut: Cut<Layout> | undefined;
  /** What would be lost if the file were gone after this cut. */
  readonly unreadBytes: number;
}

type Content = Pick<FileBytes, 'sizeBytes' | 'read'>;

/** An instance caches the file's header and last line end, so a truncated file needs a new instance. */
export class GrowingFile<Layout> {
  private readonly cutter: FileCutter<Layout>;
  private lastLine = { sizeBytes: 0, end: 0 };

  constructor(
    private readonly format: Format<unknown, Layout>,
    private readonly blockBytes: number,
  ) {
    this.cutter = new FileCutter(format, blockBytes);
  }

  cut(file: FileBytes, from: Reading): Growth<Layout> {
    // This spares a resumed job unzipping all the files that it has caught up with. A final one may yet be cut short.
    const isCaughtUp = from.unzippedOffset !== undefined && from.offset === file.sizeBytes && from.unreadBytes === 0;
    if (isCaughtUp && !file.isFinal) return { cut: undefined, unreadBytes: 0 };
    const cut = this.cutter.cut(file, from.offset === 0 ? undefined : from);
    const { offset, unzippedOffset } = cut?.next ?? from;
    const { gzip } = this.cutter;
    // Whole lines before the first record are a header, which is no loss.
    if (gzip === undefined) {
      const counted = cut && !file.isFinal ? { ...cut, pending: this.wholeBytes(file, offset, cut.block.layout) } : cut;
      return { cut: counted, unreadBytes: file.sizeBytes - (offset || this.lastLineEnd(file)) };
    }
    const content: Content = { sizeBytes: gzip.unzippedBytes, read: (start, end) => gzip.read(start, end) };
    const heldBytes = Math.max(0, content.sizeBytes - (unzippedOffset ?? this.lastLineEnd(content)));
    return { cut, unreadBytes: file.sizeBytes - gzip.zippedBytes + heldBytes };
  }

  /** The offset just after the last line end, or 0. */
  private lastLineEnd({ sizeBytes, read }: Content): number {
    if (this.lastLine.sizeBytes === sizeBytes) return this.lastLine.end;
    const { unitBytes, unitsOf } = this.format.encoding;
    let end = 0;
    for (let limit = Math.floor(sizeBytes / unitBytes); limit > 0 && end === 0; limit -= this.blockBytes) {
      const start = Math.max(0, limit - this.blockBytes);
      // One unit more tells whether a CR at the limit ends the file.
      const units = unitsOf(read(start * unitBytes, Math.min((limit + 1) * unitBytes, sizeBytes)));
      const found = lastLineEnd(units, limit - start);
      if (found > 0) end = (start + found) * unitBytes;
    }
    this.lastLine = { sizeBytes, end };
    return end;
  }

  private wholeBytes(file: Content, offset: number, layout: Layout): number {
    if (file.sizeBytes - offset > this.blockBytes) return Math.max(0, this.lastLineEnd(file) - offset);
    const { unitBytes, unitsOf } = this.format.encoding;
    return this.format.cut(unitsOf(file.read(offset, file.sizeBytes)), layout) * unitBytes;
  }
}
