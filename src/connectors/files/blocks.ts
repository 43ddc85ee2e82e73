/** Cuts bytes into blocks of whole records, for files and pipes alike. */
import type { Decoded } from '../../core/connector.js';
import { MillraceError } from '../../core/errors.js';
import { countLineEnds } from './lines.js';

export const BLOCK_BYTES = 64 * 1024;
export const MAX_RECORD_BYTES = 64 * 1024 * 1024;

/** Whole records, and all that another thread needs to parse them. */
export interface Block<Layout> {
  readonly bytes: Uint8Array;
  readonly file: string;
  /** The number of the first line, from 1. */
  readonly line: number;
  readonly layout: Layout;
}

/** The start of a record. */
export interface Place {
  readonly offset: number;
  readonly line: number;
}

/** What sets one kind of file apart. */
export interface Format<Row, Layout> {
  /** Reads what precedes the records. It may return undefined to ask for more bytes, unless `isEnd`. */
  header(bytes: Buffer, isEnd: boolean, file: string): { layout: Layout; sizeBytes: number } | undefined;
  /** The offset just after the last whole record, or 0. `text` starts at a record and has a character per byte. */
  cut(text: string, layout: Layout): number;
  /** Why a record might seem to have no end. */
  readonly endlessHint: string;
  parse(block: Block<Layout>): Decoded<Row>;
}

/** Where an input's records start, and how they are laid out. */
export interface Start<Layout> extends Place {
  readonly layout: Layout;
}

const BYTE_ORDER_MARK = Buffer.from('\ufeff');

const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^1f8b/, "is compressed with gzip. Unpack it first, or pipe zcat into the job and read '-'."],
  [/^(fffe|feff|00..00|..00..00)/, 'is UTF-16. Save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8.'],
  [/^504b0304/, 'is a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV UTF-8.'],
];

/** Reads the first bytes of an input. Undefined asks for more. */
export function findStart<Layout>(
  format: Format<unknown, Layout>,
  bytes: Buffer,
  isEnd: boolean,
  file: string,
): Start<Layout> | undefined {
  const signature = bytes.toString('hex', 0, 4);
  for (const [pattern, problem] of OTHER_FORMATS) {
    if (pattern.test(signature)) throw new MillraceError(`${file} ${problem}`);
  }
  if (!isEnd && bytes.length < 4 && !bytes.includes('\n')) return undefined;
  const markBytes = BYTE_ORDER_MARK.equals(bytes.subarray(0, 3)) ? 3 : 0;
  const header = format.header(bytes.subarray(markBytes), isEnd, file);
  if (header === undefined) {
    if (bytes.length >= MAX_RECORD_BYTES) throw tooLong(format, file, 1);
    return undefined;
  }
  const offset = markBytes + header.sizeBytes;
  return { layout: header.layout, offset, line: 1 + countLineEnds(bytes.toString('latin1', 0, offset)) };
}

/** The whole records at the front of `bytes`, and the line that follows them. Undefined asks for more bytes. */
export function cutBlock<Layout>(
  format: Format<unknown, Layout>,
  { bytes, file, line, layout }: Block<Layout> & { readonly bytes: Buffer },
  isEnd: boolean,
): { block: Block<Layout>; nextLine: number } | undefined {
  const text = bytes.toString('latin1');
  const sizeBytes = isEnd ? bytes.length : format.cut(text, layout);
  if (sizeBytes === 0) {
    if (bytes.length >= MAX_RECORD_BYTES) throw tooLong(format, file, line);
    return undefined;
  }
  return {
    block: { bytes: bytes.subarray(0, sizeBytes), file, line, layout },
    nextLine: line + countLineEnds(text.slice(0, sizeBytes)),
  };
}

/** A block's bytes lose their Buffer methods when they cross threads. */
export function bufferOf({ bytes }: Block<unknown>): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/**
 * Tells where a block's records were found. Without `lineIndexes`, each line is one record. It is made here so that
 * it does not keep the block alive.
 */
export function locator(file: string, firstLine: number, lineIndexes?: readonly number[]): (index: number) => string {
  return (index) => `${file}:${firstLine + (lineIndexes?.[index] ?? index)}`;
}

function tooLong(format: Format<unknown, unknown>, file: string, line: number): MillraceError {
  const problem = `A record is longer than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB. ${format.endlessHint}`;
  return new MillraceError(problem, { position: `${file}:${line}` });
}
