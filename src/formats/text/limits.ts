/** The bounds on what a file may hold. Each is far above real use, and keeps a broken file from exhausting memory. */

export const MAX_RECORD_BYTES = 64 * 2 ** 20;
/** A CSV header ends within this, with all that stands above it. */
export const MAX_HEADER_BYTES = 4 * 2 ** 20;
/** A spreadsheet has at most 16,384 columns. */
export const MAX_CELLS = 100_000;
/** The longest text of a number or a time. Making a bigint takes more than linear time. */
export const MAX_VALUE_CHARACTERS = 1000;
/** Leaves room below the depth at which a record can no longer be stored or sent. */
export const MAX_JSON_DEPTH = 128;
/** Counted as commas and opening brackets. A value of three bytes can take sixty in memory. */
export const MAX_JSON_VALUES = 2_000_000;
