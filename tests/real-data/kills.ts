/** Runs a job over retail-orders.csv in real processes, which are killed in mid-file and resumed on other worker counts. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { type Child, folderWith, run } from '../harness/child.js';
import { committedFiles } from '../harness/feed.js';
import { total } from '../runtime/jobs-on-threads/model.js';
import { dataFile } from './data-file.js';

export const file = dataFile('retail-orders.csv');
const LINES = 31_763;
/** Each run is killed once this share of the lines is committed. */
const RUNS = [
  { workers: 2, killAt: 0.2 },
  { workers: 3, killAt: 0.45 },
  { workers: 1, killAt: 0.75 },
];
/** How much further a run may read. It stays short of the next kill, so each run has to commit lines of its own. */
const LEEWAY = 0.15;

/** The file's lines that have a customer, for DuckDB. Times are milliseconds, as in a job. */
export const WITH_LINES = `
  WITH lines AS (
    SELECT invoice, stock_code AS product, customer_id::INTEGER AS customer, country, ts, epoch_ms(ts)::DOUBLE AS time,
           quantity * unit_price * 1000 AS mills
    FROM read_csv($file, types = { 'invoice': 'VARCHAR', 'ts': 'TIMESTAMP', 'unit_price': 'DECIMAL(18, 4)' })
    WHERE customer_id IS NOT NULL
  ), sales AS (FROM lines WHERE invoice NOT LIKE 'C%')`;

/** A cancellation's line refunds the order in which its customer last bought that product, as in last-order.test.ts. */
export const WITH_REFUNDS = `${WITH_LINES},
  refunds AS (
    SELECT c.customer, first(s.invoice ORDER BY s.ts DESC, s.invoice DESC) AS invoice, c.time AS refundedAt
    FROM lines c JOIN sales s ON s.customer = c.customer AND s.product = c.product AND s.ts < c.ts
    WHERE c.invoice LIKE 'C%'
    GROUP BY c.customer, c.product, c.time
  )`;

/** Returns the folder that the job has committed its results to. */
export async function finishThroughKills(job: string): Promise<string> {
  const root = folderWith();
  const launch = (workers: number, share: number): Child =>
    run(
      root,
      fileURLToPath(new URL(`jobs/${job}`, import.meta.url)),
      ...['--dir', 'state', '--workers', String(workers), '--checkpoint', '30ms', '--json'],
      ...['--param', `file=${file}`, '--param', `share=${share}`],
    );
  const read = join(root, 'read');
  // Parsing the rows at each poll would cost more than the job does.
  const committed = (): number =>
    total(committedFiles(read).map((name) => statSync(join(read, name)).size)) / '0\n'.length;

  for (const { workers, killAt } of RUNS) {
    expect(committed()).toBeLessThan(LINES * killAt);
    const child = launch(workers, killAt + LEEWAY);
    await child.until(() => committed() >= LINES * killAt);
    await child.crash();
  }
  const unread = LINES - committed();
  const summary = JSON.parse((await launch(2, 1).ended).stderr);
  expect(summary).toMatchObject({ state: 'finished', resumedFrom: expect.any(Number), rejects: [], warnings: [] });
  expect(summary.recordsIn).toBeGreaterThan(0);
  expect(summary.recordsIn).toBeLessThanOrEqual(unread);
  expect(committed()).toBe(LINES);
  return root;
}
