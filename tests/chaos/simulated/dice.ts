/** A 31-bit hash of whole numbers, which depends on their order. */
export function mix(...numbers: number[]): number {
  let hash = 0x811c9dc5;
  for (const number of numbers) {
    hash = Math.imul(hash ^ number, 0x85ebca6b);
    hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
    hash ^= hash >>> 13;
  }
  return hash >>> 1;
}

/** Choices that follow from a seed alone. */
export class Dice {
  private rolls = 0;

  constructor(private readonly seed: number) {}

  /** A whole number from 0 up to, but without, `limit`. */
  below(limit: number): number {
    return mix(this.seed, this.rolls++) % limit;
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === 0;
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }
}
