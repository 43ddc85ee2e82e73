/**
 * A stored encoding for what most state is: plain objects and arrays of numbers, strings, booleans and null. Its code
 * is generated for each shape, which makes it several times faster than msgpackr. Existing checkpoints hold these
 * bytes: never change them.
 *
 * A value is a tag and what that calls for. Numbers are little-endian, and have the tags that they have in a batch.
 */
export { DOUBLE, INTEGER } from '../codec/batch-format.js';

/** This is the first byte of every value in this encoding. */
export const SHAPED = 4;

export const UNDEFINED = 2;
export const NULL = 3;
export const FALSE = 4;
export const TRUE = 5;
/** Then a u32 length, and a byte for each character. */
export const LATIN1 = 6;
/** Then a u32 length, and two bytes for each. */
export const UTF16 = 7;
/** Then a u32 count, and the elements. */
export const ARRAY = 8;
/** Then a u16 size, the next shape's names as a JSON array in UTF-8 and any spaces, and an object of that shape. */
export const NEW_SHAPE = 9;
/** Plus a shape's number within the value. Then the fields. */
export const SHAPE = 16;
/** Plus a length up to `MAX_SHORT_TEXT`. Then a byte for each character. */
export const SHORT_TEXT = 128;

export const MAX_SHORT_TEXT = 127;
export const MAX_SHAPES_IN_VALUE = SHORT_TEXT - SHAPE;
