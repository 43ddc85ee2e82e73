import { afterEach, expect, test, vi } from 'vitest';
import { type Backoff, backoffMs } from '../../src/base/async/backoff.js';

const waitsOf = (backoff: Backoff): number[] => [0, 1, 2, 3, 5000].map((retry) => backoffMs(backoff, retry));

afterEach(() => void vi.restoreAllMocks());

test('waits double, or grow by the factor, up to the longest', () => {
  expect(waitsOf({ firstMs: 100, maxMs: 500 })).toEqual([100, 200, 400, 500, 500]);
  expect(waitsOf({ firstMs: 4, maxMs: 1000, factor: 1.5 })).toEqual([4, 6, 9, 13.5, 1000]);
});

test('a first wait of 0 stays 0 after any number of retries', () => {
  expect(waitsOf({ firstMs: 0, maxMs: 500 })).toEqual([0, 0, 0, 0, 0]);
});

test('jitter cuts off up to its share of each wait, the longest too', () => {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  expect(waitsOf({ firstMs: 100, maxMs: 400, jitter: 0.5 })).toEqual([75, 150, 300, 300, 300]);
  expect(waitsOf({ firstMs: 100, maxMs: 400, jitter: 1 })).toEqual([50, 100, 200, 200, 200]);
});
