/** Runs each script of examples/sql and its TypeScript form on retail-orders.csv. The script is killed twice on the way. */
import { appendFileSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ms } from 'millrace';
import { type PaimonColumns, paimon } from 'millrace/paimon';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Child, folderWith, MAIN, ROOT } from '../harness/child.js';
import { committedRows } from '../harness/feed.js';
import { expectSameRows } from '../harness/scene.js';
import { askDuckDb } from './duckdb.js';
import { file, WITH_LINES, WITH_REFUNDS } from './kills.js';

type Row = Record<string, unknown>;

interface Form {
  /** The arguments of `millrace`. */
  readonly command: readonly string[];
  answers(root: string): Promise<Row[]>;
}

interface Example {
  /** In the order of arrival, each with the file that it is added to. */
  readonly lines: readonly { file: string; text: string }[];
  /** DuckDB's rows. They tell when a job that follows its files has caught up. */
  readonly expected: Row[];
  readonly script: Form;
  readonly program: Form;
}

const KILLED_WORKERS = [2, 3];
const PATIENCE = { timeout: 100_000, interval: 500 };

const example = (path: string): string => join(ROOT, 'examples', path);

function feed(root: string, lines: Example['lines']): void {
  for (const name of new Set(lines.map((line) => line.file))) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    appendFileSync(join(root, name), lines.flatMap((line) => (line.file === name ? `${line.text}\n` : [])).join(''));
  }
}

function launch(root: string, { command }: Form, workers: number): Child {
  const flags = ['--dir', 'state', '--workers', `${workers}`, '--checkpoint', '100ms', '--json'];
  return new Child(root, [process.execPath, MAIN, ...command, ...flags]);
}

async function whileRunning(child: Child, check: () => Promise<void>): Promise<void> {
  const waiting = vi.waitFor(check, PATIENCE);
  await Promise.race([waiting, child.succeeded().then(() => waiting)]);
}

async function finish(root: string, form: Form, expected: Row[]): Promise<{ rows: Row[]; summary: Row }> {
  const child = launch(root, form, 1);
  await whileRunning(child, async () => expectSameRows(await form.answers(root), expected));
  const summary = JSON.parse((await child.kill('SIGINT')).stderr);
  expect(summary).toMatchObject({ restarts: 0, rejects: [] });
  return { rows: await form.answers(root), summary };
}

async function expectEqualForms({ lines, expected, script, program }: Example): Promise<void> {
  expect(expected.length).toBeGreaterThan(50);
  const root = folderWith();
  const size = Math.ceil(lines.length / (2 * KILLED_WORKERS.length + 1));
  const slices = Array.from({ length: 2 * KILLED_WORKERS.length + 1 }, (_, i) => lines.slice(i * size, (i + 1) * size));
  const committed = async () => JSON.stringify(await script.answers(root).catch(() => []));
  for (const workers of KILLED_WORKERS) {
    // Each run commits new answers, and is killed at its first checkpoint after more input has come.
    const before = await committed();
    feed(root, slices.shift()!);
    const child = launch(root, script, workers);
    await whileRunning(child, async () => expect([before, '[]']).not.toContain(await committed()));
    const manifests = () =>
      readdirSync(join(root, 'state/checkpoints'))
        .filter((name) => name.endsWith('.manifest'))
        .join();
    feed(root, slices.shift()!);
    const known = manifests();
    await child.until(() => manifests() !== known);
    await child.crash();
  }
  feed(root, slices.shift()!);
  const { rows, summary } = await finish(root, script, expected);
  expect(summary).toMatchObject({ resumedFrom: expect.any(Number) });

  const other = folderWith();
  feed(other, lines);
  expectSameRows(rows, (await finish(other, program, expected)).rows);
}

async function rowsIn(path: string, columns: PaimonColumns, key: string[]): Promise<Row[]> {
  const rows: Row[] = [];
  if (existsSync(path)) for await (const row of paimon(path, { columns, key }).read()) rows.push(row);
  return rows;
}

const jsonLine = (folder: string, record: Row) => ({ file: `${folder}/a.jsonl`, text: JSON.stringify(record) });

test('last-order.sql equals its TypeScript form', { timeout: 300_000 }, async () => {
  // The data has no sellers, so the first digit of a product's code stands for one.
  const WITH_ORDERS = `${WITH_REFUNDS},
    orders AS (
      SELECT customer::VARCHAR AS buyer, product[1] AS seller, invoice AS "order", max(time) AS paidAt, max(refundedAt) AS refundedAt
      FROM sales LEFT JOIN refunds USING (customer, invoice) GROUP BY ALL)`;
  const orders = await askDuckDb<Row>(`${WITH_ORDERS} FROM orders ORDER BY hash("order"), seller`, { file });
  const payments = orders.map(({ refundedAt, ...paid }) => jsonLine('paid', paid));
  const refunds = orders
    .map(({ paidAt, ...refund }) => (refund.refundedAt === null ? [] : jsonLine('refunds', refund)))
    .reverse();
  const answers = (root: string) =>
    rowsIn(join(root, 'warehouse/last-order'), { buyer: 'string', seller: 'string', lastPaidAt: 'time?' }, [
      'buyer',
      'seller',
    ]);
  await expectEqualForms({
    // Half of the refunds come before their payments.
    lines: payments.flatMap((payment, i) => [payment].concat(refunds[i]!)),
    expected: await askDuckDb(
      `${WITH_ORDERS} SELECT buyer, seller, max(paidAt) FILTER (refundedAt IS NULL) AS lastPaidAt FROM orders GROUP BY ALL`,
      { file },
    ),
    script: { command: ['sql', example('sql/last-order.sql')], answers },
    program: { command: ['run', example('paimon/last-order-sink.ts')], answers },
  });
});

test('n-day-gmv.sql equals its TypeScript form', { timeout: 300_000 }, async () => {
  // Partitions expire by the clock. In this zone, that of seven days ago in Shanghai has at least eight hours left.
  vi.stubEnv('TZ', 'UTC');
  onTestFinished(() => void vi.unstubAllEnvs());
  const [DAY, SHANGHAI] = [ms('1d'), ms('8h')];
  const start = (Math.floor((Date.now() + SHANGHAI) / DAY) - 7) * DAY - SHANGHAI;
  // So the file's year is pressed into the last eight days. A cancellation counts as a visit.
  const WITH_EVENTS = `${WITH_LINES},
    events AS (
      SELECT customer::VARCHAR AS buyer, if(invoice LIKE 'C%', NULL, product[1]) AS category, round(mills / 10)::INTEGER AS cents,
             ${start} + floor((time - min(time) OVER ()) / (max(time) OVER () - min(time) OVER ()) * ${8 * DAY - 1}) AS "at"
      FROM lines)`;
  const dayOf = (time: string) => `floor((${time} + ${SHANGHAI}) / ${DAY})`;
  const events = await askDuckDb<Row>(`${WITH_EVENTS} FROM events ORDER BY "at"`, { file });
  const gmv = (root: string, columns: PaimonColumns, key: string[]) =>
    rowsIn(join(root, 'warehouse/gmv'), { buyer: 'string', asOf: 'time?', ...columns }, key);
  await expectEqualForms({
    lines: events.map((event) =>
      event.category === null ? jsonLine('visits', { buyer: event.buyer, at: event.at }) : jsonLine('orders', event),
    ),
    expected: await askDuckDb(
      `${WITH_EVENTS}
       SELECT buyer, "asOf", category, count(*)::INTEGER AS orders, sum(cents)::DOUBLE AS cents
       FROM (SELECT *, max("at") OVER (PARTITION BY buyer) AS "asOf" FROM events)
       WHERE category IS NOT NULL AND ${dayOf('"at"')} > ${dayOf('"asOf"')} - 7 GROUP BY ALL`,
      { file },
    ),
    script: {
      command: ['sql', example('sql/n-day-gmv.sql')],
      answers: (root) => gmv(root, { category: 'string', orders: 'int?', cents: 'int?' }, ['buyer', 'category']),
    },
    program: {
      command: ['run', example('paimon/n-day-gmv-sink.ts'), '--param', 'days=7'],
      answers: async (root) =>
        (await gmv(root, { totals: 'string' }, ['buyer'])).flatMap(({ buyer, asOf, totals }) =>
          Object.entries<Row>(JSON.parse(totals as string)).map(([category, sums]) => ({
            buyer,
            asOf,
            category,
            ...sums,
          })),
        ),
    },
  });
});

test('monthly-uv.sql equals its TypeScript form', { timeout: 300_000 }, async () => {
  const views = await askDuckDb<{ text: string }>(
    `${WITH_LINES} SELECT concat_ws(',', country, customer, (time / 1000)::BIGINT) AS text FROM lines ORDER BY time`,
    { file },
  );
  // The script follows its file, so only a later view ends the last month.
  const texts = ['site,user,at', ...views.map(({ text }) => text), `later,1,${Date.parse('2012-02-01') / 1000}`];
  const answers = async (root: string) =>
    committedRows<Row>(join(root, 'out/uv')).flatMap(({ site, month, exact, estimate }) => {
      expect(Math.abs(Number(estimate) - Number(exact))).toBeLessThanOrEqual(Math.max(1, Number(exact) * 0.05));
      return site === 'later' ? [] : { site, month, exact };
    });
  await expectEqualForms({
    lines: texts.map((text) => ({ file: 'views/a.csv', text })),
    expected: await askDuckDb(
      `${WITH_LINES} SELECT country AS site, strftime(ts + INTERVAL 8 HOUR, '%Y-%m') AS month, count(DISTINCT customer)::INTEGER AS exact FROM lines GROUP BY ALL`,
      { file },
    ),
    script: { command: ['sql', example('sql/monthly-uv.sql')], answers },
    program: { command: ['run', example('monthly-uv.ts')], answers },
  });
});
