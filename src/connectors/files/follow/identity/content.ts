/** Recognises what has been read by its content: a truncated file keeps its id, and a copy or a gzip gets another. */

import { crc32 } from 'node:zlib';
import type { FileContent } from '../../file-content.js';
import { crcUpTo, extendedCrc } from '../../stored/checksum.js';
import { contentOffsetOf, endsOf, FINGERPRINT_BYTES, haveSameEnds, WHOLE_BYTES } from '../../stored/file-position.js';
import { type PastFile, type Reading, startOf } from '../../stored/follow-position.js';
import { type DiskFile, type OpenFile, unlessForbidden, withOpen } from './disk-file.js';

const PIECE_BYTES = 2 ** 20;

function crcOf(content: FileContent, offset: number): number {
  return crcUpTo((start, end) => content.unzippedSync(start, end), offset, WHOLE_BYTES);
}

/** Whether the file stores the same first and last KiB before the place that has been read. */
export function holds(open: OpenFile, reading: Reading): boolean {
  return reading.offset === 0 || haveSameEnds(endsOf(open, reading.offset), reading);
}

/** Whether a file that `holds` the reading differs from it in between. A gzip file checks itself. */
export function isEdited(open: OpenFile, { crc, offset, unzippedOffset }: Reading): boolean {
  return crc !== undefined && unzippedOffset === undefined && crcOf(open.content(), offset) !== crc;
}

/** The same reading, with its checksum taken again from what the file holds now. */
export function rechecked(open: OpenFile, reading: Reading): Reading {
  return { ...reading, crc: crcOf(open.content(), reading.offset) };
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
  const bytes = open.content().unzippedSync(0, contentOffsetOf(reading));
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
  return withOpen(file, (open) => open.content().unzippedSync(0, FINGERPRINT_BYTES).toString('latin1'));
}

export function isGzipFile(file: DiskFile): boolean {
  return withOpen(file, (open) => open.content().gzip !== undefined);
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
    const { id, sizeBytes } = file;
    const { offset, line, crc } = reading;
    if (sizeBytes >= offset && holds(open, reading)) {
      const heldBytes = reading.unzippedOffset === undefined ? 0 : reading.unreadBytes;
      return { ...reading, id, unreadBytes: Math.max(heldBytes, sizeBytes - offset) };
    }
    const content = open.content(sizeBytes);
    const { gzip } = content;
    if (gzip === undefined && reading.unzippedOffset === undefined) return undefined;
    const head = content.unzippedSync(0, FINGERPRINT_BYTES).toString('latin1');
    if (!hasHeadOf(head, reading) || !startsWith(content, reading)) return undefined;

    const end = contentOffsetOf(reading);
    const modifiedMs = Math.min(file.modifiedMs, reading.modifiedMs);
    const common = { id, line, modifiedMs, ...(crc !== undefined && { crc }) };
    if (gzip === undefined) return { ...common, offset: end, ...endsOf(open, end), unreadBytes: sizeBytes - end };
    const unreadBytes = content.unzippedSync(end, end + 1).length;
    const place = { offset: gzip.zippedBytes, unzippedOffset: end, ...endsOf(open, gzip.zippedBytes) };
    return { ...common, ...place, unzippedHeadCrc: reading.unzippedHeadCrc ?? reading.headCrc, unreadBytes };
  });
}

function startsWith(content: FileContent, reading: Reading): boolean {
  const end = contentOffsetOf(reading);
  if (reading.crc !== undefined) return crcOf(content, end) === reading.crc;
  const tailStart = Math.max(0, end - FINGERPRINT_BYTES);
  return reading.unzippedOffset === undefined && crc32(content.unzippedSync(tailStart, end)) === reading.tailCrc;
}

/** Whether the file's content ends before the place that has been read. */
export function endsBefore(file: DiskFile, reading: Reading): boolean {
  const end = contentOffsetOf(reading);
  return withOpen(file, (open) => open.content().unzippedSync(end - 1, end).length === 0);
}

/** Whether the content of `part` is the start, or all, of that of `whole`. */
export function isPartOf(part: DiskFile, whole: DiskFile): boolean {
  return withOpen(whole, (open) => isPartOfOpen(part, open));
}

export function isPartOfOpen(part: DiskFile, whole: OpenFile): boolean {
  return withOpen(part, (open) => {
    const [own, other] = [open.content(part.sizeBytes), whole.content()];
    if (!own.gzip && !other.gzip) {
      return own.sizeBytes <= other.sizeBytes && haveSameEnds(endsOf(own, own.sizeBytes), endsOf(other, own.sizeBytes));
    }
    for (let at = 0, end = FINGERPRINT_BYTES; ; at = end, end += PIECE_BYTES) {
      const bytes = own.unzippedSync(at, end);
      if (!bytes.equals(other.unzippedSync(at, at + bytes.length))) return false;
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
