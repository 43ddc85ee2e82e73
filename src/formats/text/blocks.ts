/** Cuts bytes into blocks of whole records, for files and pipes alike. */

import { MillraceError } from '../../base/errors.js';
import type { Decoded } from '../../contracts/connector.js';
import type { Encoding } from './encoding.js';
import { checkSignature } from './encoding.js';
import { holeEnd } from './holes.js';
import { MAX_RECORD_BYTES } from './limits.js';
import { countLineEnds, firstLineEnd } from './lines.js';

export const BLOCK_BYTES = 64 * 1024;
/** A larger block is one record. Otherwise all that was read in search of a long record's end would be parsed at once. */
const MAX_BLOCK_BYTES = 4 * BLOCK_BYTES;

/** Whole records, and all that another thread needs to parse them. */
export interface Block<Layout> {
  readonly bytes: Uint8Array;
  readonly file: string;
  /** The number of the first line, from 1. */
  readonly line: number;
  readonly layout: Layout;
  /** Set if the input is known to end with this block. */
  readonly isLast?: boolean;
}

/** The start of a record. */
export interface Place {
  readonly offset: number;
  readonly line: number;
}

/** A place that a checkpoint keeps. */
export interface StoredPlace extends Place {
  /** Set for a layout that cuts within lines. What is appended later could make the input seem to have another. */
  readonly layout?: string;
}

/** The layout with which to read on from a place, and what the next place keeps of it. */
export function layoutAt<Layout>(
  format: Format<unknown, Layout>,
  start: Start<Layout>,
  from: StoredPlace | undefined,
): { layout: Layout; kept: Pick<StoredPlace, 'layout'> } {
  const layout = format.cutsWithinLines && from?.layout !== undefined ? (from.layout as Layout) : start.layout;
  return { layout, kept: format.cutsWithinLines?.(layout) ? { layout: layout as string } : {} };
}

/** What sets one kind of file apart. */
export interface Format<Row, Layout> {
  readonly encoding: Encoding;
  /** Reads what precedes the records, in UTF-8. It may return undefined to ask for more bytes, unless `isEnd`. */
  header(bytes: Buffer, isEnd: boolean, file: string): { layout: Layout; sizeBytes: number } | undefined;
  /** The offset just after the last whole record, or 0. `text` starts at a record and has a character per unit. */
  cut(text: string, layout: Layout): number;
  /** The offset just after the first record, or 0. */
  cutOne(text: string, layout: Layout): number;
  /** Whether a record may end in the middle of a line. A format that has this names its layouts by strings. */
  cutsWithinLines?(layout: Layout): boolean;
  /** Why a record might seem to have no end. */
  readonly endlessHint: string;
  parse(block: Block<Layout>): Decoded<Row>;
}

/** Where an input's records start, and how they are laid out. */
export interface Start<Layout> extends Place {
  readonly layout: Layout;
}

/** Reads the first bytes of an input. Undefined asks for more. */
export function findStart<Layout>(
  format: Format<unknown, Layout>,
  bytes: Buffer,
  isEnd: boolean,
  file: string,
): Start<Layout> | undefined {
  const { toUtf8, unitsOf, unitBytes } = format.encoding;
  const markBytes = checkSignature(bytes, format.encoding, file);
  if (!isEnd && bytes.length < 4 && !bytes.includes('\n')) return undefined;
  // Half a unit would pass for a character that is not valid.
  const wholeBytes = isEnd ? bytes.length : bytes.length - (bytes.length % unitBytes);
  const utf8 = toUtf8(bytes.subarray(markBytes, wholeBytes));
  const header = format.header(utf8, isEnd, file);
  if (header === undefined) return undefined;
  const { layout, sizeBytes } = header;
  const lineCount = countLineEnds(utf8.toString('latin1', 0, sizeBytes));
  if (sizeBytes > 0 && sizeBytes === utf8.length) return { layout, offset: wholeBytes, line: 1 + lineCount };
  // The header's lines are the same in every encoding, and its size is not.
  const units = unitsOf(bytes.subarray(markBytes));
  let end = 0;
  for (let line = 0; line < lineCount; line++) end = firstLineEnd(units, end);
  return { layout, offset: markBytes + end * unitBytes, line: 1 + lineCount };
}

/** The whole records at the front of `bytes`, and the line that follows them. Undefined asks for more bytes. */
export function cutBlock<Layout>(
  format: Format<unknown, Layout>,
  { bytes, file, line, layout }: Omit<Block<Layout>, 'bytes'> & { readonly bytes: Buffer },
  isEnd: boolean,
): { block: Block<Layout>; nextLine: number } | undefined {
  const { unitsOf, unitBytes } = format.encoding;
  const isSmall = bytes.length <= MAX_BLOCK_BYTES;
  let text = unitsOf(bytes.subarray(0, MAX_BLOCK_BYTES));
  let sizeBytes = isEnd && isSmall ? bytes.length : format.cut(text, layout) * unitBytes;
  sizeBytes ||= holeEnd(text, 0) * unitBytes;
  if (sizeBytes === 0 && !isSmall) {
    text = unitsOf(bytes);
    sizeBytes = format.cutOne(text, layout) * unitBytes || (isEnd ? bytes.length : 0);
  }
  if (sizeBytes === 0) {
    if (bytes.length >= MAX_RECORD_BYTES) throw tooLong(format, file, line);
    return undefined;
  }
  return {
    block: { bytes: bytes.subarray(0, sizeBytes), file, line, layout, isLast: isEnd && sizeBytes === bytes.length },
    nextLine: line + countLineEnds(text.slice(0, sizeBytes / unitBytes)),
  };
}

/** A block's text, to be parsed. Its bytes lose their Buffer methods when they cross threads. */
export function utf8Of({ bytes }: Block<unknown>, encoding: Encoding): Buffer {
  return encoding.toUtf8(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength));
}

/** Tells where a block's records were found. It is made here so that it does not keep the block alive. */
export function locator(file: string, firstLine: number, lineIndexes: readonly number[]): (index: number) => string {
  return (index) => `${file}:${firstLine + lineIndexes[index]!}`;
}

function tooLong(format: Format<unknown, unknown>, file: string, line: number): MillraceError {
  const problem = `A record is longer than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB. ${format.endlessHint}`;
  return new MillraceError(problem, { position: `${file}:${line}` });
}
