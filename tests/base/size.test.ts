import fc from 'fast-check';
import { test } from 'vitest';
import { type RunOptions, settingsOf } from '../../src/runtime/settings/options.js';
import { unlessRefused } from '../harness/damage.js';

test('a size is refused, or is a positive number of bytes below 2^53', () => {
  const digits = fc.constantFrom('0', '1', '512', '0.5', '1e3', '-1', '', '9'.repeat(20), '9'.repeat(400));
  const sizes = fc.tuple(digits, fc.constantFrom('KB', 'MB', 'GB', 'gb', 'B', '')).map((parts) => parts.join(''));
  const property = fc.property(fc.oneof(sizes, fc.string()), (memory) => {
    const settings = unlessRefused(() => settingsOf({ memory, workers: 1 } as RunOptions));
    return settings === undefined || (settings.worker.cacheBytes > 0 && settings.worker.cacheBytes < 2 ** 53);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
