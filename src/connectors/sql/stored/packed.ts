/**
 * Rows as a checkpoint holds them. This is a stored format. A cell is a tag and the bytes that the tag calls for, with
 * numbers in little-endian order, and one more tag ends the row. A cell always stands for a text, whatever its column's
 * type is by the time of the commit. Numbers and times are only a shorter form of theirs, which is quicker to write.
 */
import { instantSpeller } from '../../../formats/parquet/spelling.js';
import { type ByteBuffer, SHORT_CHARACTERS } from '../../../formats/write/byte-buffer.js';

/** A column that the record lacks, which is not the same as null. It is both the cell and its tag. */
export const ABSENT = 0;
export const NULL = 1;
/** These two stand for the text that `String` gives. */
export const INT32 = 2;
export const FLOAT64 = 3;
/** Epoch milliseconds in 48 bits, which stand for the text that `toISOString` gives. */
export const INSTANT = 4;
/** A size in 32 bits, and that much UTF-8. */
export const LONG_TEXT = 5;
export const END = 6;
const END_OF_DELETE = 7;
/** This tag and each above it is followed by as many bytes of UTF-8 as it exceeds this one. */
const SHORT_TEXT = 8;

/** The size of a cell with its tag, for all but a long text. */
const SIZES = Uint8Array.from({ length: 256 }, (_, tag) => [1, 1, 5, 9, 7, 0, 1, 1][tag] ?? 1 + tag - SHORT_TEXT);

export type Cell = string | null | typeof ABSENT;

/** A cell for each column, and then `true` if it deletes its key's row. */
export type Row = (Cell | true)[];

/** For a finite number. Like the functions of `numerals.ts`, it needs room, and returns the offset after the cell. */
export function putNumberCell(view: DataView, at: number, value: number): number {
  if ((value | 0) === value) {
    view.setUint8(at, INT32);
    view.setInt32(at + 1, value, true);
    return at + 5;
  }
  view.setUint8(at, FLOAT64);
  view.setFloat64(at + 1, value, true);
  return at + 9;
}

/** For whole milliseconds in the years 1970 to 9999. */
export function putInstantCell(view: DataView, at: number, timeMs: number): number {
  view.setUint8(at, INSTANT);
  view.setUint32(at + 1, timeMs >>> 0, true);
  view.setUint16(at + 5, timeMs / 2 ** 32, true);
  return at + 7;
}

export function addTextCell(out: ByteBuffer, text: string): void {
  // UTF-8 takes at most three bytes for each unit of a string, so a short one always fits its tag.
  const isShort = text.length <= SHORT_CHARACTERS;
  const at = out.reserve(5);
  const start = at + (isShort ? 1 : 5);
  out.length = start;
  out.addText(text);
  out.bytes[at] = isShort ? SHORT_TEXT + out.length - start : LONG_TEXT;
  if (!isShort) out.view.setUint32(at + 1, out.length - start, true);
}

export function addRow(out: ByteBuffer, row: Row): void {
  for (const cell of row) {
    if (typeof cell === 'string') addTextCell(out, cell);
    else if (cell !== true) out.addByte(cell === null ? NULL : ABSENT);
  }
  out.addByte(row.at(-1) === true ? END_OF_DELETE : END);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function isText(tag: number): boolean {
  return tag >= SHORT_TEXT || tag === LONG_TEXT;
}

/** This and the three functions below take the offset of a cell's tag. */
export function endOfCell(view: DataView, at: number): number {
  const tag = view.getUint8(at);
  return at + (tag === LONG_TEXT ? 5 + view.getUint32(at + 1, true) : SIZES[tag]!);
}

export function startOfText(view: DataView, at: number): number {
  return at + (view.getUint8(at) === LONG_TEXT ? 5 : 1);
}

export function numberAt(view: DataView, at: number): number {
  return view.getUint8(at) === INT32 ? view.getInt32(at + 1, true) : view.getFloat64(at + 1, true);
}

export function instantAt(view: DataView, at: number): number {
  return view.getUint32(at + 1, true) + view.getUint16(at + 5, true) * 2 ** 32;
}

/** Where each row starts, and where the last has ended. */
export function startsOf(packed: Uint8Array): number[] {
  const view = viewOf(packed);
  const starts = [0];
  for (let at = 0; at < packed.length; at = endOfCell(view, at)) {
    if (packed[at] === END || packed[at] === END_OF_DELETE) starts.push(at + 1);
  }
  return starts;
}

const spellInstant = instantSpeller();

export function rowsOf(packed: Uint8Array): Row[] {
  const view = viewOf(packed);
  const bytes = Buffer.from(packed.buffer, packed.byteOffset, packed.length);
  const rows: Row[] = [];
  let row: Row = [];
  for (let at = 0; at < packed.length; at = endOfCell(view, at)) {
    const tag = packed[at]!;
    if (isText(tag)) row.push(bytes.toString('utf8', startOfText(view, at), endOfCell(view, at)));
    else if (tag === INT32 || tag === FLOAT64) row.push(String(numberAt(view, at)));
    else if (tag === INSTANT) row.push(spellInstant(instantAt(view, at)));
    else if (tag === ABSENT || tag === NULL) row.push(tag === NULL ? null : ABSENT);
    else {
      if (tag === END_OF_DELETE) row.push(true);
      rows.push(row);
      row = [];
    }
  }
  return rows;
}
