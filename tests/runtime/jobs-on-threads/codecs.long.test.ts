import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled } from '../../harness/scene.js';
import wallets from './jobs/wallets.js';

const OWNERS = Array.from({ length: 1500 }, (_, owner) => owner);
const round = (extra: number) => OWNERS.map((owner) => ({ owner, cents: owner + extra }));

test.each([
  [2, 3],
  [3, 1],
])('instances outlive shuffles, eviction, and a restart from %i workers to %i', async (before, after) => {
  const scene = new Scene<object>(wallets, {});
  scene.feed.push(round(1)).push(round(2));
  const app = await scene.start({ workers: before, memory: '1MB' });
  await settled(app, 2 * OWNERS.length);
  expect(evictedBytes(scene.dir)).toHaveLength(before);
  await app.stop();
  scene.feed.push(round(3)).end();
  await scene.finish({ workers: after, memory: '1MB' });

  expectSameRows(
    scene.rows(),
    OWNERS.flatMap((owner) => [owner + 1, 2 * owner + 3, 3 * owner + 6].map((sum) => [owner, sum, sum, owner + 1])),
  );
});
