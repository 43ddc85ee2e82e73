import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Feed } from '../../harness/feed.js';
import { expectSameRows, Scene, settled } from '../../harness/scene.js';
import backfilled, { type Params } from './jobs/backfilled.js';

class Backfill extends Scene<Params> {
  private added = 0;

  constructor(private readonly given: Params) {
    super(backfilled, given);
  }

  /** A new file or split. */
  add(times: readonly number[], user = 'a'): this {
    const visits = times.map((at) => ({ user, at }));
    const name = `part-${this.added++}`;
    if (this.given.isFiles)
      writeFileSync(join(this.root, `${name}.jsonl`), visits.map((visit) => `${JSON.stringify(visit)}\n`).join(''));
    else this.feed.push(visits, name).end(name);
    return this;
  }
}

const [FIRST, SECOND] = [
  [100, 1100],
  [1200, 2500],
];
const CLOSING: [Params['has'], unknown[]][] = [
  [
    'window',
    [
      [0, 1],
      [1000, 2],
      [2000, 1],
    ],
  ],
  [
    'distinct',
    [
      [0, 1],
      [1000, 2],
      [2000, 1],
    ],
  ],
  [
    'session',
    [
      [100, 1],
      [1100, 2],
      [2500, 1],
    ],
  ],
  ['join', [[1100, 1200]]],
  ['timer', [[3000]]],
  ['event order', [[100], [1100], [1200], [2500]]],
];

test.each(CLOSING)('new input for a finished %s stops the job, and says how to go on', async (has) => {
  const scene = new Backfill({ has, isFiles: true });
  await scene.add(FIRST).finish({ workers: 1 });
  const rows = scene.rows();
  const { message, place } = await scene.add(SECOND).failure({ workers: 1 });
  expect(message).toMatch(/Event time has ended in 'step'.*--keep-time-open.*`discard: \['step'\]`/s);
  expect(place).toMatchObject({ step: 'step', position: expect.stringMatching(/part-1\.jsonl:1$/) });
  expect(scene.rows()).toEqual(rows);
});

test.each(CLOSING.map((each, i) => [...each, i % 2 === 0] as const))(
  'with time kept open, two runs of a %s give what one would',
  async (has, rows, isFiles) => {
    const scene = new Backfill({ has, isFiles });
    expect(await scene.add(FIRST).finish({ workers: 2, keepTimeOpen: true })).toMatchObject({ state: 'finished' });
    expect(await scene.add(SECOND).finish({ workers: 1 })).toMatchObject({ rejects: [], warnings: [] });
    expectSameRows(scene.rows(), rows);
  },
);

test.each([true, false])(
  'a backfill gives the windows that it has passed, and then goes live (files: %s)',
  async (isFiles) => {
    const scene = new Backfill({ has: 'window', isFiles });
    await scene.add(FIRST).finish({ workers: 3, keepTimeOpen: true });
    expectSameRows(scene.rows(), [[0, 1]]);
    new Feed(join(scene.root, 'live')).push(SECOND.map((at) => ({ user: 'a', at })));
    const app = await scene.start({ workers: 2 }, { hasLive: true });
    await settled(app, SECOND.length);
    expectSameRows(scene.rows(), [
      [0, 1],
      [1000, 2],
    ]);
  },
);

test.each([true, false])('a drain ends the time that was kept open (files: %s)', async (isFiles) => {
  const scene = new Backfill({ has: 'window', isFiles, hasLive: true });
  new Feed(join(scene.root, 'live')).push([]);
  const app = await scene.add(FIRST).start({ workers: 2, keepTimeOpen: true });
  await settled(app, FIRST.length);
  await app.stop({ drain: true });
  expectSameRows(scene.rows(), [
    [0, 1],
    [1000, 1],
  ]);
});

test('a source that is added to a finished job stops it too', async () => {
  const scene = new Backfill({ has: 'window' });
  await scene.add(FIRST).finish({ workers: 1 });
  new Feed(join(scene.root, 'live')).push([{ user: 'a', at: 2500 }]);
  expect((await scene.failure({ workers: 1 }, { hasLive: true })).message).toContain('Event time has ended');
});

test('discard opens ended time once, and again only with the number that the refusal gives', async () => {
  const scene = new Backfill({ has: 'window' });
  await scene.add(FIRST).finish({ workers: 1 });
  const options = { workers: 1, discard: ['step'] };
  const { warnings } = await scene.add([2500]).finish(options);
  expect(warnings).toContainEqual(expect.stringContaining('step: Its event time was opened again'));
  const { message } = await scene.add([3500]).failure(options);
  await scene.finish({ workers: 1, discard: [/'(step@\d+)'/.exec(message)![1]!] });
  expectSameRows(scene.rows(), [
    [0, 1],
    [1000, 1],
    [2000, 1],
    [3000, 1],
  ]);
});

test.each([true, false])(
  'where the end closed nothing, time goes on by itself and rows expire (files: %s)',
  async (isFiles) => {
    const scene = new Backfill({ has: 'ttl', isFiles });
    await scene.add([100, 200]).finish({ workers: 2 });
    await scene.add([5000], 'b').finish({ workers: 1 });
    expectSameRows(scene.rows(), [
      ['a', 100, 1],
      ['a', 200, 2],
      ['a', 1200, 0],
      ['b', 5000, 1],
    ]);
  },
);

test('time cannot be kept open in temporary state', async () => {
  const { message } = await new Backfill({ has: 'window' }).add(FIRST).failure({ dir: undefined, keepTimeOpen: true });
  expect(message).toMatch(/keepTimeOpen.*--dir/);
});

test('input that is behind the time that an earlier run kept open stops the job', async () => {
  const scene = new Backfill({ has: 'window', isFiles: true });
  await scene.add(FIRST).finish({ workers: 1, keepTimeOpen: true });
  const { message } = await scene.add([500]).failure({ workers: 1 });
  expect(message).toMatch(/An earlier run had taken event time past it.*flow\.rejects.*part-1\.jsonl:1/s);
});
