/** Awkward keys and values for `jobs/store.ts`, and what it must make of them. */
import type { Reject } from 'millrace';
import { expect } from 'vitest';
import { expectSameRows } from '../../harness/scene.js';
import type { Command } from './jobs/store.js';

const LONG = 'x'.repeat(70);
const HUGE = 'y'.repeat(2999);

const single = (a: unknown) => ({ a, b: '' });
const MIXED_KEYS = [
  ...[7, '7', 7n, true, 'true', 0, '', '__proto__'].map(single),
  { a: 'a', b: 'bc' },
  { a: 'ab', b: 'c' },
];
const AWKWARD_KEYS = [
  ...[`${LONG}\0b`, `${LONG}\ud800`, `${LONG}\ud801`, `${HUGE}1`, `${HUGE}2`].map(single),
  { a: LONG, b: 'b' },
];
const KEYS = [...MIXED_KEYS, ...AWKWARD_KEYS];
const BAD_KEYS = [null, undefined, Number.NaN];
const VALUES = [new Set([1, 'two']), new Float64Array([0.5, -0]), 2n ** 70n, -0, [-0], Number.NaN, null, new Date(5)];

export const WRITES = [
  ...KEYS.map((key, n) => ({ ...key, put: n })),
  ...VALUES.map((put, n) => ({ a: n, b: 'value', put })),
  ...BAD_KEYS.map((a) => ({ a, b: '', put: 0 })),
] as Command[];

export const READS = [...KEYS, single(-0), ...VALUES.map((_, n) => ({ a: n, b: 'value' }))] as Command[];

/** Checks the results of a job that was given `WRITES` and then `READS`. */
export function expectKeysAndValuesKept(rowsOf: (name: 'out' | 'combined' | 'folded' | 'rejects') => unknown[]): void {
  const answers = rowsOf('out') as { a: number; b: unknown; value: unknown }[];
  const stored = KEYS.map((key, value) => ({ ...key, value }));
  expectSameRows(
    answers.filter(({ b }) => b !== 'value').map((answer) => (answer.a === 0 ? { ...answer, a: 0 } : answer)),
    [...stored, stored.find(({ a }) => a === 0)],
  );
  const values = answers.filter(({ b }) => b === 'value').sort((x, y) => x.a - y.a);
  expect(values.map(({ value }) => value)).toStrictEqual(VALUES);

  const counts = [
    ...KEYS.map((key) => ({ ...key, count: key.a === 0 ? 3 : 2 })),
    ...VALUES.map((_, n) => ({ a: n, b: 'value', count: 2 })),
  ];
  expectSameRows(rowsOf('combined'), counts);
  expectSameRows(rowsOf('folded'), counts);
  expectSameRows(
    (rowsOf('rejects') as Reject[]).map(({ step, reason, record }) => [step, reason, (record as { a: unknown }).a]),
    ['store', 'combined-count', 'folded-count'].flatMap((step) => BAD_KEYS.map((a) => [step, 'key', a])),
  );
}
