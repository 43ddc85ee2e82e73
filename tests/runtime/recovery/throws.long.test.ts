import { expect, test } from 'vitest';
import { expectSameRows, Scene, settled } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import slowOpening from './jobs/slow-opening.js';
import throwing, { type Event } from './jobs/throwing.js';
import { runIn } from './runs.js';
import { eventsOf, resultsOf } from './throws.js';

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

test('a first record that throws restarts the job, though another worker was slow to open', async () => {
  const scene = new Scene<object>(slowOpening as never, {});
  arm(scene.root, 'once');
  const app = await scene.start({ workers: 2, restart: { limit: 1, delay: '1ms' } });
  await app.done;
  expect(app.status()).toMatchObject({ state: 'finished', restarts: 1 });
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
