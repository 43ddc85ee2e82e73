/**
 * Where a cached row's value is, apart from the cache. It is two bits of the row's flags.
 *
 *     NEW ──logged──▶ UNSTORED ──stored──▶ STORED
 *      │                 ▲                  │  ▲
 *      │                 └─────changed──────┘  │
 *      └───────────stored or fetched───────────┘
 */
import { invariant } from '../../base/errors.js';
import type { KeyTable } from '../rows/key-table.js';

/** Neither the log nor the store has the key, so deleting it leaves no tombstone. */
export const NEW = 0;
/** The log or the store may have a value for the key, but the store lacks this one. */
export const UNSTORED = 8;
/** The store has this value, so the row may leave the cache. */
export const STORED = UNSTORED | 4;

export type Residency = typeof NEW | typeof UNSTORED | typeof STORED;

/** A change clears this flag, which leaves a row `NEW` or makes it `UNSTORED`. */
export const CLEARED_BY_CHANGE = STORED & ~UNSTORED;

export function residencyOf(rows: KeyTable, row: number): Residency {
  return rows.flagsOf(row) & STORED;
}

export function moveTo(rows: KeyTable, row: number, to: Residency): void {
  invariant(residencyOf(rows, row) < to && rows.isUsed(row), "a row's residency changes only as residency.ts shows");
  rows.changeFlags(row, STORED, to);
}
