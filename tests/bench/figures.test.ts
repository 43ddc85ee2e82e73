import { expect, test } from 'vitest';
import { each, geometricMean, times } from '../../bench/compare/findings.js';
import { zipfBid } from '../../bench/events.js';
import { BUCKETS, bucketOf, latencyOf } from '../../bench/latency/histogram.js';

test('percentiles are never low, and at most a bucket high', () => {
  const histogram = new Array<number>(BUCKETS).fill(0);
  for (let n = 1; n <= 10_000; n++) histogram[bucketOf(n / 10)]!++;
  const { samples, p50Ms, p99Ms, p999Ms, maxMs } = latencyOf(histogram);
  expect(samples).toBe(10_000);
  for (const ratio of [p50Ms / 500, p99Ms / 990, p999Ms / 999, maxMs / 1000]) {
    expect(ratio).toBeGreaterThanOrEqual(1);
    expect(ratio).toBeLessThanOrEqual(1 + 1 / 64);
  }
  expect([bucketOf(-1), bucketOf(1e12)]).toEqual([0, BUCKETS - 1]);
});

test('one workload under the target misses it, and is named', () => {
  const ratios = [
    { name: 'fast', value: 8 },
    { name: 'slow', value: 0.5 },
  ];
  expect(geometricMean(ratios.map(({ value }) => value))).toBeCloseTo(2);
  expect(each('', ratios, (ratio) => ratio >= 1.5, times)).toMatchObject({ isMet: false, found: '`slow` 0.5x' });
  expect(each('', ratios, (ratio) => ratio >= 0.5, times)).toMatchObject({ isMet: true, found: '0.5x to 8x' });
});

test("a Zipf key's frequency is the first's divided by its rank", () => {
  const counts = new Map<number, number>();
  for (let i = 0; i < 200_000; i++) {
    const { bidder } = zipfBid(i);
    counts.set(bidder, (counts.get(bidder) ?? 0) + 1);
  }
  const sorted = [...counts.values()].sort((a, b) => b - a);
  for (const rank of [2, 3, 7, 12]) expect((sorted[rank - 1]! * rank) / sorted[0]!).toBeCloseTo(1, 1);
});
