/** How the runners of all suites simulate a case. */

/** So far ahead that no record is in the future. */
export const NOW = 8e15;

/** How many workers the job has at first and after each crash, over and over. Fewer are faster. */
const WORKERS = [1, 1, 2, 1, 1, 1, 3, 1];

export function workersAt(seed: number, step: number): number {
  return WORKERS[(seed + step) % WORKERS.length]!;
}
