import { start } from 'millrace';
import { expect, test } from 'vitest';
import largeCalls from './jobs/large-calls.js';

test.each([true, false])('pending calls hold no more than their share of memory: ordered %s', async (ordered) => {
  const app = await start(largeCalls, { workers: 1, memory: '64MB', params: { ordered } });
  const counts: number[] = [];
  for await (const { records } of app.ports.counts) counts.push(...records);
  await app.done;
  expect(counts).toHaveLength(500);
  // The step and the output share 6.4 MB, so the fourth record fills the step's half.
  expect(Math.max(...counts)).toBeLessThanOrEqual(4);
});
