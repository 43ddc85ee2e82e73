import { expect, test } from 'vitest';
import { expectSameRows } from '../../harness/scene.js';
import { Changing, START } from './changing.js';
import migrating, { type Order } from './jobs/migrating.js';

const order = (shop: string, order: number, amount: number, afterMs: number): Order => ({
  ...{ shop, order, amount },
  at: START + afterMs,
});

test('rows and folds are migrated once, and the groups of migrated rows are built again', async () => {
  const scene = new Changing(migrating, { version: 0 });
  await scene.run({ workers: 1 }, {}, { writes: [order('a', 1, 1, 0), order('a', 2, 2, 1), order('b', 3, 4, 2)] });
  const { warnings } = await scene.run({ workers: 2 }, { version: 1 }, { writes: [order('a', 2, 3, 3)] });
  expect(warnings).toEqual([expect.stringMatching(/^shops: It is built again.*'latest'/)]);
  const again = await scene.run({ workers: 1 }, { version: 1 });
  expect(again.warnings).toEqual([]);

  const { tables } = await scene.run({ workers: 1 }, { version: 3 }, { writes: [order('c', 4, 5, 4)] });
  const rows = [order('a', 1, 1000, 0), order('a', 2, 3000, 3), order('b', 3, 4000, 2), order('c', 4, 5000, 4)];
  const totals = Object.entries({ a: 4000, b: 4000, c: 5000 }).map(([shop, total]) => ({ shop, total }));
  expectSameRows(tables.latest!, rows);
  expectSameRows(tables.patch!, rows);
  expectSameRows(tables.folded!, totals);
  expectSameRows(
    tables.shops!,
    totals.map((row) => ({ ...row, high: row.shop === 'a' ? 3000 : row.total })),
  );
  expectSameRows(tables.sizes!, [
    { total: 4000, shops: 2 },
    { total: 5000, shops: 1 },
  ]);
  expectSameRows(tables.aggregate!, [
    { shop: 'a', orders: 2, total: 6000 },
    { shop: 'b', orders: 1, total: 4000 },
    { shop: 'c', orders: 1, total: 5000 },
  ]);
});

test('rows that are kept for a lookup in event order, or wait for the watermark, are migrated too', async () => {
  const scene = new Changing(migrating, { version: 0 });
  await scene.run({ workers: 1 }, {}, { writes: [order('a', 1, 1, 0), order('a', 1, 2, 2000)] });
  const asks = [1000, 2500, 9000].map((afterMs) => ({ shop: 'a', at: START + afterMs }));
  const { tables } = await scene.run({ workers: 1 }, { version: 1 }, { writes: [order('b', 2, 3, 3000)], asks });
  expect({ found: scene.rows(), ordered: tables.ordered }).toEqual({
    found: [[10], [20]],
    ordered: [order('a', 1, 20, 2000)],
  });
});
