/** A window whose aggregates and ids change in the middle of a month. */
import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled } from '../../harness/scene.js';
import { checked } from './checked.js';
import monthly, { type Params, type Sale } from './jobs/monthly.js';

const DAY_MS = 86_400_000;
const [JANUARY, FEBRUARY, MARCH] = [Date.UTC(2026, 0), Date.UTC(2026, 1), Date.UTC(2026, 2)];

/** Three sales for each shop from `first` on, in the two weeks from `start`. Users and items recur between calls. */
function salesOf(first: number, shops: number, start: number): Sale[] {
  return Array.from({ length: shops * 3 }, (_, i) => {
    const cents = 1 + ((i * 7919 + start / DAY_MS) % 5003);
    const [shop, at] = [first + (i % shops), start + (i % 14) * DAY_MS];
    return { shop, user: cents % 4, item: cents % 5, cents, price: (cents / 100).toFixed(2), at };
  });
}

const centsOf = (sales: Sale[]): number => sales.reduce((sum, { cents }) => sum + cents, 0);
const orNull = (of: (sales: Sale[]) => unknown) => (sales: Sale[]) => (sales.length === 0 ? null : of(sales));

const MODEL: Record<string, (sales: Sale[]) => unknown> = {
  orders: (sales) => sales.length,
  cents: orNull(centsOf),
  revenue: orNull((sales) => (centsOf(sales) / 100).toFixed(2)),
  smallest: orNull((sales) => Math.min(...sales.map(({ cents }) => cents))),
  users: (sales) => new Set(sales.map(({ user }) => user)).size,
  items: (sales) => new Set(sales.map(({ item }) => item)).size,
};

/** The aggregates in `added` have seen only `after`, and the rows that had begun by then say so. */
function monthsOf(before: Sale[], after: Sale[], aggregates: string, added: string[]): object[] {
  const months = new Map<string, { bounds: object; old: Sale[]; recent: Sale[] }>();
  for (const [i, sale] of [...before, ...after].entries()) {
    const [start, end] = sale.at < FEBRUARY ? [JANUARY, FEBRUARY] : [FEBRUARY, MARCH];
    const name = `${sale.shop} ${start}`;
    if (!months.has(name)) months.set(name, { bounds: { shop: sale.shop, start, end }, old: [], recent: [] });
    months.get(name)![i < before.length ? 'old' : 'recent'].push(sale);
  }
  return [...months.values()].map(({ bounds, old, recent }) => ({
    ...bounds,
    final: true,
    ...Object.fromEntries(
      aggregates.split(',').map((name) => [name, MODEL[name]!(added.includes(name) ? recent : [...old, ...recent])]),
    ),
    ...(old.length > 0 && added.length > 0 && { _partial: added }),
  }));
}

const BEFORE = salesOf(0, 3, JANUARY);
const AFTER = salesOf(1, 3, JANUARY + 15 * DAY_MS);

async function stoppedAfterBefore(params: Params): Promise<Scene<Params>> {
  const scene = new Scene<Params>(monthly, params);
  scene.feed.push(BEFORE);
  const app = await scene.start({ workers: 1 });
  await settled(app, BEFORE.length);
  await app.stop();
  scene.feed.push(AFTER).end();
  return scene;
}

test.each([
  ['beside a distinct', 'orders,largest,revenue,users,cents', 'cents,items,users,smallest,revenue,orders', 2, 3],
  ['with its first distinct', 'largest,revenue,orders', 'items,orders,smallest,revenue', 2, 1],
  ['without its last distinct', 'users,revenue,orders', 'orders,smallest,revenue', 1, 2],
])(
  'a spilled month ends with its true totals after aggregates are added, removed and reordered %s, and ids renamed',
  async (_, former, aggregates, ...workers) => {
    // A third of the shops sell only before the change, and a third only after it.
    const before = salesOf(0, 10_000, JANUARY);
    const after = [...salesOf(5000, 10_000, JANUARY + 15 * DAY_MS), ...salesOf(0, 100, FEBRUARY)];
    const scene = new Scene<Params>(monthly, { aggregates: former });
    scene.feed.push(before);
    const app = await scene.start({ workers: workers[0], memory: '1MB' });
    await settled(app, before.length);
    expect(evictedBytes(scene.dir)).not.toEqual([]);
    await app.stop();
    expect(scene.rows()).toEqual([]);

    // The rename stays in the job for a further run, when no checkpoint has the former ids.
    const changed = { aggregates, ids: 'renamed' } as const;
    scene.feed.push(after.slice(0, 10_000));
    const next = await scene.start({ workers: workers[1], memory: '1MB' }, changed);
    await settled(next, 10_000);
    await next.stop();
    scene.feed.push(after.slice(10_000)).end();
    await scene.finish({ workers: 2, memory: '1MB' }, changed);

    const added = aggregates.split(',').filter((name) => !former.split(',').includes(name));
    expectSameRows(scene.rows(), monthsOf(before, after, aggregates, added));
  },
);

test('aggregates that are only reordered leave no row partial', async () => {
  const scene = await stoppedAfterBefore({ aggregates: 'orders,users,revenue,items' });
  await scene.finish({ workers: 2 }, { aggregates: 'items,revenue,users,orders' });
  expectSameRows(scene.rows(), monthsOf(BEFORE, AFTER, 'items,revenue,users,orders', []));
});

test("a cumulative window's last step has the month's totals after the same changes", async () => {
  const scene = await stoppedAfterBefore({ aggregates: 'largest,users,revenue', window: 'cumulative' });
  await scene.finish({ workers: 2 }, { aggregates: 'revenue,items,smallest,users', ids: 'renamed' });
  expectSameRows(
    scene.rows().filter(({ end }) => end === FEBRUARY),
    monthsOf(BEFORE, AFTER, 'revenue,items,smallest,users', ['items', 'smallest']),
  );
});

test('check tells of renamed steps and of added and removed aggregates, and of a rename that is missing', async () => {
  const scene = await stoppedAfterBefore({ aggregates: 'orders,largest,users' });
  const aggregates = 'items,users,orders';
  expect(await checked('monthly.ts', scene, { aggregates, ids: 'renamed' })).toMatchObject({
    code: 0,
    changes: [
      "orders renamed: it was 'sales'",
      "totals renamed: it was 'monthly'",
      'orders kept: its position',
      expect.stringMatching(/^totals kept/),
      "totals new: the aggregate 'items' starts empty, and the rows that have begun will list it in _partial",
      "totals dropped: the aggregate 'largest', which the job no longer has",
    ],
  });
  const { code, changes } = await checked('monthly.ts', scene, { aggregates, ids: 'unsaid' });
  expect(changes.filter((line) => line.includes('refused')).sort()).toEqual([
    'monthly refused: it holds the state of a step that the job no longer has',
    'sales refused: it holds the position of a source that the job no longer has',
  ]);
  expect(code).toBe(1);
  expect((await scene.failure({ workers: 1 }, { ids: 'unsaid' })).message).toContain('flow.rename(former, id)');
});

test.each([
  ['kind', 'smallest', 'largest', /'smallest' was a max, and is now a min/],
  ['field', 'items', 'users', /'items'.*'user'.*'item'/],
])('another %s under one name is refused, and discard drops only that aggregate', async (_, name, was, problem) => {
  const scene = await stoppedAfterBefore({ aggregates: `orders,${name}=${was},users,revenue` });
  const aggregates = `orders,${name},users,revenue`;
  const refused = await checked('monthly.ts', scene, { aggregates });
  expect(refused.changes.filter((line) => line.startsWith('monthly refused'))).toEqual([
    expect.stringMatching(problem),
  ]);
  expect(refused.code).toBe(1);
  expect((await scene.failure({ workers: 1 }, { aggregates })).message).toMatch(problem);

  const allowed = await checked('monthly.ts', scene, { aggregates }, '--discard', 'monthly');
  expect(allowed.changes.filter((line) => line.startsWith('monthly dropped'))).toEqual([
    expect.stringMatching(problem),
  ]);
  expect(allowed.code).toBe(0);
  const { warnings } = await scene.finish({ workers: 2, discard: ['monthly'] }, { aggregates });
  expect(warnings).toEqual([expect.stringMatching(problem)]);
  expectSameRows(scene.rows(), monthsOf(BEFORE, AFTER, aggregates, [name]));
});

test.each<[string, Params, string, RegExp]>([
  [
    "a sliding window's first distinct",
    { aggregates: 'orders', window: 'sliding' },
    'orders,users',
    /first `distinct` decides how it is stored/,
  ],
  ['a top beside a distinct', { aggregates: 'users' }, 'users,best', /beside a `distinct` decides how its members/],
])('adding %s is refused by check and by a start', async (_, former, aggregates, problem) => {
  const scene = await stoppedAfterBefore(former);
  const { code, changes } = await checked('monthly.ts', scene, { ...former, aggregates });
  expect(changes.filter((line) => line.startsWith('monthly'))).toEqual([expect.stringMatching(problem)]);
  expect(code).toBe(1);
  expect((await scene.failure({ workers: 1 }, { aggregates })).message).toMatch(problem);
});

test('a rename is refused while the checkpoint has both ids', async () => {
  const scene = await stoppedAfterBefore({ aggregates: 'orders', ids: 'both' });
  const problem = "has the state of both 'monthly' and 'totals'";
  expect(await checked('monthly.ts', scene, { aggregates: 'orders', ids: 'renamed' })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(problem),
  });
  expect((await scene.failure({ workers: 1 }, { ids: 'renamed' })).message).toContain(problem);
});
