import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, settled } from '../../harness/scene.js';
import { arm } from '../../harness/traps.js';
import { range } from '../../runtime/recovery/runs.js';
import { Changing, rowsIn, START } from './changing.js';
import growing, { type Ask, type Order } from './jobs/growing.js';

function ordersOf(count: number, afterMs: number, centsOf: (order: number) => number): Order[] {
  return range(count).map((order) => ({
    shop: `shop ${order % 3}`,
    order,
    at: START + afterMs,
    cents: centsOf(order),
  }));
}

function shopsOf(written: readonly Order[]): object[] {
  const rows = [...new Map(written.map((row) => [row.order, row])).values()].filter(({ cents }) => cents > 0);
  return [...new Set(rows.map(({ shop }) => shop))].map((shop) => {
    const cents = rows.filter((row) => row.shop === shop).map((row) => row.cents);
    const total = cents.reduce((a, b) => a + b);
    const prices = new Set(cents).size;
    return { shop, orders: cents.length, total, low: Math.min(...cents), high: Math.max(...cents), prices };
  });
}

const ask = (afterMs: number): Ask => ({ shop: 'shop 0', at: START + afterMs });

test('a groupBy that is added to a spilled table takes each row once, though it crashes while it is built', async () => {
  const scene = new Changing(growing, { has: [] });
  const options = { workers: 1, memory: '1MB' } as const;
  const first = ordersOf(600, 0, (order) => 1 + (order % 70)).map((row) => ({ ...row, pad: 'x'.repeat(6000) }));
  await scene.run(options, {}, { writes: first });
  expect(evictedBytes(scene.dir)).not.toEqual([]);

  arm(scene.root, 'building');
  const second = ordersOf(200, 1, (order) => (order % 2) * (order + 100));
  scene.feed.push(second);
  const app = await scene.start(options, { has: ['groups'] });
  await settled(app, second.length);
  expect(app.status().restarts).toBe(1);
  expectSameRows(await rowsIn(app, 'shops'), shopsOf([...first, ...second]));
  await app.stop();

  const third = ordersOf(300, 2, () => 0);
  const { tables } = await scene.run({ ...options, workers: 2 }, { has: ['groups'] }, { writes: third });
  expectSameRows(tables.shops!, shopsOf([...first, ...second, ...third]));
});

test('a groupBy is added on another number of workers, and starts again when its table is discarded', async () => {
  const scene = new Changing(growing, { has: ['groups'] });
  const [first, second] = [ordersOf(30, 0, (order) => order), ordersOf(5, 1, () => 7)];
  await scene.run({ workers: 1 }, { has: [] }, { writes: first });
  expectSameRows((await scene.run({ workers: 2 }, {})).tables.shops!, shopsOf(first));

  const options = { workers: 1, discard: ['orders'] };
  const { tables, warnings } = await scene.run(options, { hasSequence: true }, { writes: second });
  expectSameRows(tables.shops!, shopsOf(second));
  expect(warnings).toEqual([
    expect.stringContaining('orders: Stored state was discarded'),
    expect.stringContaining('shops: It is built again'),
  ]);
});

test('a groupBy that is added in event order takes the old rows at once, before the records that still wait', async () => {
  const scene = new Changing(growing, { has: ['groups'], order: 'event' });
  const writes = [...ordersOf(30, 0, () => 5), ...ordersOf(20, 1000, (order) => order % 3)];
  await scene.run({ workers: 1 }, { has: [] }, { writes });
  expectSameRows((await scene.run({ workers: 1 }, {})).tables.shops!, shopsOf(writes.slice(0, 30)));
  const { tables } = await scene.run({ workers: 2 }, {}, { writes: ordersOf(1, 2000, () => 9) });
  expectSameRows(tables.shops!, shopsOf(writes));
});

test('the changes that build a groupBy have a time, so a window counts them', async () => {
  const scene = new Changing(growing, { has: [] });
  await scene.run({ workers: 1 }, {}, { writes: ordersOf(6, 1000, () => 1) });
  scene.feed.end();
  scene.asks.end();
  await scene.finish({ workers: 1 }, { has: ['groups', 'window of groups'] });
  expect(scene.rejects()).toEqual([]);
  expectSameRows(
    scene.rows('counts'),
    range(3).map((shop) => ({ shop: `shop ${shop}`, start: START, end: START + 60_000, final: true, n: 2 })),
  );
});

test('a lookup that is added sees the old rows at once, and one in arrival order can be removed', async () => {
  const scene = new Changing(growing, { has: [] });
  await scene.run({ workers: 1 }, {}, { writes: ordersOf(300, 0, () => 1) });
  const writes = ordersOf(1, 5000, () => 1);
  await scene.run({ workers: 2 }, { has: ['lookup', 'lookup in event order'] }, { writes, asks: [ask(1), ask(2)] });
  // The second still waits for the watermark in one of the two.
  expect(scene.rows()).toEqual([100, 100, 100]);
  const { warnings } = await scene.run({ workers: 1 }, { has: ['lookup in event order'] }, { asks: [ask(3)] });
  expect({ warnings, rows: scene.rows() }).toEqual({ warnings: [], rows: [100, 100, 100, 100] });
});

test('a lookup in event order is removed only with discard, and its table then forgets the past', async () => {
  const scene = new Changing(growing, { has: ['lookup in event order'] });
  const writes = [...ordersOf(1, 0, () => 1), ...ordersOf(1, 5000, () => 2)];
  await scene.run({ workers: 1 }, {}, { writes, asks: [ask(1), ask(2)] });
  expect(scene.rows()).toEqual([1]);

  const { message } = await scene.failure({ workers: 1 }, { has: [] });
  expect(message).toContain("`discard: ['then']`");
  await scene.run({ workers: 1, discard: ['then'] }, { has: [] });
  await scene.run({ workers: 1 }, {}, { asks: [ask(3), ask(4)] });
  expect(scene.rows()).toEqual([1, 2]);
});
