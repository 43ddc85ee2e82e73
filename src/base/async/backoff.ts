/** Waits that grow with each failure in a row. */
export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
  /** Each wait is this many times the last. The default is 2. */
  readonly factor?: number;
  /** Up to this share of a wait is cut off at random, so that callers do not retry in step. The default is 0. */
  readonly jitter?: number;
}

/** The wait before a retry. Retries are numbered from 0. */
export function backoffMs({ firstMs, maxMs, factor = 2, jitter = 0 }: Backoff, retry: number): number {
  // An infinite power would turn a first wait of 0 into NaN.
  return Math.min(firstMs * factor ** Math.min(retry, 52), maxMs) * (1 - jitter * Math.random());
}
