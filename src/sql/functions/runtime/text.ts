/** SQL counts a string's characters, where JavaScript counts two for each one beyond U+FFFF. */

const SURROGATE = /[\ud800-\udfff]/;

export const lengthOf = (text: string): number => (SURROGATE.test(text) ? [...text].length : text.length);

/** As `slice`, in characters. */
export function sliceOf(text: string, start: number, end?: number): string {
  return SURROGATE.test(text) ? [...text].slice(start, end).join('') : text.slice(start, end);
}

const encoder = new TextEncoder();

export const bytesOf = (text: string): Uint8Array => encoder.encode(text);

/** A view of the same memory. */
export const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export const utf8Of = (bytes: Uint8Array): string => bufferOf(bytes).toString();

/** Counts from 1, or from the end if `from` is below zero. */
export function substring(text: string, from: number, length = Infinity): string | null {
  if (length < 0) return null;
  const start = from < 0 ? lengthOf(text) + from : Math.max(0, from - 1);
  return start < 0 ? '' : sliceOf(text, start, start + length);
}

/** Counts from 1, and is 0 if the needle is not there. */
export function position(needle: string, text: string, from = 1): number {
  if (needle === '') return 1;
  const index = text.indexOf(needle, from > 1 ? sliceOf(text, 0, from - 1).length : 0);
  return index < 0 ? 0 : lengthOf(text.slice(0, index)) + 1;
}

/** The position of the nth occurrence. If `from` is below zero, the search goes back from that far before the end. */
export function occurrence(text: string, needle: string, from = 1, nth = 1): number {
  if (from === 0 || nth < 1) return 0;
  if (from < 0) {
    const found = occurrence(reversed(text), reversed(needle), -from, nth);
    return found === 0 ? 0 : lengthOf(text) + 2 - found - lengthOf(needle);
  }
  let found = position(needle, text, from);
  for (let i = 1; i < nth && found > 0 && needle !== ''; i++) found = position(needle, text, found + 1);
  return found;
}

export const reversed = (text: string): string => [...text].reverse().join('');

export function trimmed(text: string, characters: string, side: string): string {
  const units = SURROGATE.test(characters) ? [...text] : text;
  let [start, end] = [0, units.length];
  if (side !== 'TRAILING') while (start < end && characters.includes(units[start]!)) start++;
  if (side !== 'LEADING') while (end > start && characters.includes(units[end - 1]!)) end--;
  return typeof units === 'string' ? text.slice(start, end) : units.slice(start, end).join('');
}

/** Counts from 0. It makes no array, since most calls want one early piece. */
export function splitIndex(text: string, separator: string, index: number): string | null {
  if (index < 0 || text === '') return null;
  if (separator === '') return text.split(/\s/)[index] ?? null;
  let start = 0;
  for (let i = 0; i < index; i++) {
    const found = text.indexOf(separator, start);
    if (found < 0) return null;
    start = found + separator.length;
  }
  const end = text.indexOf(separator, start);
  return end < 0 ? text.slice(start) : text.slice(start, end);
}
