import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Child, folderWith, rows } from '../../harness/child.js';
import { expectSameRows, Scene, settled, until } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import stalled, { type Params as Stalled } from '../jobs-on-threads/jobs/stalled.js';
import alarms from './jobs/alarms.js';
import { jobFile, range, reaches, runIn, SPILLED, Tally } from './runs.js';

test.each([1, 3])(
  'on %i workers, a throw, a process.exit and an uncaught error each restart the job, and the output is right',
  async (workers) => {
    const scene = new Tally(SPILLED);
    const app = await scene.round().start({ workers, memory: '1MB', restart: { delay: '0ms' } });
    for (const [before, trap] of ['throw', 'exit', 'uncaught'].entries()) {
      arm(scene.root, trap);
      scene.round(trap);
      await reaches(app, ({ restarts }) => restarts > before);
      await scene.committed(app);
    }
    scene.end();
    await app.done;

    expect(app.status()).toMatchObject({ state: 'finished', restarts: 3 });
    expect(app.status().warnings).toEqual([
      expect.stringContaining('tally: Error: the trap sprang'),
      expect.stringMatching(/A thread of the job died.*code: 3/),
      expect.stringContaining('A thread of the job died. Error: the trap sprang'),
    ]);
    scene.expectCounts();
  },
);

test('when a record always throws, restarts wait longer up to maxDelay, and at the limit the job fails', async () => {
  const scene = new Tally().round('always');
  const app = await scene.start({ workers: 1, restart: { limit: 2, delay: '400ms', maxDelay: '700ms' } });
  await expect(app.done).rejects.toMatchObject({ place: { step: 'tally' }, cause: { message: 'the trap sprang' } });

  const times = rows<number>(readFileSync(join(scene.root, 'sprung'), 'utf8'));
  expect(times).toHaveLength(3);
  expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(400);
  expect(times[2]! - times[1]!).toBeGreaterThanOrEqual(700);
  expect(app.status()).toMatchObject({ state: 'failed', restarts: 2 });
  expect(scene.rows()).toEqual([]);
});

test('with a maxDelay below the delay, the restart waits only for the shorter', async () => {
  const scene = new Tally().round('throw').end();
  arm(scene.root, 'throw');
  expect((await scene.finish({ workers: 1, restart: { delay: '1h', maxDelay: '1ms' } })).restarts).toBe(1);
});

test('when a job has run well for 10 s since a restart, that restart no longer counts towards the limit', async () => {
  const scene = new Tally().round('throw');
  arm(scene.root, 'throw');
  const app = await scene.start({ workers: 1, restart: { limit: 1 } });
  await scene.committed(app);
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 10_000);
  onTestFinished(() => clock.mockRestore());
  await settled(app, 0);

  arm(scene.root, 'throw');
  scene.round('throw').end();
  await app.done;
  expect(app.status().restarts).toBe(2);
  scene.expectCounts();
});

test('when a job is stopped while it waits to restart, it does not wait on, and a later run resumes', async () => {
  const scene = new Tally().round('throw');
  arm(scene.root, 'throw');
  const app = await scene.start({ workers: 1, restart: { delay: '1h', maxDelay: '1h' } });
  await reaches(app, ({ restarts }) => restarts === 1);
  await app.stop();
  await scene.end().finish({ workers: 1 });
  scene.expectCounts();
});

test('with --restarts 1, the command restarts once, and then fails with the record', async () => {
  const { code, stderr } = await runIn(new Tally().round('always'), 'tally.ts', '--restarts', '1', '--json').ended;
  expect(code).toBe(1);
  expect(rows(stderr).at(-1)).toMatchObject({ state: 'failed', restarts: 1 });
  expect(stderr).toContain("trap: 'always'");
});

test('when the input is bad, the job fails without a restart', async () => {
  const scene = new Tally();
  scene.feed.push([{ key: null }]);
  const app = await scene.start({ workers: 1 });
  await expect(app.done).rejects.toThrow('send flow.rejects to a sink');
  expect(app.status().restarts).toBe(0);
});

test('when a sink is stuck, stop fails at its deadline, and does not restart the job', async () => {
  const scene = new Scene<Stalled>(stalled, { source: 'generator' });
  const app = await scene.start({ workers: 2, memory: '4MB', checkpoint: false });
  await reaches(app, ({ recordsOut }) => recordsOut > 0);
  await expect(app.stop({ deadline: '100ms' })).rejects.toThrow('did not stop within 100 ms');
  expect(app.status()).toMatchObject({ state: 'failed', restarts: 0, checkpoints: 0 });
});

test('when a callback never returns, stop fails at its deadline, and the folder is free to resume', async () => {
  const scene = new Tally();
  arm(scene.root, 'loop');
  const app = await scene.round().round('loop').start({ workers: 2 });
  await until(() => existsSync(join(scene.root, 'sprung')));
  void app.stop({ deadline: '1h' }).catch(() => {});
  await expect(app.stop({ deadline: '100ms' })).rejects.toThrow('did not stop within 100 ms');

  await scene.end().finish({ workers: 2 });
  scene.expectCounts();
});

test.each([1, 3])(
  'on %i workers, a stop with drain fires timers for good, and one without does not',
  async (workers) => {
    const scene = new Scene<object>(alarms, {});
    const at = Date.UTC(2026, 0, 1);
    scene.feed.push(range(100).map((key) => ({ key, at, set: { event: at + 1000 } })));
    const first = await scene.start({ workers });
    await reaches(first, ({ recordsIn }) => recordsIn === 100);
    expect(() => first.stop({ deadline: 'soon' as never })).toThrow('`deadline`');
    await first.stop();
    expect(scene.rows()).toEqual([]);

    const second = await scene.start({ workers });
    await second.stop({ drain: true });
    expect(second.status().state).toBe('stopped');
    const fired = range(100).map((key) => ['event', key]);
    expectSameRows(scene.rows(), fired);

    scene.feed.end();
    expect((await scene.finish({ workers })).warnings).toEqual([expect.stringContaining('had already finished')]);
    expectSameRows(scene.rows(), fired);
  },
);

test.each([
  ['process.exit', 7, ''],
  ['an uncaught error', 1, 'the host broke'],
  ['a stop that is cut off', 0, 'did not stop'],
  ['a stop', 0, ''],
])('after %s while the job writes LMDB, the host process ends with code %i', async (ending, code, text) => {
  const ended = await new Child(folderWith(), [process.execPath, jobFile('host.js'), ending]).ended;
  expect(ended).toEqual({ code, stdout: '2 stores\n', stderr: text && expect.stringContaining(text) });
});
