/**
 * Otmar Ertl's improved estimator for HyperLogLog. It corrects the harmonic mean for the registers that are still empty
 * and those that are full, so it needs no table of biases and no switch to linear counting.
 *
 * It uses only operations that IEEE 754 rounds exactly, so every machine gives the same estimate.
 */

/** `histogram[rank]` counts the registers with that rank, and its last rank is the highest possible. */
export function estimate(histogram: Int32Array, registers: number): number {
  const maxRank = histogram.length - 1;
  let sum = registers * tau(1 - histogram[maxRank]! / registers);
  for (let rank = maxRank - 1; rank > 0; rank--) sum = (sum + histogram[rank]!) / 2;
  sum += registers * sigma(histogram[0]! / registers);
  return Math.min((registers * registers) / (2 * Math.LN2 * sum), Number.MAX_SAFE_INTEGER);
}

/** x + the sum over k ≥ 1 of x^(2^k) · 2^(k-1). */
function sigma(x: number): number {
  if (x === 1) return Infinity;
  let sum = x;
  for (let power = x * x, weight = 1; ; power *= power, weight *= 2) {
    const next = sum + power * weight;
    if (next === sum) return sum;
    sum = next;
  }
}

/** A third of: 1 - x - the sum over k ≥ 1 of (1 - x^(2^-k))² · 2^-k. */
function tau(x: number): number {
  if (x === 0 || x === 1) return 0;
  let sum = 1 - x;
  for (let root = Math.sqrt(x), weight = 0.5; ; root = Math.sqrt(root), weight /= 2) {
    const next = sum - (1 - root) * (1 - root) * weight;
    if (next === sum) return sum / 3;
    sum = next;
  }
}
