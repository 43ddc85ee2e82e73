import { join } from 'node:path';
import type { Change } from 'millrace';
import { expect, test } from 'vitest';
import { committedRows } from '../harness/feed.js';
import { expectSameRows } from '../harness/scene.js';
import { replayed } from '../operators/table/support.js';
import { askDuckDb } from './duckdb.js';
import { file, finishThroughKills, WITH_LINES } from './kills.js';

type LastOrder = { customer: number; lastPaidAt: number | null };

/**
 * A cancellation does not name its order. The rule here is that each of its lines refunds, in whole, the order in which
 * the customer last bought that product before; of two in one minute, the one with the higher invoice number.
 */
const LAST_ORDERS = `${WITH_LINES},
  refunded AS (
    SELECT first(s.invoice ORDER BY s.ts DESC, s.invoice DESC) AS invoice
    FROM lines c JOIN sales s ON s.customer = c.customer AND s.product = c.product AND s.ts < c.ts
    WHERE c.invoice LIKE 'C%'
    GROUP BY c.customer, c.product, c.ts
  )
  SELECT customer, max(time) FILTER (invoice NOT IN (FROM refunded)) AS lastPaidAt, max(time) AS ignoringRefunds
  FROM sales GROUP BY customer`;

test("through kills and rescales, each customer's last order that was not refunded equals DuckDB's", async () => {
  const expected = await askDuckDb<LastOrder & { ignoringRefunds: number }>(LAST_ORDERS, { file });
  const changed = expected.filter(({ lastPaidAt, ignoringRefunds }) => lastPaidAt !== ignoringRefunds);
  expect(changed.filter(({ lastPaidAt }) => lastPaidAt !== null).length).toBeGreaterThan(10);
  expect(changed.filter(({ lastPaidAt }) => lastPaidAt === null).length).toBeGreaterThan(10);

  const root = await finishThroughKills('last-order.ts');
  const changes = committedRows<Change<LastOrder, ['customer']>>(join(root, 'changes'));
  expectSameRows(
    [...replayed(changes, ({ customer }) => String(customer)).values()],
    expected.map(({ customer, lastPaidAt }) => ({ customer, lastPaidAt })),
  );
});
