/**
 * Paimon 1.4 changed how records merge. A later row goes on from all the values of a deletion, where it used to go on
 * from those that cannot be null, and `listagg` leaves out empty values. Records merge as the release that wrote them
 * would merge them.
 */
import type { Tuple } from '../format/cells.js';

export type Origin = 'before 1.4' | 'since 1.4' | 'unknown';

/** Paimon 1.4 is also the first release that writes with this version of the Parquet library. */
const FIRST_PARQUET_MINOR = 16;

/** `createdBy` is from the footer of a data file. */
export function originOf(createdBy: string | undefined): Origin {
  const [, major, minor] = (/^parquet-(?:mr|java) version (\d+)\.(\d+)/.exec(createdBy ?? '') ?? []).map(Number);
  if (minor === undefined) return 'unknown';
  return major === 1 && minor < FIRST_PARQUET_MINOR ? 'before 1.4' : 'since 1.4';
}

/** Holds only the records that were read from a file, and whose origin could change their row. */
export type Origins = WeakMap<Tuple, Origin>;
