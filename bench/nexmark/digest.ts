import { mix, textHash } from '../events.js';

/** Of a result's values in their order, whether a job or DuckDB gave them. Fractions count to three places. */
export function rowDigest(values: readonly unknown[]): number {
  let digest = 1;
  for (const value of values) digest = withValue(digest, value);
  return digest;
}

/** The same for a row's fields. `Object.values` would cost more than the engine spends on a row of q1. */
export function recordDigest(row: object): number {
  let digest = 1;
  for (const name in row) digest = withValue(digest, row[name as keyof object]);
  return digest;
}

function withValue(digest: number, value: unknown): number {
  return mix((digest + (typeof value === 'string' ? textHash(value) : (Number(value) * 1000) | 0)) | 0);
}
