import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { count, job, type Source } from 'millrace';
import { paimon } from 'millrace/paimon';
import { simulate } from 'millrace/testing';
import { afterAll, expect, it } from 'vitest';

const SCRIPTED: Source<{ shop: string }> = { splits: () => [], read: () => [] };
const SHOPS = ['a', 'b', 'c', 'd'];
const lake = mkdtempSync(join(tmpdir(), 'millrace-kept-'));
afterAll(() => rmSync(lake, { recursive: true }));

const totalsJob = job(import.meta.url, (flow) => {
  const keptIn = paimon(join(lake, 'totals'), { columns: { shop: 'string', orders: 'int' }, key: ['shop'] });
  const orders = flow.from('orders', SCRIPTED);
  const totals = orders.keyBy('shop').aggregate('totals', { orders: count() }, { keptIn });
  return { orders, totals, counts: totals.changes().map(({ after }) => `${after?.shop} ${after?.orders}`) };
});

it.each([1, 2, 3, 4, 5, 6])('a kept table counts each record once under chaos, with seed %i', async (seed) => {
  const sim = simulate(totalsJob, { now: 0, chaos: true, seed, alignment: seed % 2 ? 'auto' : 'unaligned' });
  for (let round = 0; round < 3; round++) {
    for (let n = 0; n < 50; n++) sim.ports.orders.push(...SHOPS.map((shop) => ({ shop })));
    await sim.advanceTo(round);
    await sim.crash({ workers: round + 1 });
  }
  await sim.finish();
  expect(SHOPS.map((shop) => sim.ports.totals.get({ shop })?.orders)).toEqual([150, 150, 150, 150]);
  const counts = SHOPS.flatMap((shop) => Array.from({ length: 150 }, (_, n) => `${shop} ${n + 1}`));
  expect(sim.ports.counts.take().sort()).toEqual(counts.sort());
  expect(readdirSync(lake)).toEqual([]);
});
