/**
 * The values of a page that are not null. They stay as they are stored until some rows' are asked for, since other
 * workers read the page's other rows.
 */
import { isAscii } from 'node:buffer';
import type { DecodedArray } from 'hyparquet';
import type { Decoder, IntegerShortcut } from './decoders.js';

/** Consecutive values of one column. A typed array has only numbers, and so no null and no misfit. */
export type Values = Int32Array | Float64Array | unknown[];

export type ValuesIn = (start: number, count: number) => Values;

const LENGTH_BYTES = 4;
/** V8 copies a part of a string that is shorter than this. A longer part would keep the whole string alive. */
const COPIED_CHARACTERS = 13;

/** `stored` is what the library has made of a page. */
export function storedValues(stored: DecodedArray, { decode, shortcut }: Decoder): ValuesIn {
  const plain: ValuesIn = (start, count) => {
    const values = new Array<unknown>(count);
    for (let i = 0; i < count; i++) values[i] = decode(stored[start + i]);
    return values;
  };
  if (shortcut === 'unchanged' && (stored instanceof Float64Array || Array.isArray(stored))) {
    return (start, count) => stored.slice(start, start + count);
  }
  if (typeof shortcut !== 'object' || !(stored instanceof Int32Array || stored instanceof BigInt64Array)) return plain;
  const words = new Int32Array(stored.buffer, stored.byteOffset, stored.byteLength / 4);
  const integersOf = stored instanceof Int32Array ? narrowIntegers : wideIntegers;
  const { convert } = shortcut;
  return (start, count) => {
    const integers = integersOf(words, start, count, shortcut);
    if (integers === undefined) return plain(start, count);
    if (convert === undefined) return integers;
    const values = new Array<unknown>(count);
    for (let i = 0; i < count; i++) values[i] = convert(integers[i] as number);
    return values;
  };
}

/** Undefined if one of them is out of the shortcut's range. */
function narrowIntegers(
  words: Int32Array,
  start: number,
  count: number,
  rule: IntegerShortcut,
): Int32Array | undefined {
  const { least, most, divisor } = rule;
  if (least > -(2 ** 31) || most < 2 ** 31 - 1) {
    for (let i = start; i < start + count; i++) if (words[i]! < least || words[i]! > most) return undefined;
  }
  return divisor === 1 ? words.subarray(start, start + count) : undefined;
}

/** The same for 64 bits. Each half is divided by itself, so that nanoseconds beyond 2^53 need no bigint. */
function wideIntegers(words: Int32Array, start: number, count: number, rule: IntegerShortcut): Values | undefined {
  const { least, most, divisor } = rule;
  // A field that is filled from doubles may be boxed in every row, so small integers get an array of their own kind.
  const small = divisor === 1 ? lowHalves(words, start, count) : undefined;
  if (small !== undefined) return narrowIntegers(small, 0, count, rule);
  const quotient = Math.floor(2 ** 32 / divisor);
  const remainder = 2 ** 32 % divisor;
  const integers = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    const low = words[2 * (start + i)]! >>> 0;
    const high = words[2 * (start + i) + 1]!;
    const integer = high * quotient + (divisor === 1 ? low : Math.floor((high * remainder + low) / divisor));
    if (integer < least || integer > most) return undefined;
    integers[i] = integer;
  }
  return integers;
}

/** Undefined unless all those 64-bit integers fit in 32. */
function lowHalves(words: Int32Array, start: number, count: number): Int32Array | undefined {
  for (let at = 2 * start; at < 2 * (start + count); at += 2) if (words[at + 1] !== words[at]! >> 31) return undefined;
  const halves = new Int32Array(count);
  for (let i = 0; i < count; i++) halves[i] = words[2 * (start + i)]!;
  return halves;
}

/** For byte arrays that each follow their length. Undefined if the page has too few. */
export function binaryValues(page: Uint8Array, total: number, { decode, shortcut }: Decoder): ValuesIn | undefined {
  const bytes = Buffer.from(page.buffer, page.byteOffset, page.length);
  const view = new DataView(page.buffer, page.byteOffset, page.length);
  const offsets = new Int32Array(total + 1);
  for (let i = 0, at = 0; i < total; i++) {
    if (at + LENGTH_BYTES > page.length) return undefined;
    at += LENGTH_BYTES + view.getUint32(at, true);
    if (at > page.length) return undefined;
    offsets[i + 1] = at;
  }
  return (start, count) => {
    const base = offsets[start]!;
    const all = bytes.subarray(base, offsets[start + count]);
    const text = shortcut === 'text' && isAscii(all) ? all.toString('latin1') : undefined;
    const values = new Array<unknown>(count);
    for (let i = 0; i < count; i++) {
      const from = offsets[start + i]! + LENGTH_BYTES;
      const to = offsets[start + i + 1]!;
      if (text === undefined) values[i] = decode(page.subarray(from, to));
      else if (to - from < COPIED_CHARACTERS) values[i] = text.substring(from - base, to - base);
      else values[i] = bytes.toString('latin1', from, to);
    }
    return values;
  };
}

/** Undefined if an index is not in the dictionary. */
export function dictionaryValues(indexes: Int32Array, dictionary: Values): ValuesIn | undefined {
  const { length } = dictionary;
  if (!areBelow(indexes, length)) return undefined;
  if (length === 1 && dictionary instanceof Int32Array) return (_, count) => new Int32Array(count).fill(dictionary[0]!);
  // Each kind of array has a loop of its own, in which V8 then meets no other.
  if (dictionary instanceof Int32Array) {
    return (start, count) => {
      const values = new Int32Array(count);
      for (let i = 0; i < count; i++) values[i] = dictionary[indexes[start + i]!]!;
      return values;
    };
  }
  if (dictionary instanceof Float64Array) {
    return (start, count) => {
      const values = new Float64Array(count);
      for (let i = 0; i < count; i++) values[i] = dictionary[indexes[start + i]!]!;
      return values;
    };
  }
  return (start, count) => {
    const values = new Array<unknown>(count);
    for (let i = 0; i < count; i++) values[i] = dictionary[indexes[start + i]!];
    return values;
  };
}

/** A long loop has a function to itself: V8 compiles that in mid-loop, before it has seen any code that follows. */
function areBelow(indexes: Int32Array, limit: number): boolean {
  let at = 0;
  while (at < indexes.length && indexes[at]! >= 0 && indexes[at]! < limit) at++;
  return at === indexes.length;
}

/** Counts rows where `present` counts values. `levels` has 1 for each row that has a value, and 0 for a null. */
export function withNulls(present: ValuesIn, levels: Uint8Array): ValuesIn {
  let row = 0;
  let index = 0;
  return (start, count) => {
    if (start < row) row = index = 0;
    const first = index + countPresent(levels, row, start);
    row = start + count;
    index = first + countPresent(levels, start, row);
    const found = present(first, index - first);
    if (found.length === count) return found;
    const values = new Array<unknown>(count);
    for (let i = 0, next = 0; i < count; i++) values[i] = levels[start + i] === 0 ? null : found[next++];
    return values;
  };
}

export function countPresent(levels: Uint8Array, from: number, to: number): number {
  let count = 0;
  for (let i = from; i < to; i++) if (levels[i] !== 0) count++;
  return count;
}
