/** The position in a file of CSV or JSON Lines, and how to tell whether a file holds what was read up to it. */

import { crc32 } from 'node:zlib';
import type { StoredPlace } from '../../../formats/text/blocks.js';
import { checkVersion } from '../../stored-version.js';
import type { FileContent } from '../file-content.js';
import type { FilePlace } from '../file-cutter.js';
import type { FileKind, Match, StoredPosition } from '../resume/file-kind.js';
import { coveredRanges } from './checksum.js';

export const FILE_POSITION_VERSION = 2;
export const PIPE_POSITION_VERSION = 1;
export const FINGERPRINT_BYTES = 1024;
/** How much of a file's content `crc` covers whole. */
export const WHOLE_BYTES = 256 * 2 ** 20;
/** A position of version 1 gains a `crc` only up to here, or an upgrade would read every finished file again. */
const UPGRADED_BYTES = 2 ** 20;

/** The checksums of a file's first and last bytes before an offset. */
export interface Ends {
  readonly headCrc: number;
  readonly tailCrc: number;
}

export interface FilePosition extends FilePlace, Ends, StoredPosition {
  readonly version: number;
  /** Covers the unzipped content that was read. Absent in version 1, and in a large file that version 1 began. */
  readonly crc?: number;
}

/** `crc` covers every byte before `offset`. In gzip input, both refer to the unzipped content. */
export interface PipePosition extends StoredPlace {
  readonly version: number;
  readonly crc: number;
}

export type TextPosition = FilePosition | (PipePosition & StoredPosition);

type ReadBytes = { read(start: number, end: number): Buffer };

/** Every kind of position can still be read in version 1, as well as in its `current` one. */
export function checkTextVersion(position: { readonly version: number } | undefined, current: number): void {
  if (position && position.version !== 1) checkVersion('a position of csv() or jsonl()', position.version, current);
}

export function isOfFile(position: TextPosition): position is FilePosition {
  return 'headCrc' in position;
}

export function endsOf(file: ReadBytes, offset: number): Ends {
  return {
    headCrc: crc32(file.read(0, Math.min(offset, FINGERPRINT_BYTES))),
    tailCrc: crc32(file.read(Math.max(0, offset - FINGERPRINT_BYTES), offset)),
  };
}

/** How the file's own bytes differ from those that were read, as far as their count and their ends show. */
export function differenceAtEnds(file: ReadBytes, sizeBytes: number, position: FilePosition): string | undefined {
  const { offset } = position;
  if (sizeBytes < offset) return `is shorter (${sizeBytes} bytes) than the ${offset} bytes already read`;
  return haveSameEnds(endsOf(file, offset), position) ? undefined : replacedAfter(offset);
}

export const TEXT_FILES: FileKind<TextPosition> = {
  progressOf(position) {
    checkTextVersion(position, FILE_POSITION_VERSION);
    return contentOffsetOf(position);
  },
  compare,
  keysOf(position, isDone) {
    if (!isOfFile(position)) return isDone ? [`size ${position.offset}`] : [];
    const { offset, headCrc, tailCrc, crc } = position;
    return isDone ? [`${offset} ${headCrc} ${tailCrc}`, `${contentOffsetOf(position)} ${crc}`] : [`head ${headCrc}`];
  },
  keysIn(content) {
    const { sizeBytes, gzip } = content;
    const { headCrc, tailCrc } = endsOf(content, sizeBytes);
    const keys = [`${sizeBytes} ${headCrc} ${tailCrc}`, `head ${headCrc}`, `size ${sizeBytes}`];
    // A gzip member ends with the CRC-32 and the size of its content.
    const trailer = gzip && content.read(Math.max(0, sizeBytes - 8), sizeBytes);
    return trailer?.length === 8 ? [...keys, `${trailer.readUInt32LE(4)} ${trailer.readUInt32LE(0)}`] : keys;
  },
  partitionOf: () => '',
};

async function compare(position: TextPosition, content: FileContent): Promise<Match<TextPosition> | string> {
  const { gzip, sizeBytes } = content;
  const readBytes = contentOffsetOf(position);
  const ofFile = isOfFile(position) ? position : undefined;
  const wasGzip = ofFile?.unzippedOffset !== undefined;
  let hasSameEnds = false;
  if (ofFile && wasGzip === (gzip !== undefined)) {
    const difference = differenceAtEnds(content, sizeBytes, ofFile);
    // The same content may have been zipped in another way.
    if (difference !== undefined && !wasGzip) return difference;
    hasSameEnds = difference === undefined;
    // To unzip a large file would take long, and the last bytes of a finished one are a checksum of its content.
    const mayScan = readBytes <= (ofFile.crc === undefined ? UPGRADED_BYTES : wasGzip ? WHOLE_BYTES : Infinity);
    if (hasSameEnds && !mayScan) {
      return { position: { ...ofFile, version: FILE_POSITION_VERSION }, hasMore: sizeBytes > ofFile.offset };
    }
  }

  const found = await scan(content, readBytes);
  if (found === undefined) return `is shorter than the ${readBytes} bytes already read`;
  let isSame = position.crc === undefined || position.crc === found.crc;
  if (ofFile && !wasGzip) isSame &&= haveSameEnds(found, ofFile);
  // Of a gzip file's content, version 1 has only the size.
  if (wasGzip && position.crc === undefined) isSame = hasSameEnds || (gzip === undefined && !found.hasMore);
  if (!isSame) return replacedAfter(readBytes);
  const offset = gzip?.zippedBytes ?? readBytes;
  const place = {
    offset,
    line: position.line,
    ...(position.layout && { layout: position.layout }),
    ...(gzip && { unzippedOffset: readBytes }),
  };
  return {
    position: { version: FILE_POSITION_VERSION, ...place, ...endsOf(content, offset), crc: found.crc },
    hasMore: found.hasMore,
  };
}

/** The checksums of the content up to `offset`. Undefined if it ends before. */
async function scan(
  content: FileContent,
  offset: number,
): Promise<(Ends & { crc: number; hasMore: boolean }) | undefined> {
  const head = await content.unzipped(0, Math.min(offset, FINGERPRINT_BYTES));
  let crc = 0;
  for (const [start, end] of coveredRanges(0, offset, WHOLE_BYTES)) {
    const bytes = await content.unzipped(start, end);
    if (bytes.length < end - start) return undefined;
    crc = crc32(bytes, crc);
  }
  const tail = await content.unzipped(offset - head.length, offset + 1);
  if (tail.length < head.length) return undefined;
  const tailCrc = crc32(tail.subarray(0, head.length));
  return { crc, headCrc: crc32(head), tailCrc, hasMore: tail.length > head.length };
}

export function contentOffsetOf({ offset, unzippedOffset }: FilePlace): number {
  return unzippedOffset ?? offset;
}

export function haveSameEnds(a: Ends, b: Ends): boolean {
  return a.headCrc === b.headCrc && a.tailCrc === b.tailCrc;
}

function replacedAfter(sizeBytes: number): string {
  return `was replaced or edited after the job had read ${sizeBytes} bytes of it`;
}
