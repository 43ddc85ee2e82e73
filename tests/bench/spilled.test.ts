import { expect, test } from 'vitest';
import { CHANGES, SEVEN, WIDE } from '../../bench/catalog.js';
import { histories } from '../../bench/histories.js';
import { SPILLED, scaled } from '../../bench/spilled.js';

test('each of the seven and of the wide workloads has a spilled form, except jsonl', () => {
  const names = [...SEVEN, ...WIDE, ...CHANGES].map(({ name }) => name).filter((name) => name !== 'jsonl');
  expect(SPILLED.map(({ name }) => name)).toEqual(names);
});

test('a scale multiplies the events, the keys, the lengths of time and the memory together', () => {
  const form = { name: 'tumbling', events: 1000, keyFactor: 2, timeFactor: 3, memoryMb: 8 };
  expect(scaled(form, 10)).toEqual({ name: 'tumbling', events: 10_000, keyFactor: 20, timeFactor: 30, memoryMb: 80 });
  expect(scaled(form, 0.01)).toMatchObject({ events: 10, timeFactor: 1, memoryMb: 4 });
});

test("histories keep each key's records in order, and leave out those that are filtered", () => {
  const recordAt = (i: number): number | undefined => (i === 3 ? undefined : i);
  expect([...histories(7, recordAt, (i) => i % 3)]).toEqual([
    [0, 6],
    [1, 4],
    [2, 5],
  ]);
});
