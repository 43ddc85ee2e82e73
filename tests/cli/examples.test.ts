import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Child, lines, ROOT, rows, run } from '../harness/child.js';

test('npm start counts every generated order, in a screenful that any number of workers gives', async () => {
  const { code, stdout, stderr } = await new Child(ROOT, ['npm', 'start', '--silent']).ended;
  expect(stderr).toContain('60,000 records in, 20 out, 0 rejected');
  expect(rows<{ orders: number }>(stdout).reduce((sum, { orders }) => sum + orders, 0)).toBe(60_000);
  expect(code).toBe(0);
  expect(lines((await run(ROOT, 'examples/orders.ts').ended).stdout).sort()).toEqual(lines(stdout).sort());
});

test('the quickstart sums the orders beside it', async () => {
  const { stdout } = await run(join(ROOT, 'examples'), 'quickstart.ts').ended;
  const results = rows<{ shop: string; start: number; orders: number; revenue: number }>(stdout);
  expect(
    results.map((row) => `${new Date(row.start).getUTCMinutes()} ${row.shop} ${row.orders} ${row.revenue}`).sort(),
  ).toEqual(['0 bakery 3 1550', '0 florist 1 2400', '1 bakery 1 150', '1 florist 2 5300', '2 bakery 1 990']);
});
