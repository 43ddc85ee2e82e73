/**
 * The layout of a batch in a mailbox. It is never stored, so it is free to change, but for the two tags of numbers,
 * which `stored/shaped-value.ts` shares.
 *
 *     u32 offset of the text | u8 bytes per character of the text | one tagged value per record | text
 *
 * Numbers are little-endian. Every field has its own tag, so a shape is only a list of names, and fields that are
 * nullable or hold mixed types add no shapes. The text is the batch's strings end to end, in Latin-1 if they all fit
 * and otherwise in UTF-16, which unlike UTF-8 keeps lone surrogates.
 */
export const HEADER_BYTES = 5;

/** Then an i32. */
export const INTEGER = 0;
/** Then an f64. */
export const DOUBLE = 1;
export const UNDEFINED = 2;
export const NULL = 3;
export const FALSE = 4;
export const TRUE = 5;
/** Then a u32 length: the next characters of the text. */
export const TEXT = 6;
/** Then a u32 size in bytes, and the output of `encodeValue`. */
export const VALUE = 7;
/** Then a u32 count, and the tagged elements. */
export const ARRAY = 8;
/** Then the tagged array of names of the channel's next shape, and a tagged value. */
export const NEW_SHAPE = 9;
/** Plus a length up to `MAX_SHORT_TEXT`: the next characters of the text. */
export const SHORT_TEXT = 16;
/** Plus a shape's number on its channel. Then the tagged fields. */
export const SHAPE = 32;

/** V8 copies a substring up to this length. A longer one would keep the text of its whole batch alive. */
export const MAX_SHORT_TEXT = 12;
/** A tag and an f64. */
export const MAX_NUMBER_BYTES = 9;
export const BEYOND_LATIN1: RegExp = /[\u0100-\uffff]/;

/** The methods behind `toString` and `write`, which skip the parsing of arguments. Node's types leave them out. */
export interface TextBuffer extends Buffer {
  latin1Slice(start: number, end: number): string;
  ucs2Slice(start: number, end: number): string;
  latin1Write(text: string, offset: number, sizeBytes: number): number;
  ucs2Write(text: string, offset: number, sizeBytes: number): number;
}
