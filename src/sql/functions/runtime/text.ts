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
