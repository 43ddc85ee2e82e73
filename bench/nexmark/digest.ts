import { mix, textHash } from '../events.js';

/** Of a result's values in their order, whether a job or DuckDB gave them. Fractions count to three places. */
export function rowDigest(values: readonly unknown[]): number {
  let digest = 1;
  for (const value of values) {
    digest = mix((digest + (typeof value === 'string' ? textHash(value) : (Number(value) * 1000) | 0)) | 0);
  }
  return digest;
}
