import type { SimulationOptions } from 'millrace/testing';

/** Each example gives the same answers under all of these. The least memory evicts nearly every row. */
export const CONDITIONS: Omit<SimulationOptions, 'now'>[] = [
  { workers: 1 },
  { workers: 3, seed: 2 },
  { chaos: true, seed: 3 },
  { chaos: true, seed: 4, alignment: 'unaligned' },
  { chaos: true, seed: 5, memory: '0.01MB' },
];
