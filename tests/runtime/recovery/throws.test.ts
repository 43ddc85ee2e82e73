import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../harness/child.js';
import { expectSameRows } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import throwing, { BRANCHES, type Event } from './jobs/throwing.js';
import { range } from './runs.js';
import { eventsOf, resultsOf, START } from './throws.js';

async function simulated(workers: number, root: string, ...turns: Event[][]) {
  const params = { root, only: turns[0]![0]!.place };
  const simulation = simulate(throwing, { now: START, workers, onThrow: 'reject', params });
  for (const events of turns) {
    simulation.ports.events.push(...events);
    await simulation.advanceTo(START);
  }
  await simulation.finish();
  return { rows: simulation.ports.out.take(), rejects: simulation.ports.rejects.take() };
}

describe.each(Object.keys(BRANCHES))("with onThrow: 'reject', in %s", (place) => {
  const [without, whole] = resultsOf(place).map((results) => results.map((result) => [place, result]));

  test.each([1, 3])('a record that always throws is rejected and leaves no trace, on %i workers', async (workers) => {
    const [first, bad, last] = eventsOf(place, 'always');
    const { rows, rejects } = await simulated(workers, '.', [first], [bad, last]);
    expectSameRows(rows, without!);
    expect(rejects).toMatchObject([{ reason: 'threw', message: 'Error: a bad record', record: bad }]);
  });

  test('a record that throws only once is handled once, and not rejected', async () => {
    const root = folderWith();
    arm(root, 'once');
    const [first, ...rest] = eventsOf(place, 'once');
    const { rows, rejects } = await simulated(2, root, [first], rest);
    expectSameRows(rows, whole!);
    expect(rejects).toEqual([]);
  });
});

test("with onThrow: 'reject', 80 records that throw in a fold between two checkpoints are all rejected", async () => {
  const { rows, rejects } = await simulated(
    1,
    '.',
    range(80).flatMap((key) => eventsOf('fold', 'always', key)),
  );
  expect(rejects).toHaveLength(80);
  expectSameRows(
    rows,
    range(80).flatMap(() => [
      ['fold', 2],
      ['fold', 101],
    ]),
  );
});
