import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled, until } from '../../harness/scene.js';
import alarms from './jobs/alarms.js';
import { range, reaches } from './runs.js';

const START = Date.UTC(2026, 0, 1);

test.each([
  [100, [1, 3, 1]],
  [30_000, [3, 1, 3]],
])(
  'pitfall 11: when the even of %i keys cancel their timers, restarts on %j workers fire each odd one once',
  async (size, [first, second, last]) => {
    const keys = range(size);
    const odd = keys.filter((key) => key % 2 === 1);
    const scene = new Scene<object>(alarms, {});
    scene.feed.push(keys.map((key) => ({ key, at: START, set: { event: START + 1000 + key } })));
    const app = await scene.start({ workers: first, memory: '1MB' });
    await settled(app, size);
    scene.feed.push(odd.map((key) => ({ key: key - 1, at: START, cancel: true })));
    await settled(app, size * 1.5);
    await app.stop();
    expect(evictedBytes(scene.dir).length > 0).toBe(size > 100);

    scene.feed.push([{ key: -1, at: START + 1000 + size / 2 }]);
    const halfWay = await scene.start({ workers: second, memory: '1MB' });
    await reaches(halfWay, () => scene.rows().length >= size / 4);
    await halfWay.stop();
    expect(scene.rows().length).toBe(size / 4);

    scene.feed.end();
    await scene.finish({ workers: last, memory: '1MB' });
    expectSameRows(
      scene.rows(),
      odd.map((key) => ['event', key]),
    );
  },
);

test.each([
  [1, 3],
  [3, 1],
])('pitfall 11: clock timers that fell due between runs on %i and %i workers fire with no input', async (...counts) => {
  const scene = new Scene<object>(alarms, {});
  scene.feed.push([]);
  const app = await scene.start({ workers: counts[0] });
  const dueAt = Date.now() + 500;
  const orders = range(100).map((key) => ({ key, at: START, set: { wall: dueAt }, cancel: key % 2 === 0 }));
  scene.feed.push(orders);
  await reaches(app, ({ recordsIn }) => recordsIn === orders.length);
  await app.stop();
  await until(() => Date.now() > dueAt);

  const resumed = await scene.start({ workers: counts[1] });
  await reaches(resumed, () => scene.rows().length >= 50);
  await resumed.stop();
  expect(resumed.status().recordsIn).toBe(0);
  expectSameRows(
    scene.rows(),
    range(50).map((half) => ['wall', 2 * half + 1]),
  );
});
