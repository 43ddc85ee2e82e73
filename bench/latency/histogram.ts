/** Counts of microseconds, in 64 buckets for each power of two: a figure is at most 1.6% high. Flink fills the same. */

export const BUCKETS = 1664;

export interface Latency {
  readonly samples: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly p999Ms: number;
  readonly maxMs: number;
}

export function bucketOf(latencyMs: number): number {
  const micros = Math.max(0, Math.min(2 ** 31 - 1, latencyMs * 1000)) | 0;
  const shift = Math.max(0, 25 - Math.clz32(micros));
  return shift * 64 + (micros >>> shift);
}

function upperEdgeMs(bucket: number): number {
  const shift = Math.max(0, (bucket >> 6) - 1);
  return ((bucket - shift * 64 + 1) * 2 ** shift) / 1000;
}

export function merged(histograms: readonly (readonly number[])[]): number[] {
  return Array.from({ length: BUCKETS }, (_, bucket) => histograms.reduce((sum, counts) => sum + counts[bucket]!, 0));
}

export function latencyOf(histogram: readonly number[]): Latency {
  let samples = 0;
  const cumulative = histogram.map((count) => {
    samples += count;
    return samples;
  });
  const percentile = (share: number): number => upperEdgeMs(cumulative.findIndex((seen) => seen >= samples * share));
  return { samples, p50Ms: percentile(0.5), p99Ms: percentile(0.99), p999Ms: percentile(0.999), maxMs: percentile(1) };
}
