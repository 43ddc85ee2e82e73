import { expect, test } from 'vitest';
import { seriesOf } from '../../src/dashboard/page/sections/chart-series.js';
import { listOf } from '../../src/dashboard/page/sections/graph-list.js';

test('a line is broken where a value is missing, and across a time without points', () => {
  const point = (at: number, lagMs?: number) => ({ at, recordsInPerSecond: 5, recordsOutPerSecond: 0, lagMs });
  expect(
    seriesOf([point(0, 1), point(1000), point(2000, 3), point(60_000, 4)], ['recordsInPerSecond', 'lagMs']),
  ).toEqual([
    [0, 1000, 2000, 59_999, 60_000],
    [5, 5, 5, null, 5],
    [1, null, 3, null, 4],
  ]);
});

test('in a list, a branch stays together, a step follows all its inputs, and edges that overlap have their own lanes', () => {
  const inputs = { a: [], b: [], a1: ['a'], a2: ['a'], joined: ['a2', 'b'], a1Out: ['a1'], out: ['joined'] };
  const steps = Object.entries<string[]>(inputs).map(([id, inputs]) => ({ id, inputs }));
  const { rows, edges } = listOf(steps);
  const ids = rows.map((place) => steps[place]!.id);
  expect(ids).toEqual(['a', 'a1', 'a1Out', 'a2', 'b', 'joined', 'out']);
  expect(edges.map(({ from, to, lane }) => `${ids[from]} ${ids[to]} ${lane}`).sort()).toEqual([
    'a a1 1',
    'a a2 1',
    'a1 a1Out 0',
    'a2 joined 1',
    'b joined 0',
    'joined out 0',
  ]);
});
