/** A job never goes back in its history of checkpoints, or waits on one for ever, unless it is asked to. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Scene } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import committing from './jobs/committing.js';
import { reaches, Tally, withTimeoutsHeld } from './runs.js';
import { Bucket, gate } from './storage.js';

test('when its checkpoints vanish while it runs, a restart fails and repeats nothing', async () => {
  const [scene, storage] = [new Tally(), new Bucket()];
  const app = await scene.round().start({ workers: 1, checkpoint: { every: '20ms', storage } });
  await scene.committed(app);
  storage.list = async () => [];
  arm(scene.root, 'throw');
  scene.feed.push([{ key: 0, trap: 'throw' }]).end();
  await expect(app.done).rejects.toThrow(/manifest in the bucket is damaged: it is missing/);
  scene.expectCounts();
});

test('when a job has gone back to a checkpoint, the savepoint that it once started from is still spent', async () => {
  const scene = new Tally();
  const from = join(scene.root, 'saved');
  const options = { workers: 1, checkpoint: { every: '20ms', retain: 1000 } } as const;
  const first = await scene.round().start({ workers: 1 });
  await Promise.all([first.savepoint(from), first.stop()]);
  const second = await scene.round().start({ ...options, from });
  await scene.committed(second);
  await second.stop();
  const fromCheckpoint = second.status().lastCheckpoint!.number - 1;
  await (await scene.start({ ...options, fromCheckpoint })).stop();

  const { warnings } = await scene.end().finish({ ...options, from });
  expect(warnings).toEqual([expect.stringContaining('already been started from')]);
});

test("when a savepoint's copy outlasts the stop's deadline, both still succeed", async () => {
  const [scene, storage] = [new Tally(), new Bucket()];
  const app = await scene.round().start({ workers: 1, checkpoint: { every: '20ms', storage } });
  await scene.committed(app);
  const [copying, overdue] = [gate(), gate()];
  storage.beforeRead = () => Promise.all([copying.open(), overdue.opened]);
  await withTimeoutsHeld(async () => {
    const ended = Promise.all([app.savepoint(join(scene.root, 'saved')), app.stop({ deadline: '3s' })]);
    await Promise.race([copying.opened, ended]);
    await vi.advanceTimersByTimeAsync(3500);
    overdue.open();
    await ended;
  });
  expect(app.status().state).toBe('stopped');
});

test("when a sink's commit hangs again in the restart, the job fails at the limit", async () => {
  const scene = new Scene<object>(committing, {});
  scene.feed.push([{ id: 1 }]);
  arm(scene.root, 'hang');
  const app = await scene.start({
    workers: 1,
    checkpoint: { every: '20ms', timeout: '2s' },
    restart: { limit: 1, delay: '1s' },
  });
  await reaches(app, ({ restarts }) => restarts === 1);
  arm(scene.root, 'hang');
  await expect(app.done).rejects.toThrow('Starting the sinks has taken more than 5000 ms');
});

test('when the storage is too slow to note the last commit, the job ends well and leaves no spool', async () => {
  const [scene, storage] = [new Tally(), new Bucket()];
  storage.beforeWrite = (name) => storage.files.has(name) && new Promise(() => {});
  await scene
    .round()
    .end()
    .finish({ workers: 1, checkpoint: { every: false, storage } });
  expect(readdirSync(scene.dir)).not.toContain('millrace-spool');
  scene.expectCounts();
});
