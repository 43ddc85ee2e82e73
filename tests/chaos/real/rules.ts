/** The arithmetic that the job and its model have in common. */

export const OUTPUTS = ['entries', 'visits', 'windows', 'rejects'] as const;
export type Output = (typeof OUTPUTS)[number];

export const RECENT_IDS = 4;
export const MARKS = 5;
export const SHOPS = 200;
export const REGIONS = 20;
export const VISIT_GAP_MS = 2500;
export const WINDOW_MS = 6000;
export const SLIDE_MS = 1500;
const TRAIL_LENGTH = 2000;

/** Changes if a number is lost, repeated or out of order. */
export function digestOf(numbers: Iterable<number>): number {
  let digest = 17;
  for (const number of numbers) digest = (digest * 31 + number) % 1_000_000_007;
  return digest;
}

/** A trail is padded, so that a few hundred accounts outgrow the least `memory`. */
export function trailOf(digest: number): string {
  return String(digest).padEnd(TRAIL_LENGTH, ` ${digest}`);
}

export function digestIn(trail = '0'): number {
  return Number.parseInt(trail, 10);
}

export function closesAccount(value: number): boolean {
  return value % 11 === 0;
}
