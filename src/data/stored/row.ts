/**
 * The row format: how a record or a value of state is encoded in a mailbox, in the cache and in a segment. Checkpoints
 * hold these bytes, so tags may be added and never changed. Numbers are little-endian.
 *
 * A value is a tag and what that calls for. A plain object is the number of its shape, which is a list of field names,
 * and then its fields. Each field has its own tag, so a field that is nullable or of mixed types adds no shapes.
 *
 * In memory, the shapes are kept once for a channel or a state. A stored value, and a batch, starts with those it uses:
 *
 *     header      u8 ROW | u8 0 | u16 number of definitions | definitions
 *     definition  u8 the shape's number | u8 0 | u16 size | its names as a JSON array, with spaces to fill a word
 */

/** The first byte of a stored value in this format. */
export const ROW = 5;
/** The first byte of the earlier form, which has no header. It defines each shape with `NEW_SHAPE`. */
export const SHAPED = 4;

/** Then an i32. */
export const INTEGER = 0;
/** Then an f64. */
export const DOUBLE = 1;
export const UNDEFINED = 2;
export const NULL = 3;
export const FALSE = 4;
export const TRUE = 5;
/** Then a u32 length, and a byte for each character. */
export const LATIN1 = 6;
/** Then a u32 length, and two bytes for each character. */
export const UTF16 = 7;
/** Then a u32 count, and the elements. */
export const ARRAY = 8;
/** Then a u16 size, the next shape's names as a JSON array, and an object of that shape. */
export const NEW_SHAPE = 9;
/** An object without a shape, a `Map` or a `Set`. Then a u8 that says which, a u32 count, and the entries. */
export const COLLECTION = 10;
/** Then an f64. */
export const DATE = 11;
/** Then an i64. */
export const BIGINT = 12;
/** Any other value. Then a u32 size, and the output of `encodeValue`. */
export const VALUE = 13;
/** Only as a whole value. Then a u24 count, and the items. It is read as an array of stamp, value, stamp, value. */
export const LIST = 14;
/** Plus a shape's number. Then the fields. */
export const SHAPE = 16;
/** Plus a length up to `MAX_SHORT_TEXT`. Then a byte for each character. */
export const SHORT_TEXT = 128;

export const MAX_SHORT_TEXT = 127;
export const MAX_SHAPES = SHORT_TEXT - SHAPE;

// The kinds of `COLLECTION`.
export const FIELDS = 0;
export const MAP = 1;
export const SET = 2;

// The 32-bit words of a list's item, which starts with its stamp as an f64. Its value fills whole words.
/** The size of the whole item in words. */
export const ITEM_WORDS = 2;
/** For a map's entry, the hash of its key. Otherwise 0. */
export const ITEM_HASH = 3;
export const ITEM_VALUE = 4;
