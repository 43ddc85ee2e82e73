/** Paimon stores some times as a wall clock showed them, with no zone, as milliseconds since 1970 on that clock. */

const HOUR_MS = 3_600_000;
/** The furthest that any zone's clock is behind UTC, and ahead of it. */
export const MAX_BEHIND_MS: number = 12 * HOUR_MS;
export const MAX_AHEAD_MS: number = 14 * HOUR_MS;

/** What the clock of this process's zone shows at that instant. */
export function wallClockAt(instantMs: number): number {
  return instantMs - new Date(instantMs).getTimezoneOffset() * 60_000;
}
