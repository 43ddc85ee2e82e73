/** What the job and its model have in common. */

export const OUTPUTS = ['windows', 'sessions', 'balances', 'reminders', 'pairs'] as const;
export type Output = (typeof OUTPUTS)[number];

export const WINDOW_MS = 2000;
export const GAP_MS = 1000;
export const TTL_MS = 1800;
export const REMINDER_MS = 1500;
export const JOIN_MS = 1400;

/** Of an output's rows, in any order. */
export class Total {
  count = 0;
  checksum = 0;

  add(digest: number): void {
    this.count++;
    this.checksum = (this.checksum + digest) >>> 0;
  }

  toString(): string {
    return `${this.count} rows, checksum ${this.checksum}`;
  }
}

export type Totals = Record<Output, Total>;

export function emptyTotals(): Totals {
  return Object.fromEntries(OUTPUTS.map((output) => [output, new Total()])) as Totals;
}
