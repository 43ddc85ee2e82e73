/** The event loop is sampled this often, so a loop with nothing to do shows a delay of about this. */
export const RESOLUTION_MS = 1;

export interface Size {
  /** An empty folder. */
  readonly dir: string;
  readonly seconds: number;
  /** How many callers are at work at once. */
  readonly callers: number;
}

export interface Delay {
  readonly p99Ns: number;
  readonly maxNs: number;
}

const rounded = (value: number): number => Number(value.toPrecision(3));

export function latencyOf(samplesMs: readonly number[]): { p50: number; p99: number } {
  const sorted = Float64Array.from(samplesMs).sort();
  const percentile = (share: number): number => rounded(sorted[Math.ceil(sorted.length * share) - 1]!);
  return { p50: percentile(0.5), p99: percentile(0.99) };
}

export function delayMsOf({ p99Ns, maxNs }: Delay): { p99: number; max: number } {
  return { p99: rounded(p99Ns / 1e6), max: rounded(maxNs / 1e6) };
}

export function perSecond(count: number, sinceMs: number): number {
  return Math.round((count * 1000) / (performance.now() - sinceMs));
}
