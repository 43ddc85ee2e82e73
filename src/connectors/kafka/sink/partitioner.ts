const SEED = 0x9747b28c;
const MIX = 0x5bd1e995;

/**
 * From 0 up to 2^31. Modulo the number of partitions, it is the partition that Java's producer picks: MurmurHash2 with
 * Kafka's seed. The client has it too, in BigInt arithmetic whose cost grows with the square of the key's length.
 */
export function hashOf(view: DataView, start: number, length: number): number {
  const whole = length & ~3;
  let hash = SEED ^ length;
  for (let i = 0; i < whole; i += 4) {
    const word = Math.imul(view.getInt32(start + i, true), MIX);
    hash = Math.imul(hash, MIX) ^ Math.imul(word ^ (word >>> 24), MIX);
  }
  for (let i = whole; i < length; i++) hash ^= view.getUint8(start + i) << (8 * (i - whole));
  if (whole < length) hash = Math.imul(hash, MIX);
  hash = Math.imul(hash ^ (hash >>> 13), MIX);
  return (hash ^ (hash >>> 15)) & 0x7fffffff;
}
