import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type PaimonColumns, paimon } from 'millrace/paimon';
import { expect, test, vi } from 'vitest';
import { folderWith, run } from '../harness/child.js';
import { expectSameRows } from '../harness/scene.js';
import { askDuckDb } from './duckdb.js';
import { file, WITH_LINES, WITH_REFUNDS } from './kills.js';

const LINES = 31_763;
/** Each run is killed once its tables have reached that date, and reads no more than that share of the file. */
const RUNS = [
  { workers: 2, killAt: '2011-04-01', share: 0.4 },
  { workers: 3, killAt: '2011-09-01', share: 0.75 },
];

const LAST_ORDERS = `${WITH_REFUNDS}
  SELECT customer, max(time) FILTER (invoice NOT IN (SELECT invoice FROM refunds)) AS "at" FROM sales GROUP BY customer`;

const WITH_DAILY = `${WITH_LINES},
  daily AS (
    SELECT customer, ts::DATE - DATE '1970-01-01' AS day, max(time) AS "at",
           count(*) FILTER (invoice NOT LIKE 'C%') AS lines, coalesce(sum(mills) FILTER (invoice NOT LIKE 'C%'), 0) AS mills
    FROM lines GROUP BY ALL HAVING max(ts) + INTERVAL 300 DAY >= (SELECT max(ts) FROM lines)
  )`;

const DAILY = `${WITH_DAILY} SELECT customer, day::INTEGER AS day, lines::INTEGER AS lines, mills::DOUBLE AS mills FROM daily`;

const SEVEN_DAYS = `${WITH_DAILY}
  SELECT customer, max("at") AS "at", sum(lines)::INTEGER AS lines, sum(mills)::DOUBLE AS mills
  FROM (FROM daily QUALIFY day > max(day) OVER (PARTITION BY customer) - 7) GROUP BY customer`;

async function rowsIn(path: string, columns: PaimonColumns, key = ['customer']) {
  const rows = [];
  for await (const row of paimon(path, { columns: { customer: 'int', ...columns }, key }).read()) rows.push(row);
  return rows as Record<string, unknown>[];
}

async function latestIn(path: string, column: string, key: PaimonColumns): Promise<number> {
  const rows = await rowsIn(path, { ...key, [column]: 'time?' }, ['customer', ...Object.keys(key)]);
  return rows.reduce((latest, row) => Math.max(latest, Number(row[column])), 0);
}

/**
 * Kills the job in mid-file and deletes its state folder, so that each later run has only the tables to go on from.
 * `reached` reads the table that is committed last: a kill before that commit takes them all back to the one before.
 */
async function finishThroughLosses(job: string, root: string, reached: () => Promise<number>): Promise<void> {
  const launch = (workers: number, share: number) =>
    run(
      root,
      fileURLToPath(new URL(`jobs/${job}`, import.meta.url)),
      ...['--dir', 'state', '--workers', String(workers), '--checkpoint', '30ms', '--json'],
      ...['--param', `file=${file}`, '--param', `share=${share}`],
    );

  for (const { workers, killAt, share } of RUNS) {
    const child = launch(workers, share);
    const isDue = async () => expect(await reached()).toBeGreaterThan(Date.parse(killAt));
    const failure = child.ended.then(({ stderr }) => Promise.reject(new Error(stderr)));
    await Promise.race([failure, vi.waitFor(isDue, { timeout: 60_000, interval: 50 })]);
    child.process.kill('SIGKILL');
    await child.ended;
    rmSync(join(root, 'state'), { recursive: true });
  }
  const summary = JSON.parse((await launch(1, 1).ended).stderr);
  expect(summary).toMatchObject({ state: 'finished', restarts: 0, rejects: [], warnings: [] });
  expect(summary.recordsIn).toBeGreaterThan(LINES * 0.2);
  expect(summary.recordsIn).toBeLessThan(LINES * 0.8);
}

test("with its folder deleted twice, each customer's last order that was not refunded equals DuckDB's", async () => {
  // Finding a cancellation's order takes a lookup in event order, whose waiting records no table keeps. So they come named.
  const refunds = await askDuckDb<{ customer: number; invoice: string; refundedAt: number }>(
    `${WITH_REFUNDS} FROM refunds ORDER BY refundedAt`,
    { file },
  );
  expect(refunds.length).toBeGreaterThan(100);
  const lines = refunds.map(
    ({ customer, invoice, refundedAt }) => `${customer},${invoice},${new Date(refundedAt).toISOString()}\n`,
  );
  const root = folderWith({ 'refunds.csv': `customer,invoice,refundedAt\n${lines.join('')}` });

  await finishThroughLosses('paimon-last-order.ts', root, () =>
    latestIn(join(root, 'orders'), 'paidAt', { invoice: 'string' }),
  );
  expectSameRows(await rowsIn(join(root, 'answers'), { at: 'time?' }), await askDuckDb(LAST_ORDERS, { file }));
});

test("with its folder deleted twice, each customer's daily rows and last 7 days equal DuckDB's", async () => {
  const root = folderWith();
  await finishThroughLosses('paimon-seven-days.ts', root, () => latestIn(join(root, 'daily'), 'at', { day: 'int' }));
  const amounts = { lines: 'int', mills: 'int' } as const;
  expectSameRows(
    await rowsIn(join(root, 'daily'), { day: 'int', ...amounts }, ['customer', 'day']),
    await askDuckDb(DAILY, { file }),
  );
  expectSameRows(
    await rowsIn(join(root, 'answers'), { at: 'time?', ...amounts }),
    await askDuckDb(SEVEN_DAYS, { file }),
  );
});
