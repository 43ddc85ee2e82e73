import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { until } from '../../harness/scene.js';
import { filesIn, range, reaches, runIn, SPILLED, Tally } from './runs.js';
import { Bucket, gate, refuse } from './storage.js';

const isManifest = (name: string): boolean => name.endsWith('.manifest');

test('with a folder as storage, a job whose own folder is lost resumes, by the command too', async () => {
  const scene = new Tally(SPILLED);
  const storage = join(scene.root, 'elsewhere');
  await scene.runRound({ workers: 1, memory: '1MB', checkpoint: { every: '20ms', storage } });
  expect(existsSync(scene.checkpoints)).toBe(false);
  rmSync(scene.dir, { recursive: true });

  expect((await runIn(scene.round().end(), 'tally.ts', '--checkpoint-storage', storage).ended).code).toBe(0);
  scene.expectCounts();
});

test('with an object as storage, a job resumes with its own folder lost, and leaves files of others alone', async () => {
  const scene = new Tally(SPILLED);
  const storage = new Bucket();
  storage.files.set('notes.txt', Buffer.from('mine'));
  const options = { memory: '1MB', checkpoint: { every: '20ms', storage } } as const;
  await scene.runRound({ ...options, workers: 1 });
  rmSync(scene.dir, { recursive: true });
  await scene
    .round()
    .end()
    .finish({ ...options, workers: 1 });

  scene.expectCounts();
  expect([...storage.files.keys()].filter((name) => !name.endsWith('.segment'))).toEqual([
    'notes.txt',
    expect.stringMatching(/^\d+\.manifest$/),
  ]);
});

test('when a job with checkpoints in its folder is given a storage, it is refused, and does not start afresh', async () => {
  const scene = new Tally();
  await scene.runRound({ workers: 1 });
  const { message } = await scene.end().failure({ checkpoint: { storage: new Bucket() } });
  expect(message).toContain(`The job has checkpoints in ${scene.checkpoints}`);
});

test('when a job is run again without its storage, it is refused, and does not repeat its output', async () => {
  const scene = new Tally();
  await scene.runRound({ workers: 1, checkpoint: { every: '20ms', storage: join(scene.root, 'elsewhere') } });
  expect((await scene.end().failure({ workers: 1 })).message).toContain('storage');
  scene.expectCounts();
});

test.each([
  ['manifests', isManifest],
  ['every write', () => true],
])('while the storage refuses %s, a tolerant job commits nothing, and then catches up', async (_, isRefused) => {
  const scene = new Tally(SPILLED);
  const storage = new Bucket();
  const options = { workers: 1, memory: '1MB', checkpoint: { every: '10ms', storage, tolerate: 100_000 } } as const;
  const app = await scene.round().start(options);
  await scene.committed(app);
  storage.beforeWrite = (name) => isRefused(name) && refuse();
  for (const round of range(3)) {
    const failed = app.status().failedCheckpoints;
    scene.round();
    await reaches(app, (now) => now.recordsIn >= (round + 2) * SPILLED.keys && now.failedCheckpoints > failed + 1);
  }
  scene.expectCounts([1]);
  storage.beforeWrite = () => {};
  await scene.committed(app);
  await app.stop();
  expect(app.status().restarts).toBe(0);
  expect(app.status().warnings.join()).toContain('the bucket is down');

  rmSync(scene.dir, { recursive: true });
  await scene.round().end().finish(options);
  scene.expectCounts();
});

test('when more checkpoints fail in a row than it tolerates, the job fails and names the storage', async () => {
  const scene = new Tally().round();
  const storage = new Bucket();
  storage.beforeWrite = (name) => name !== '0.manifest' && refuse();
  const app = await scene.start({ workers: 1, restart: false, checkpoint: { every: '10ms', storage, tolerate: 2 } });

  await expect(app.done).rejects.toThrow(/the bucket could not write .* the bucket is down/);
  expect(app.status()).toMatchObject({ state: 'failed', failedCheckpoints: 3, checkpoints: 0, restarts: 0 });
  expect(scene.rows()).toEqual([]);
});

test('when every second manifest is refused, a job that tolerates one failure never restarts', async () => {
  const scene = new Tally();
  const storage = new Bucket();
  storage.beforeWrite = (name) => /[13579]\.manifest/.test(name) && refuse();
  const app = await scene.round().start({ workers: 3, checkpoint: { every: '5ms', storage, tolerate: 1 } });
  for (const _ of range(5)) await scene.round().committed(app);
  scene.round().end();
  await app.done;

  expect(app.status().restarts).toBe(0);
  expect(app.status().failedCheckpoints).toBeGreaterThan(4);
  scene.expectCounts();
});

test.each([
  ['a tolerant job waits for it', 100_000],
  ['the job restarts', 0],
])('when a write outlasts the timeout, %s, and the output is right', async (_, tolerate) => {
  const scene = new Tally();
  const storage = new Bucket();
  const checkpoint = { every: '10ms', timeout: '300ms', storage, tolerate } as const;
  const app = await scene.round().start({ workers: 1, checkpoint, restart: { limit: 100, delay: '0ms' } });
  await scene.committed(app);
  const stuck = gate();
  storage.beforeWrite = (name) => name.endsWith('.segment') && stuck.opened;
  scene.round();
  await reaches(app, ({ warnings }) => warnings.join().includes('A checkpoint has taken more than 300 ms'));
  stuck.open();
  scene.round().end();
  await app.done;

  expect(app.status().restarts > 0).toBe(tolerate === 0);
  expect(app.status().failedCheckpoints).toBeGreaterThan(0);
  scene.expectCounts();
});

test.each(['before the restart', 'just after the restart', 'after later checkpoints'])(
  'when a manifest whose write failed lands %s, nothing is lost or repeated',
  async (moment) => {
    const scene = new Tally();
    const storage = new Bucket();
    const options = { workers: 1, checkpoint: { every: '10ms', storage }, restart: { limit: 1 } } as const;
    const app = await scene.round().start(options);
    await scene.committed(app);

    let late: [string, Buffer] | undefined;
    let manifestsSince = 0;
    const landsAt = { 'before the restart': 0, 'just after the restart': 2 }[moment] ?? 6;
    storage.beforeWrite = (name, bytes) => {
      // The one to go astray has output to commit. The job goes down for good once it has landed.
      if (!isManifest(name) || (late === undefined && !bytes.includes('.pending'))) return;
      late ??= [name, bytes];
      const since = manifestsSince++;
      if (since === landsAt) storage.files.set(...late);
      if (since === 0 || since >= landsAt) refuse();
    };
    scene.round();
    await expect(app.done).rejects.toThrow('the bucket is down');
    expect(storage.files.has(late![0])).toBe(true);

    storage.beforeWrite = () => {};
    await scene.round().end().finish(options);
    scene.expectCounts();
    expect(filesIn(join(scene.root, 'out'), '.pending')).toEqual([]);
  },
);

test('when the storage never answers a write, stop fails at its deadline', async () => {
  const scene = new Tally().round();
  const storage = new Bucket();
  const app = await scene.start({ workers: 1, checkpoint: { every: false, storage } });
  storage.beforeWrite = () => gate().opened;
  await expect(app.stop({ deadline: '100ms' })).rejects.toThrow('did not stop within 100 ms');
});

test('while the storage cannot remove files, the job warns and goes on, and afterwards clears them away', async () => {
  const scene = new Tally().round();
  const storage = new Bucket();
  const remove = vi.spyOn(storage, 'remove').mockImplementation(refuse);
  const app = await scene.start({ workers: 1, checkpoint: { every: '10ms', storage } });
  await reaches(app, ({ checkpoints }) => checkpoints > 3);
  remove.mockRestore();
  await app.stop();

  expect(app.status()).toMatchObject({ restarts: 0, failedCheckpoints: 0 });
  expect(app.status().warnings.join()).toContain('Old checkpoint files could not be removed');
  expect([...storage.files.keys()].filter(isManifest)).toHaveLength(1);
});

test('when the storage stops answering during a restart, the timeout still fails the job', async () => {
  const scene = new Tally();
  const storage = new Bucket();
  const checkpoint = { every: false, timeout: '1s', storage } as const;
  scene.feed.push([]);
  const app = await scene.start({ workers: 1, checkpoint, restart: { limit: 1 } });
  storage.beforeRead = () => gate().opened;
  scene.round('always');
  await until(() => app.status().state === 'failed');
  await expect(app.done).rejects.toThrow('the bucket');
});
