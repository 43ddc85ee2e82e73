import { expect, test } from 'vitest';
import { expectSameRows, settled, until } from '../../harness/scene.js';
import { Changing, rowsIn, START } from './changing.js';
import throwing, { type Order } from './jobs/throwing.js';

const LOOKUPS = ['lookup in arrival order', 'lookup in event order'];
const STEPS = ['deleteIf', 'sequence', 'aggregate', 'tumbling', 'sliding', ...LOOKUPS];

/** It closes every window of the other records. */
const LAST: Order = { shop: 'last', order: 0, at: START + 600_000, cents: 1 };

async function started(orders: readonly Order[], rejects: number) {
  const scene = new Changing<object>(throwing, {});
  scene.feed.push([...orders, LAST]);
  const app = await scene.start({ workers: 1, onThrow: 'reject', restart: { delay: '1ms' } });
  await Promise.race([app.done, until(() => scene.rejects().length >= rejects)]);
  await settled(app, orders.length + 1);
  const rowsOf = async (table: string) => (await rowsIn(app, table)).filter(({ shop }) => shop !== LAST.shop);
  return { scene, rowsOf };
}

test("with onThrow: 'reject', a record at which a callback throws is rejected by that step alone", async () => {
  const orders = STEPS.map((throwsIn, order): Order => ({ shop: 'a', order, at: START, cents: order + 1, throwsIn }));
  const { scene, rowsOf } = await started(orders, orders.length);
  const keptBy = (step: string): Order[] => orders.filter(({ throwsIn }) => throwsIn !== step);
  const counts = { n: orders.length - 1, prices: orders.length - 1 };

  for (const table of ['deleteIf', 'sequence']) expectSameRows(await rowsOf(table), keptBy(table));
  expect(await rowsOf('aggregate')).toMatchObject([counts]);
  expect(scene.rows('out of tumbling')).toMatchObject([counts]);
  expect(scene.rows('out of sliding')).toMatchObject([counts, counts]);
  for (const id of LOOKUPS) {
    const passed = [...keptBy(id), ...(id.includes('arrival') ? [LAST] : [])];
    expectSameRows(
      scene.rows(`out of ${id}`),
      passed.map(({ cents }) => cents),
    );
  }
  expectSameRows(
    scene.rejects().map(({ step, reason, record }) => ({ step, reason, record })),
    orders.map((record) => ({ step: record.throwsIn, reason: 'threw', record })),
  );
});

test("with onThrow: 'reject', a row at which a groupBy throws is in no group, and the rows before and after it are right", async () => {
  const order = (order: number, cents: number, throwsIn?: string): Order => ({
    ...{ shop: 'a', order, at: START, cents },
    ...(throwsIn && { throwsIn }),
  });
  const [mended, spoiled] = [order(1, 1, 'groupBy'), order(2, 1000, 'groupBy')];
  const { scene, rowsOf } = await started([order(2, 100), mended, order(1, 10), spoiled], 2);
  expect({ rows: await rowsOf('groupBy'), rejected: scene.rejects().map(({ record }) => record) }).toEqual({
    rows: [{ shop: 'a', n: 1, prices: 1, total: 10 }],
    rejected: [mended, spoiled],
  });
});
