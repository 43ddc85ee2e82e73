import { expect, test } from 'vitest';
import { compareValues } from '../../src/data/order.js';
import { storedCopyOf } from '../../src/data/stored/value.js';

const shared = { n: 1 };
const VALUES = [
  new Map<unknown, unknown>([
    [1, shared],
    [2, shared],
    [3, -0],
  ]),
  new Map<unknown, unknown>([
    [1, shared],
    [2, shared],
    [3, 0],
  ]),
  new Map([['€abcdefghijklmnopqrstuvwxyz'.slice(1), -0]]),
  new Set([1, -0.5, 2n ** 70n]),
  new Set(),
  new Map(),
  new Date(5),
  Uint8Array.of(5),
  [1, 2],
  { n: 1 },
];

test('a value ties with a copy of it that shares nothing, and with no other value', () => {
  const copyOf = (value: unknown): unknown =>
    value instanceof Map
      ? new Map([...value].map(([key, own]) => [storedCopyOf(key), storedCopyOf(own)]))
      : storedCopyOf(value);
  for (const [i, a] of VALUES.entries()) {
    expect(VALUES.map((b) => compareValues(a, copyOf(b)) === 0)).toEqual(VALUES.map((_, j) => i === j));
    for (const b of VALUES) expect(Math.sign(compareValues(a, b)) + Math.sign(compareValues(b, a))).toBe(0);
  }
});
