/** What the job and its model have in common. */
import { Answer } from '../../../bench/answer.js';

export const OUTPUTS = ['windows', 'sessions', 'balances', 'reminders', 'pairs'] as const;
export type Output = (typeof OUTPUTS)[number];

export const WINDOW_MS = 2000;
export const GAP_MS = 1000;
export const TTL_MS = 1800;
export const REMINDER_MS = 1500;
export const JOIN_MS = 1400;

/** Of an output's rows, in any order. */
export class Total extends Answer {
  override toString(): string {
    return `${this.results} rows, checksum ${this.checksum}`;
  }
}

export type Totals = Record<Output, Total>;

export function emptyTotals(): Totals {
  return Object.fromEntries(OUTPUTS.map((output) => [output, new Total()])) as Totals;
}
