import { expect, test } from 'vitest';
import { expectSameRows } from '../../harness/scene.js';
import { range } from '../../runtime/recovery/runs.js';
import { Changing } from './changing.js';
import sketching, { bytesOf, sketchesOf, type Visits } from './jobs/sketching.js';

const PAGES = range(12);
const usersOf = (page: number, round: number): number[] => range(page * 20 + 1).map((i) => i * 977 + round * 70_001);
const visitsIn = (round: number, pages: number[]): Visits[] =>
  pages.map((page) => ({ page, users: usersOf(page, round) }));

test('sketches stay whole in state, between threads, and on their way to the host, through a restart', async () => {
  const scene = new Changing<object>(sketching, {});
  const revisited = PAGES.slice(0, 8);
  await scene.run({ workers: 2 }, {}, { writes: visitsIn(0, PAGES) });
  const { tables } = await scene.run({ workers: 3 }, {}, { writes: visitsIn(1, revisited) });

  const expected = (page: number, rounds: number) => ({
    page,
    bytes: bytesOf(sketchesOf(range(rounds).flatMap((round) => usersOf(page, round)))),
  });
  const rows = scene.rows();
  expectSameRows(
    rows.map(({ page, bytes }) => ({ page, bytes })),
    [...PAGES.map((page) => expected(page, 1)), ...revisited.map((page) => expected(page, 2))],
  );
  expect(rows.at(-1)!.users).toBe(new Set([...usersOf(11, 0), ...usersOf(7, 1)]).size);
  expectSameRows(
    tables.latest!.map(({ page, sketches }) => ({ page, bytes: bytesOf(sketches as ReturnType<typeof sketchesOf>) })),
    PAGES.map((page) => expected(page, revisited.includes(page) ? 2 : 1)),
  );
});
