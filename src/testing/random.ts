import { hashWords } from '../data/stored/key.js';

/** A seeded pseudo-random generator. */
export class Random {
  private readonly state: Int32Array;

  constructor(seed: number) {
    this.state = Int32Array.of(seed, seed / 2 ** 32, 0);
  }

  /** Returns a whole number from 0 to `limit - 1`. */
  below(limit: number): number {
    this.state[2]!++;
    return (hashWords(this.state, 0, 3) >>> 0) % limit;
  }
}
