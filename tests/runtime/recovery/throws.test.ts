import { simulate } from 'millrace/testing';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../harness/child.js';
import { expectSameRows, Scene, settled } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import throwing, { BRANCHES, type Event } from './jobs/throwing.js';
import { range, runIn } from './runs.js';

const START = Date.UTC(2026, 0, 1);

/** What the amounts 1, 10 and 100 of one key give: without the 10, and with it. */
function resultsOf(place: string): [number[], number[]] {
  if (/^onRecord a/.test(place))
    return [
      [1, 101],
      [1, 11, 111],
    ];
  if (/^(fold|sum)/.test(place))
    return [
      [2, 101],
      [3, 111],
    ];
  return place === 'join'
    ? [[100], [10, 100]]
    : [
        [1, 100],
        [1, 10, 100],
      ];
}

function eventsOf(place: string, throws: string, key = 0): [Event, Event, Event] {
  return [
    { place, key, at: START, amount: 1 },
    { place, key, at: START + 1, amount: 10, throws },
    { place, key, at: START + 2, amount: 100 },
  ];
}

async function simulated(workers: number, root: string, ...turns: Event[][]) {
  const simulation = simulate(throwing, { now: START, workers, onThrow: 'reject', params: { root } });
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

test('on threads, records that always throw are rejected, and the restarts that this takes do not count towards `limit`', async () => {
  const places = ['map', 'onRecord at once', 'sum'];
  const scene = new Scene<object>(throwing as never, {});
  arm(scene.root, 'once');
  scene.feed.push([...places.flatMap((place) => eventsOf(place, 'always')), ...eventsOf('fold', 'once')]);
  const app = await scene.start({ workers: 2, onThrow: 'reject', restart: { limit: 1, delay: '1h' } });
  await settled(app, 12);
  scene.feed.end();
  await app.done;

  expect(
    scene
      .rejects()
      .map(({ record }) => (record as Event).place)
      .sort(),
  ).toEqual([...places].sort());
  expectSameRows(scene.rows(), [
    ...places.flatMap((place) => resultsOf(place)[0].map((result) => [place, result])),
    ...resultsOf('fold')[1].map((result) => ['fold', result]),
  ]);
});

test('with --on-throw reject, the command ends well, and its summary counts the record', async () => {
  const scene = new Scene<object>(throwing as never, {});
  scene.feed.push(eventsOf('onRecord at once', 'always')).end();
  const { code, stderr } = await runIn(scene, 'throwing.ts', '--on-throw', 'reject').ended;
  expect({ code, stderr }).toEqual({
    code: 0,
    stderr: expect.stringContaining('onRecord at once: 1 rejected (threw)'),
  });
});
