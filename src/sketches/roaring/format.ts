/**
 * The portable Roaring format, which other libraries share. All numbers are little-endian.
 *
 *     u32 PLAIN_COOKIE | u32 chunks      or      u16 RUNS_COOKIE | u16 chunks - 1 | a bit for each chunk that is runs
 *     for each chunk: u16 high | u16 size - 1
 *     for each chunk, if `hasOffsets`: u32 offset from the cookie
 *     for each chunk: u16 lows, or a bitset, or u16 runs and for each: u16 first | u16 length - 1
 *
 * For 64 bits: u64 buckets, and for each, ascending: u32 top word of its ids | their other 32 bits, as above.
 */

export const PLAIN_COOKIE = 12_346;
export const RUNS_COOKIE = 12_347;
export const BITSET_BYTES = 8192;
export const BUCKET_CHUNKS = 65_536;

export function hasOffsets(hasRuns: boolean, chunks: number): boolean {
  return !hasRuns || chunks >= 4;
}
