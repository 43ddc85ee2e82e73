/** The examples' own steps, and how far off each may be. */
import type { Stream } from 'millrace';
import { bitmap } from '../../examples/monthly-visitors/bitmap.js';
import { bloom } from '../../examples/monthly-visitors/bloom.js';
import { clearedMap } from '../../examples/monthly-visitors/cleared-map.js';
import { exact } from '../../examples/monthly-visitors/exact.js';
import { hyperLogLog } from '../../examples/monthly-visitors/hyperloglog.js';
import { lastMonth } from '../../examples/monthly-visitors/last-month.js';
import type { Visit, Visitors } from '../../examples/monthly-visitors/visits.js';

export interface Method {
  steps(visits: Stream<Visit>, mostVisitors: number): Stream<Visitors>;
  /** The least and the most relative error of a row. */
  readonly errors: readonly [number, number];
  /** Its state outlives the month, by up to 40 days. */
  readonly hasTtl?: true;
}

export const METHODS: ReadonlyMap<string, Method> = new Map<string, Method>([
  ['exact', { steps: exact, errors: [0, 0] }],
  ['last-month', { steps: lastMonth, errors: [0, 0], hasTtl: true }],
  ['cleared-map', { steps: clearedMap, errors: [0, 0] }],
  ['bitmap', { steps: bitmap, errors: [0, 0] }],
  ['hyperloglog', { steps: hyperLogLog, errors: [-0.03, 0.03] }],
  ['bloom', { steps: bloom, errors: [-0.01, 0] }],
]);
