import { expect, test } from 'vitest';
import { expectExactlyOnce, TIMEOUT_MS } from './crashes.js';

test('a run with state ten times its cache, killed at 8 moments, commits the rows of a clean run', {
  timeout: TIMEOUT_MS,
}, async () => {
  const [keys, historyLength] = [4000, 1700];
  const cacheBytes = 0.6 * 2 ** 20;
  // Text takes at least a byte a character. A few keys miss their first turn, which is a malformed line.
  expect(0.99 * keys * historyLength).toBeGreaterThan(10 * cacheBytes);

  const wrecks = await expectExactlyOnce({
    kills: 8,
    seed: 22,
    keys,
    historyLength,
    memory: '1MB',
    recordsPerKill: 600,
  });
  const atFullSize = wrecks.filter(({ records }) => records >= keys);
  expect(atFullSize.length).toBeGreaterThan(0);
  for (const { evictedBytes } of atFullSize) expect(evictedBytes).toBeGreaterThan(9 * cacheBytes);
});
