import { hashWords } from '../data/stored/key.js';

/** Numbers that follow from a seed alone. */
export class Random {
  private readonly state: Int32Array;

  constructor(seed: number) {
    this.state = Int32Array.of(seed, seed / 2 ** 32, 0);
  }

  /** A whole number from 0 up to, but without, `limit`. */
  below(limit: number): number {
    this.state[2]!++;
    return (hashWords(this.state, 0, 3) >>> 0) % limit;
  }
}
