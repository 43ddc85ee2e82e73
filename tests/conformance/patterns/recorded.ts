import type { RecordedSuite } from '../recorded.js';
import type { Outputs } from './case.js';

/** The order of results and of steps does not matter, nor whether a step that took nothing is listed. */
function linesOf(results: readonly (Outputs['matches'][number] & { time?: number })[]): string[] {
  const taking = (steps: Record<string, number[]>) => Object.entries(steps).filter(([, ids]) => ids.length > 0);
  return results.map(({ key, steps, time }) => JSON.stringify([key, taking(steps).sort(), time])).sort();
}

export const PATTERNS: RecordedSuite<Outputs> = {
  args: ['patterns/cases.jsonl', '--suite', 'patterns'],
  count: 200,
  canonical: ({ matches, timeouts }) => ({ matches: linesOf(matches), timeouts: linesOf(timeouts) }),
};
