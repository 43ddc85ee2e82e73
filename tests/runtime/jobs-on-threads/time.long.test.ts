import { describe, expect, test } from 'vitest';
import { run } from '../../harness/child.js';
import { expectSameRows, jobFile, Scene, until } from '../../harness/scene.js';
import perMinute, { type Params } from './jobs/per-minute.js';
import { at, EPOCH_MS, jsonLines, minute } from './minutes.js';

const YEAR_S = 365 * 86_400;

test('a time ten years ahead of the clock is a future reject, and makes nothing late', async () => {
  const future = (Date.now() - EPOCH_MS) / 1000 + 10 * YEAR_S;
  const scene = new Scene<Params>(perMinute, { source: 'jsonl' }, { 'in.jsonl': jsonLines(at(1, future, 2, 61)) });
  const status = await scene.finish({ workers: 3 });
  expectSameRows(scene.rows(), [minute(0, 2), minute(60, 1)]);
  expect(scene.rejects()).toMatchObject([{ step: 'events', reason: 'future', position: `${scene.root}/in.jsonl:2` }]);
  expect(status.rejects).toEqual([{ step: 'events', reason: 'future', count: 1 }]);
});

const inSeconds = { 'in.csv': 'key,at\na,1767225600\na,1767225660\n' };

test('seconds declared as time:s fall in two windows, with no warning', async () => {
  const scene = new Scene<Params>(perMinute, { source: 'csv in seconds' }, inSeconds);
  expect((await scene.finish({ workers: 3 })).warnings).toEqual([]);
  expectSameRows(scene.rows(), [minute(0, 1), minute(60, 1)]);
});

test('seconds that are not declared stop the job, which names the field and suggests seconds', async () => {
  const scene = new Scene<Params>(perMinute, { source: 'csv' }, inSeconds);
  expect((await scene.failure({ workers: 3 })).message).toMatch(/'at' looks like seconds.*time:s.*position: .*csv:\d/s);
  expect(scene.rows()).toEqual([]);
});

describe.each([1, 3])('on %i workers', (workers) => {
  test('a jump that stays in the past is reported, with its line and all the records that it made late', async () => {
    // Enough to spread the late records over several blocks, and so over several workers.
    const input = [...at(1, 3600), ...at(...new Array(10_000).fill(2))];
    const params: Params = { source: 'jsonl', ignoresRejects: true };
    const scene = new Scene<Params>(perMinute, params, { 'in.jsonl': jsonLines(input) });
    const status = await scene.finish({ workers });
    expectSameRows(scene.rows(), [minute(0, 1), minute(3600, 1)]);
    expect(status.rejects).toEqual([{ step: 'per-minute', reason: 'late', count: 10_000 }]);
    expect(status.warnings).toEqual([
      expect.stringMatching(
        /10,?000 records were late .* from 2026-01-01T00:00:01.* to 2026-01-01T01:00:00.*in\.jsonl:2/,
      ),
    ]);
  });

  test.each(['feed', 'stdin'] as const)(
    'after a kill, a record from %s for a committed window is late',
    async (source) => {
      const scene = new Scene<Params>(perMinute, { source });
      const flags = ['--dir', 'state', '--checkpoint', '20ms', '--workers', String(workers)];
      const params = ['--param', `root=${scene.root}`, '--param', `source=${source}`];
      const launch = () => run(scene.root, jobFile('per-minute.ts'), ...flags, ...params);

      scene.feed.push(at(10, 70));
      const first = launch();
      if (source === 'stdin') first.process.stdin.write(jsonLines(at(10, 70)));
      await until(() => scene.rows().length > 0);
      first.process.kill('SIGKILL');
      await first.ended;
      expect(scene.rows()).toEqual([minute(0, 1)]);

      scene.feed.push(at(20)).end();
      const second = launch();
      if (source === 'stdin') second.process.stdin.end(jsonLines(at(10, 70, 20)));
      expect(await second.ended).toMatchObject({ code: 0 });
      expect(scene.rows()).toEqual([minute(0, 1), minute(60, 1)]);
      expect(scene.rejects()).toMatchObject([{ step: 'per-minute', reason: 'late', record: at(20)[0] }]);
    },
  );
});
