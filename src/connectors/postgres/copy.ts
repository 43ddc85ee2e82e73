/** Turns packed rows, with no deletions, into the data of a `COPY`. Its manual page describes both formats. */
import type { ByteBuffer } from '../../formats/write/byte-buffer.js';
import { instantPutter, NUMERAL_BYTES, putNumber } from '../../formats/write/numerals.js';
import {
  ABSENT,
  END,
  endOfCell,
  FLOAT64,
  INSTANT,
  INT32,
  instantAt,
  isText,
  NULL,
  numberAt,
  startOfText,
  viewOf,
} from '../sql/stored/packed.js';

/** For each column, whether the first row has it. The others take their defaults. */
export function presentIn(packed: Uint8Array): boolean[] {
  const view = viewOf(packed);
  const present: boolean[] = [];
  for (let at = 0; packed[at] !== END; at = endOfCell(view, at)) present.push(packed[at] !== ABSENT);
  return present;
}

const TAB = 0x09;
const LF = 0x0a;
const BACKSLASH = 0x5c;
/** The letter that follows a backslash in place of each byte, or 0 if the byte stands for itself. */
const ESCAPES = new Uint8Array(256);
for (const [byte, letter] of ['\tt', '\nn', '\rr', '\\\\']) ESCAPES[byte!.charCodeAt(0)] = letter!.charCodeAt(0);

const putInstant = instantPutter();

/** Returns false, having added any part of them, unless all the rows have just the columns that are `present`. */
export function addCopyText(out: ByteBuffer, packed: Uint8Array, present: readonly boolean[]): boolean {
  const cells = viewOf(packed);
  for (let at = 0; at < packed.length; at++) {
    for (let column = 0; column < present.length; column++) {
      const tag = packed[at]!;
      const end = endOfCell(cells, at);
      if (present[column] === (tag === ABSENT)) return false;
      let to = out.reserve(NUMERAL_BYTES + 2 * (end - at));
      const { view } = out;
      if (isText(tag)) {
        for (let i = startOfText(cells, at); i < end; i++) {
          const letter = ESCAPES[packed[i]!]!;
          if (letter !== 0) view.setUint8(to++, BACKSLASH);
          view.setUint8(to++, letter === 0 ? packed[i]! : letter);
        }
      } else if (tag === NULL) {
        view.setUint16(to, (BACKSLASH << 8) | 0x4e);
        to += 2;
      } else if (tag === INSTANT) to = putInstant(view, to, instantAt(cells, at));
      else if (tag !== ABSENT) to = putNumber(view, to, numberAt(cells, at));
      if (tag !== ABSENT) view.setUint8(to++, TAB);
      out.length = to;
      at = end;
    }
    out.bytes[out.length - 1] = LF;
  }
  return true;
}

/** The binary forms that are written here. */
const LEFT_OUT = 0;
const AS_INT2 = 1;
const AS_INT4 = 2;
const AS_INT8 = 3;
const AS_FLOAT8 = 4;
const AS_TIMESTAMP = 5;
const AS_TEXT = 6;
const AS_JSONB = 7;
const AS_BOOL = 8;

const FORMS = new Map<string | undefined, number>([
  [undefined, LEFT_OUT],
  ['int2', AS_INT2],
  ['int4', AS_INT4],
  ['int8', AS_INT8],
  ['float8', AS_FLOAT8],
  ['timestamp', AS_TIMESTAMP],
  ['timestamptz', AS_TIMESTAMP],
  ['text', AS_TEXT],
  ['varchar', AS_TEXT],
  ['bpchar', AS_TEXT],
  ['json', AS_TEXT],
  ['anyenum', AS_TEXT],
  ['jsonb', AS_JSONB],
  ['bool', AS_BOOL],
]);

/** The signature, no flags and no extension. */
const BINARY_HEAD = Buffer.from(`PGCOPY\n\xff\r\n\0${'\0'.repeat(8)}`, 'latin1');
const BINARY_TAIL = Buffer.from([0xff, 0xff]);
const YEAR_2000_MS = Date.UTC(2000, 0);
const JSONB_VERSION = 1;
/** No field is larger than its cell by more than this. */
const FIELD_GROWTH_BYTES = 8;
/** Up to this size a loop is quicker than a call into Node. */
const SHORT_BYTES = 64;

/**
 * The server reads this format twice as fast as text. `types` has the name of each column's type, or undefined where
 * the rows lack the column. Returns false, having added any part of them, if a cell is not in the usual form for its
 * type. The server must then read its text.
 */
export function addCopyBinary(out: ByteBuffer, packed: Uint8Array, types: readonly (string | undefined)[]): boolean {
  if (!types.every((type) => FORMS.has(type))) return false;
  const forms = Uint8Array.from(types, (type) => FORMS.get(type)!);
  const fields = types.filter((type) => type !== undefined).length;
  const cells = viewOf(packed);
  out.addBytes(BINARY_HEAD);
  for (let at = 0; at < packed.length; at++) {
    at = addTuple(out, packed, cells, at, forms, fields);
    if (at < 0) return false;
  }
  out.addBytes(BINARY_TAIL);
  return true;
}

/** Returns the offset of the tag that ends the row, or -1. */
function addTuple(
  out: ByteBuffer,
  packed: Uint8Array,
  cells: DataView,
  start: number,
  forms: Uint8Array,
  fields: number,
): number {
  // Enough for all the fields but those of text, which make their own room.
  const roomBytes = 2 + 12 * fields;
  let to = out.reserve(roomBytes);
  let at = start;
  out.view.setInt16(to, fields);
  to += 2;
  for (let column = 0; column < forms.length; column++) {
    const form = forms[column]!;
    const tag = packed[at]!;
    const end = endOfCell(cells, at);
    if (form === LEFT_OUT) {
      if (tag !== ABSENT) return -1;
    } else if (tag === NULL) {
      out.view.setInt32(to, -1);
      to += 4;
    } else if (isText(tag)) {
      out.length = to;
      out.reserve(end - at + FIELD_GROWTH_BYTES + roomBytes);
      to = putTextField(out, to, form, packed, startOfText(cells, at), end);
    } else to = putNumberField(out.view, to, form, cells, at);
    if (to < 0) return -1;
    at = end;
  }
  out.length = to;
  return at;
}

/** Both this and `putTextField` return the offset after the field, or -1. */
function putNumberField(view: DataView, to: number, form: number, cells: DataView, at: number): number {
  const tag = cells.getUint8(at);
  if (tag === INSTANT && form === AS_TIMESTAMP) {
    // Microseconds since 2000 can be beyond 2^53, so each half is multiplied by itself.
    const ms = instantAt(cells, at) - YEAR_2000_MS;
    const high = Math.floor(ms / 2 ** 32);
    const low = (ms - high * 2 ** 32) * 1000;
    view.setInt32(to + 4, high * 1000 + Math.floor(low / 2 ** 32));
    view.setInt32(to + 8, low | 0);
    return sized(view, to, 8);
  }
  if (tag !== INT32 && tag !== FLOAT64) return -1;
  const value = numberAt(cells, at);
  if (form === AS_FLOAT8) {
    view.setFloat64(to + 4, value);
    return sized(view, to, 8);
  }
  if (form === AS_INT8 && Number.isSafeInteger(value)) {
    view.setInt32(to + 4, Math.floor(value / 2 ** 32));
    view.setInt32(to + 8, value | 0);
    return sized(view, to, 8);
  }
  if (form === AS_INT4 && tag === INT32) {
    view.setInt32(to + 4, value);
    return sized(view, to, 4);
  }
  if (form !== AS_INT2 || (value << 16) >> 16 !== value) return -1;
  view.setInt16(to + 4, value);
  return sized(view, to, 2);
}

function putTextField(
  out: ByteBuffer,
  to: number,
  form: number,
  packed: Uint8Array,
  start: number,
  end: number,
): number {
  const { bytes, view } = out;
  if (form === AS_BOOL) {
    const isTrue = spells(packed, start, end, 'true');
    bytes[to + 4] = Number(isTrue);
    return isTrue || spells(packed, start, end, 'false') ? sized(view, to, 1) : -1;
  }
  if (form !== AS_TEXT && form !== AS_JSONB) return -1;
  let first = to + 4;
  if (form === AS_JSONB) bytes[first++] = JSONB_VERSION;
  if (end - start > SHORT_BYTES) bytes.set(packed.subarray(start, end), first);
  else for (let i = start; i < end; i++) bytes[first + i - start] = packed[i]!;
  return sized(view, to, first + end - start - (to + 4));
}

function spells(packed: Uint8Array, start: number, end: number, word: string): boolean {
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if (packed[start + i] !== word.charCodeAt(i)) return false;
  return true;
}

/** Puts the size of a field before its bytes, and returns the offset after them. */
function sized(view: DataView, to: number, sizeBytes: number): number {
  view.setInt32(to, sizeBytes);
  return to + 4 + sizeBytes;
}
