import { expect, test } from 'vitest';
import { expectExactlyOnce, TIMEOUT_MS } from './crashes.js';

test('a run killed at 20 moments, and resumed each time, commits the rows of a clean run', {
  timeout: TIMEOUT_MS,
}, async () => {
  const wrecks = await expectExactlyOnce({ kills: 20, seed: 20, keys: 300, historyLength: 40, memory: '256MB' });
  expect(wrecks.map(({ evictedBytes }) => evictedBytes)).toEqual(new Array(20).fill(0));
});
