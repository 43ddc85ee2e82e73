/**
 * Where a cached row's value is, apart from the cache. It is three bits of the row's flags.
 *
 *     NEW ──logged──▶ UNSTORED ──sent──▶ SENDING ──acknowledged──▶ STORED
 *      │                 ▲  ▲               │ ▲                       │
 *      │                 │  └────changed────┘ │                       │
 *      │                 └───────changed──────│───────────────────────┘
 *      └───────────────sent───────────────────┘
 */
import { invariant } from '../../base/errors.js';
import type { KeyTable } from './key-table.js';

/** Neither the log nor the store has the key, so deleting it leaves no tombstone. */
export const NEW = 0;
/** The log or the store may have a value for the key, but the store lacks this one. */
export const UNSTORED = 16;
/** This value is on its way to the store. */
export const SENDING = UNSTORED | 8;
/** The store has this value, so the row may leave the cache. */
export const STORED = UNSTORED | 4;

export type Residency = typeof NEW | typeof UNSTORED | typeof SENDING | typeof STORED;

/** A change clears these flags, which leaves a row `NEW` or makes it `UNSTORED`. */
export const CLEARED_BY_CHANGE = (SENDING | STORED) & ~UNSTORED;
const ALL = SENDING | STORED;

export function residencyOf(rows: KeyTable, row: number): Residency {
  return rows.flagsOf(row) & ALL;
}

/** Only a row that has just been fetched goes from `NEW` to `STORED`. */
export function moveTo(rows: KeyTable, row: number, to: Residency): void {
  const from = residencyOf(rows, row);
  const isAllowed =
    to === SENDING ? from === NEW || from === UNSTORED : from === NEW || (to === STORED && from === SENDING);
  invariant(isAllowed && rows.isUsed(row), "a row's residency changes only as residency.ts shows");
  rows.changeFlags(row, ALL, to);
}
