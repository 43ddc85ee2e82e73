import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Scene, settled } from '../../harness/scene.js';
import reconciling, { type Params } from './jobs/reconciling.js';

test('a source can open a finished split again, under another name', async () => {
  const scene = new Scene<Params>(reconciling, { name: 'old' }, { lines: 'a\n' });
  await scene.finish({ workers: 2 });
  appendFileSync(join(scene.root, 'lines'), 'b\n');
  await scene.finish({ workers: 1 }, { name: 'new' });
  expect(scene.rows()).toEqual(['a', 'b']);
});

test('the start that a source has chosen is on disk by the time that the job runs', async () => {
  const scene = new Scene<Params>(reconciling, { name: 'only', isLive: true }, { lines: 'before\n' });
  const app = await scene.start({ workers: 1, checkpoint: false });
  const crashed = join(scene.root, 'crashed');
  cpSync(join(scene.dir, 'checkpoints'), join(crashed, 'checkpoints'), { recursive: true });
  await app.stop();
  appendFileSync(join(scene.root, 'lines'), 'meanwhile\n');
  await settled(await scene.start({ workers: 1, dir: crashed }), 1);
  expect(scene.rows()).toEqual(['meanwhile']);
});
