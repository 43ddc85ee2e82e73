/** The fields that Millrace adds to rows. A sink with fixed columns writes one only if it has a column of that name. */

/** The kind of change, in a row that a table sends to a sink. */
export const KIND = '_kind';

/** The names of the aggregates that were added to the job after the row began. Most rows lack it. */
export const PARTIAL = '_partial';

/** A column of text holds the list in `_partial` as JSON. Any other value is returned as it is. */
export function partialAsText(value: unknown): unknown {
  return Array.isArray(value) ? JSON.stringify(value) : value;
}

export function partialOfText(value: unknown): unknown {
  return typeof value === 'string' && /^\[.*\]$/s.test(value) ? JSON.parse(value) : value;
}
