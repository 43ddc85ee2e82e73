/** Recognises what has been read by its content: a truncated file keeps its id, and a copy or a gzip gets another. */

import { crc32 } from 'node:zlib';
import { MillraceError } from '../../../../base/errors.js';
import { isGzip } from '../../../../formats/text/gunzip.js';
import { GzipContent } from '../../../../formats/text/gzip-content.js';
import { crcUpTo, extendedCrc } from '../../stored/checksum.js';
import { contentOffsetOf, endsOf, FINGERPRINT_BYTES, haveSameEnds, WHOLE_BYTES } from '../../stored/file-position.js';
import { type PastFile, type Reading, startOf } from '../../stored/follow-position.js';
import { type DiskFile, type OpenFile, unlessForbidden, withOpen } from './disk-file.js';

const PIECE_BYTES = 2 ** 20;

/** A file's bytes, unzipped if it is gzip. They must be read front to back. */
class ContentBytes {
  readonly gzip: GzipContent | undefined;

  constructor(
    private readonly open: OpenFile,
    readonly sizeBytes: number,
  ) {
    this.gzip = isGzip(open.read(0, 2)) ? new GzipContent() : undefined;
  }

  /** Gives fewer bytes if the content ends first, or is damaged. Damage is reported where records are read. */
  read(start: number, end: number): Buffer {
    const { gzip, open, sizeBytes } = this;
    if (gzip === undefined) return open.read(start, end);
    const file = { path: '', sizeBytes, isFinal: false, read: (from: number, to: number) => open.read(from, to) };
    try {
      do {
        gzip.release(start);
        gzip.unzipTo(file, Math.min(end, gzip.unzippedBytes + PIECE_BYTES));
      } while (gzip.unzippedBytes < end && gzip.zippedBytes < sizeBytes && open.describe('').sizeBytes >= sizeBytes);
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
    }
    return gzip.read(start, end);
  }

  crcUpTo(offset: number): number {
    return crcUpTo((start, end) => this.read(start, end), offset, WHOLE_BYTES);
  }
}

function contentOf(open: OpenFile): ContentBytes {
  return new ContentBytes(open, open.describe('').sizeBytes);
}

/** Whether the file stores the same first and last KiB before the place that has been read. */
export function holds(open: OpenFile, reading: Reading): boolean {
  return reading.offset === 0 || haveSameEnds(endsOf(open, reading.offset), reading);
}

/** Whether a file that `holds` the reading differs from it in between. A gzip file checks itself. */
export function isEdited(open: OpenFile, { crc, offset, unzippedOffset }: Reading): boolean {
  return crc !== undefined && unzippedOffset === undefined && contentOf(open).crcUpTo(offset) !== crc;
}

/** The same reading, of what the file holds now. */
export function rechecked(open: OpenFile, reading: Reading): Reading {
  return { ...reading, crc: contentOf(open).crcUpTo(reading.offset) };
}

/** The reading after a block that ends at `next`, and the head of the content if the block adds to that. */
export function advanced(
  open: OpenFile,
  from: Reading,
  next: Pick<Reading, 'offset' | 'line' | 'unzippedOffset'>,
  block: Uint8Array,
): { reading: Reading; head?: string } {
  const { offset, line, unzippedOffset } = next;
  const reading = { ...from, offset, line, ...endsOf(open, offset) };
  if (unzippedOffset !== undefined) reading.unzippedOffset = unzippedOffset;
  if (contentOffsetOf(from) >= FINGERPRINT_BYTES) {
    if (from.crc !== undefined) reading.crc = extendedCrc(from.crc, block, contentOffsetOf(from), WHOLE_BYTES);
    return { reading };
  }
  // What precedes the first record is in no block.
  const bytes = contentOf(open).read(0, contentOffsetOf(reading));
  const head = bytes.subarray(0, FINGERPRINT_BYTES);
  reading.crc = crc32(bytes);
  if (unzippedOffset !== undefined) reading.unzippedHeadCrc = crc32(head);
  return { reading, head: head.toString('latin1') };
}

/** A note of a file that is passed over as it stands. */
export function passedOver(file: DiskFile, role: 'unwanted' | 'copy'): PastFile {
  const { crc: _, ...start } = startOf(file.id, file.modifiedMs);
  // Old rotations may belong to another owner. They are then known by their ids alone.
  const ends = unlessForbidden(() => withOpen(file, (open) => endsOf(open, file.sizeBytes)));
  return { ...start, offset: file.sizeBytes, ...ends, role };
}

/** The first KiB of a file's content, a character a byte. */
export function headOf(file: DiskFile): string {
  return withOpen(file, (open) => contentOf(open).read(0, FINGERPRINT_BYTES).toString('latin1'));
}

export function isGzipFile(file: DiskFile): boolean {
  return withOpen(file, (open) => isGzip(open.read(0, 2)));
}

/** Whether two heads agree as far as both go. */
export function areAlike(head: string, other: string): boolean {
  return head.startsWith(other) || other.startsWith(head);
}

/** Whether a content with this head may hold the reading. It spares opening each file for each reading. */
export function hasHeadOf(head: string, reading: Reading): boolean {
  const bytes = Buffer.from(head.slice(0, contentOffsetOf(reading)), 'latin1');
  return crc32(bytes) === (reading.unzippedHeadCrc ?? reading.headCrc);
}

/** The same place in another file, plain or gzip, if that file starts with all that has been read. */
export function readingIn(file: DiskFile, reading: Reading): Reading | undefined {
  if (reading.offset === 0) return undefined;
  return withOpen(file, (open) => {
    const { id, sizeBytes, modifiedMs } = file;
    const { offset, line, crc } = reading;
    if (sizeBytes >= offset && holds(open, reading)) {
      const heldBytes = reading.unzippedOffset === undefined ? 0 : reading.unreadBytes;
      return { ...reading, id, unreadBytes: Math.max(heldBytes, sizeBytes - offset) };
    }
    const content = new ContentBytes(open, sizeBytes);
    const { gzip } = content;
    if (gzip === undefined && reading.unzippedOffset === undefined) return undefined;
    const head = content.read(0, FINGERPRINT_BYTES).toString('latin1');
    if (!hasHeadOf(head, reading) || !startsWith(content, reading)) return undefined;

    const end = contentOffsetOf(reading);
    const common = {
      id,
      line,
      modifiedMs: Math.min(modifiedMs, reading.modifiedMs),
      ...(crc !== undefined && { crc }),
    };
    if (gzip === undefined) return { ...common, offset: end, ...endsOf(open, end), unreadBytes: sizeBytes - end };
    const unreadBytes = content.read(end, end + 1).length;
    const place = { offset: gzip.zippedBytes, unzippedOffset: end, ...endsOf(open, gzip.zippedBytes) };
    return { ...common, ...place, unzippedHeadCrc: reading.unzippedHeadCrc ?? reading.headCrc, unreadBytes };
  });
}

function startsWith(content: ContentBytes, reading: Reading): boolean {
  const end = contentOffsetOf(reading);
  if (reading.crc !== undefined) return content.crcUpTo(end) === reading.crc;
  const tailStart = Math.max(0, end - FINGERPRINT_BYTES);
  return reading.unzippedOffset === undefined && crc32(content.read(tailStart, end)) === reading.tailCrc;
}

/** Whether the file's content ends before the place that has been read. */
export function endsBefore(file: DiskFile, reading: Reading): boolean {
  const end = contentOffsetOf(reading);
  return withOpen(file, (open) => contentOf(open).read(end - 1, end).length === 0);
}

/** Whether the content of `part` is the start, or all, of that of `whole`. */
export function isPartOf(part: DiskFile, whole: DiskFile): boolean {
  return withOpen(whole, (open) => isPartOfOpen(part, open));
}

export function isPartOfOpen(part: DiskFile, whole: OpenFile): boolean {
  return withOpen(part, (open) => {
    const [own, other] = [new ContentBytes(open, part.sizeBytes), contentOf(whole)];
    if (!own.gzip && !other.gzip) {
      const reading = { ...startOf('', 0), offset: own.sizeBytes, ...endsOf(open, own.sizeBytes) };
      return own.sizeBytes <= other.sizeBytes && holds(whole, reading);
    }
    for (let at = 0, end = FINGERPRINT_BYTES; ; at = end, end += PIECE_BYTES) {
      const bytes = own.read(at, end);
      if (!bytes.equals(other.read(at, at + bytes.length))) return false;
      if (bytes.length < end - at) return true;
    }
  });
}

/** Whether most of the last lines that were read of `old` are in `file` too, near the same place. */
export function repeatsLastLines(file: DiskFile, old: OpenFile, { offset, unzippedOffset }: Reading): boolean {
  if (unzippedOffset !== undefined) return false;
  const linesIn = (open: OpenFile, start: number, end: number): string[] =>
    open
      .read(Math.max(0, start), end)
      .toString('latin1')
      .split(/[\r\n]+/);
  // The first is a header, or only the end of a line.
  const lines = new Set(linesIn(old, offset - 8 * FINGERPRINT_BYTES, offset).slice(1, -1));
  const near = new Set(
    withOpen(file, (open) => linesIn(open, offset - PIECE_BYTES, Math.min(offset + PIECE_BYTES, file.sizeBytes))),
  );
  const sharedCount = [...lines].filter((line) => near.has(line)).length;
  return sharedCount > Math.max(1, lines.size / 2);
}
