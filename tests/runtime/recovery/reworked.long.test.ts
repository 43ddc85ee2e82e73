/** Edits that would mix stored state with values of another meaning. */
import type { RunOptions, Status } from 'millrace';
import { expect, test } from 'vitest';
import { Scene, settled } from '../../harness/scene.js';
import { replayed } from '../../operators/table/support.js';
import reworked, { type Params } from './jobs/reworked.js';

class Reworked extends Scene<Params> {
  constructor(has: Params['has']) {
    super(reworked, { has });
  }

  async run(
    rows: readonly (readonly [id: number, a: number])[],
    changed: Partial<Params> = {},
    options: RunOptions = {},
  ): Promise<Status> {
    this.feed.push(rows.map(([id, a]) => ({ id, a, b: a * 1000, at: 0 })));
    const app = await this.start({ workers: 1, checkpoint: '10ms', ...options }, changed);
    await settled(app, rows.length);
    await app.stop();
    return app.status();
  }
}

test.each(['window', 'distinct', 'top', 'table', 'sequence', 'state'] as const)(
  'another field for a %s is refused',
  async (has) => {
    const scene = new Reworked(has);
    await scene.run([[1, 1]]);
    await expect(scene.run([], { field: 'b' })).rejects.toThrow(/of the field 'a', and is now of 'b'.*step: step/s);
  },
);

test('a function in place of the field is an ordinary edit', async () => {
  const scene = new Reworked('state');
  await scene.run([[1, 1]]);
  expect(await scene.run([[1, 2]], { field: 'a function' })).toMatchObject({ warnings: [] });
  expect(scene.rows()).toEqual([1, 2001]);
});

test('discard acts once, and left in place lets no later mistake through', async () => {
  const scene = new Reworked('state');
  const options = { discard: ['step'] };
  await scene.run([[1, 1]]);
  await scene.run([[1, 2]], { field: 'b' }, options);
  await scene.run([[1, 3]], { field: 'b' }, options);
  const message = await scene.run([], { field: 'a' }, options).catch((error: Error) => error.message);
  expect(message).toMatch(/does not fit.*`discard: \['step@\d+'\]`.*acts once/s);
  await scene.run([[1, 4]], { field: 'a' }, { discard: [/step@\d+/.exec(message as string)![0]] });
  expect(scene.rows()).toEqual([1, 2000, 5000, 4]);
});

test.each([
  ['window', 'string'],
  ['state', 'bigint'],
] as const)(
  'a %s whose key becomes a %s stops before it commits anything, and goes on once that is undone',
  async (has, keyType) => {
    const scene = new Reworked(has);
    await scene.run([[1, 1]]);
    const refusal = new RegExp(`'key' held numbers.*now holds ${keyType}s.*millrace reset.*step: step`, 's');
    await expect(scene.run([[1, 2]], { keyType }, { workers: 2 })).rejects.toThrow(refusal);
    scene.feed.end();
    await scene.finish({ workers: 1 });
    expect(scene.rows()).toEqual(has === 'window' ? [3] : [1, 3]);
  },
);

test("groups are built again when their functions' values change, though their code is the same, and only then", async () => {
  const scene = new Reworked('group');
  await scene.run([
    [1, 1],
    [2, 7],
  ]);
  expect((await scene.run([[3, 1]], {}, { workers: 2 })).warnings).toEqual([]);
  expect(scene.rows()).toHaveLength(6);
  const { warnings } = await scene.run([[2, 2]], { factor: 100 });
  expect(warnings.sort()).toEqual(
    ['folds', 'step'].map((id) => `${id}: It is built again, since its functions now give other values.`),
  );
  const lastOf = (isFold: boolean) => scene.rows().findLast((row) => 'high' in row !== isFold);
  expect([lastOf(false), lastOf(true)]).toEqual([
    { all: true, total: 400, high: 200 },
    { all: true, total: 400 },
  ]);
  expect((await scene.run([], { factor: 100 })).warnings).toEqual([]);
});

test("a group is built again when the result of its table's fold changes", async () => {
  const scene = new Reworked('group of folds');
  await scene.run([
    [1, 1],
    [2, 7],
  ]);
  await scene.run([[1, 2]], { factor: 100 });
  expect(scene.rows().at(-1)).toEqual({ all: true, total: 1000 });
});

test('a group is built again when a fold changes that gives the same result for any one row', async () => {
  const scene = new Reworked('spread');
  await scene.run([
    [1, 1],
    [2, 3],
  ]);
  await scene.run([[2, 5]], { factor: 100 });
  expect(scene.rows().at(-1)).toBe(40_000);
});

test.each([
  [
    'an edit',
    100,
    [
      { isLarge: false, n: 2, total: 300 },
      { isLarge: true, n: 1, total: 700 },
    ],
  ],
  ['a migration that leaves one empty', -1, [{ isLarge: false, n: 3, total: 10 }]],
])('after %s, the changes of the groups go on from their old rows', async (_, factor, groups) => {
  const scene = new Reworked('changes of groups');
  await scene.run([
    [1, 1],
    [2, 7],
    [3, 2],
  ]);
  await scene.run([], { factor }, { workers: 2 });
  const changes = scene.rows<{ isLarge: boolean; before: unknown; after: unknown }>();
  expect([...replayed(changes, ({ isLarge }) => String(isLarge)).values()]).toEqual(groups);
});

test('a key that has been a number may also be a word', async () => {
  const scene = new Reworked('state');
  await scene.run([[1, 1]]);
  await scene.run([[1, 2]], { keyType: 'word' });
  expect(scene.rows()).toEqual([1, 2]);
});
