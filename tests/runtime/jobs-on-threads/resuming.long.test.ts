import { expect, test } from 'vitest';
import { run } from '../../harness/child.js';
import { expectSameRows, jobFile, Scene, settled } from '../../harness/scene.js';
import changing, { type Params as Change } from './jobs/changing.js';
import perMinute, { type Params } from './jobs/per-minute.js';
import secondSource, { type Params as Second } from './jobs/second-source.js';
import { at, jsonLines, minute } from './minutes.js';

test.each([
  [1, 3],
  [3, 2],
])('a stop on %i workers closes no window, and a run on %i carries on from it', async (before, after) => {
  const scene = new Scene<Params>(perMinute, { source: 'feed' });
  scene.feed
    .push(at(1, 61, 130), 'a')
    .push(at(2, 62), 'b')
    .push(at(3), 'c')
    .end('c');
  const app = await scene.start({ workers: before });
  await settled(app, 6);
  await app.stop();
  expect(app.status().state).toBe('stopped');
  expect(scene.rows()).toEqual([minute(0, 3)]);

  // The first is late by its own split, though the other split holds its window open.
  scene.feed.push(at(63), 'a').push(at(64), 'b').end('a').end('b');
  expect(await scene.finish({ workers: after })).toMatchObject({ recordsIn: 2, resumedFrom: expect.any(Number) });
  expectSameRows(scene.rows(), [minute(0, 3), minute(60, 3), minute(120, 1)]);
  expect(scene.rejects()).toMatchObject([{ reason: 'late', record: at(63)[0] }]);
});

test.each(['jsonl', 'feed'] as const)(
  'a finished job over %s, run again, repeats nothing and says why',
  async (source) => {
    const scene = new Scene<Params>(perMinute, { source }, { 'in.jsonl': jsonLines(at(1, 61, 2)) });
    scene.feed.push(at(1, 61, 2)).end();
    await scene.finish({ workers: 2 });
    for (const workers of [3, 1]) {
      expect(await scene.finish({ workers })).toMatchObject({
        state: 'finished',
        recordsIn: 0,
        recordsOut: 0,
        warnings: [expect.stringContaining('already finished')],
      });
    }
    expectSameRows(scene.rows(), [minute(0, 1), minute(60, 1)]);
    expect(scene.rejects()).toHaveLength(1);
  },
);

test('a change that would lose or misread state is refused, and leaves the checkpoint usable', async () => {
  const scene = new Scene<Change>(changing, {});
  scene.feed.push(at(1, 2));
  const app = await scene.start({ workers: 1 });
  await settled(app, 2);
  await app.stop();
  scene.feed.push(at(3)).end();

  const refusals: [Change['change'], string, RegExp][] = [
    ['window size', 'per-minute', /was .*tumbling\(1m\).* is now .*tumbling\(2m\)/],
    ['aggregate', 'per-minute', /was .*count.* is now .*max/],
    ['key', 'per-minute', /was keyBy\("key"\).* is now keyBy\("at"\)/],
    ['step id', 'per-minute', /state of a step that the job no longer has/],
    ['source id', 'events', /source that the job no longer has/],
    ['state name', 'numbered', /the value state 'seen'/],
  ];
  for (const [change, step, problem] of refusals) {
    const error = await scene.failure({ workers: 1 }, { change });
    expect(error).toMatchObject({ problem: expect.stringMatching(problem), place: { step } });
  }
  await scene.finish({ workers: 2 }, { change: 'added state' });
  expect(scene.rows()).toEqual([1, 2, 3]);
});

test('a source that is added on resume cannot reopen a closed window', async () => {
  const scene = new Scene<Second>(secondSource, {});
  scene.feed.push(at(1, 61));
  const app = await scene.start({ workers: 2 });
  await settled(app, 2);
  await app.stop();
  scene.feed.end();
  await scene.finish({ workers: 2 }, { second: [2, 62] });
  expectSameRows(scene.rows(), [minute(0, 1), minute(60, 2)]);
  expect(scene.rejects()).toMatchObject([{ reason: 'late', record: at(2)[0] }]);
});

test('a second job in a folder is refused, from this process or another, and the first goes on', async () => {
  const scene = new Scene<Params>(perMinute, { source: 'feed' });
  scene.feed.push(at(1));
  const app = await scene.start({ workers: 1 });
  const refusal = `Another job is running in the folder ${scene.dir}`;
  expect((await scene.failure({ workers: 1 })).message).toContain(refusal);
  const params = ['--param', `root=${scene.root}`, '--param', 'source=feed'];
  const other = await run(scene.root, jobFile('per-minute.ts'), '--dir', 'state', ...params).ended;
  expect(other).toMatchObject({ code: 1, stderr: expect.stringContaining(refusal) });

  scene.feed.push(at(2)).end();
  await app.done;
  expect(scene.rows()).toEqual([minute(0, 2)]);
});
