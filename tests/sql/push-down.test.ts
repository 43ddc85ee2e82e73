import { expect, test } from 'vitest';
import type { ReadRequest } from '../../src/sql/contracts.js';
import { DDL, planned, plannerOf, stepsOf } from './planned.js';

/** What each source is asked for, and the ids of the steps with state. */
function built(...texts: string[]) {
  const requests: ReadRequest[] = [];
  const planner = plannerOf(DDL, (request) => requests.push(request));
  const steps = stepsOf(
    planner,
    texts.map((text) => planned(text, planner)),
  );
  const reads = requests.map(({ id, columns, filters, time, isBootstrap }) =>
    [
      `${id}(${columns.map(({ name }) => name)})`,
      ...filters.map((filter) => Object.values(filter).join(' ')),
      time && 'timed',
      isBootstrap && 'first',
    ]
      .filter(Boolean)
      .join('; '),
  );
  return { reads, steps: steps.filter(({ kind }) => kind === 'keyed').map(({ id }) => id) };
}

const TUMBLE = "TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' DAY)";

test.each([
  ['SELECT id FROM (SELECT *, price * 2 AS unused FROM orders) WHERE 2 < qty', ['orders(id,qty); qty > 2'], []],
  [
    "SELECT n FROM (SELECT customer, COUNT(*) n, SUM(price) FROM orders GROUP BY customer) WHERE customer = 'ann' AND n > 1",
    ['orders(customer); customer = ann'],
    ['q0.group'],
  ],
  [
    `SELECT window_end, SUM(qty) FROM ${TUMBLE} WHERE id <> 3 GROUP BY window_start, window_end`,
    ['orders(id,qty,ts); id <> 3; timed'],
    ['q0.window'],
  ],
  [
    `SELECT COUNT(*) FROM TUMBLE(TABLE 'visits', DESCRIPTOR(ts), INTERVAL '1' DAY) GROUP BY window_start, window_end`,
    ['visits(ts)'],
    ['q0.group'],
  ],
  // A condition on a row that can be replaced must not hide the replacement.
  [
    "SELECT id FROM orders, customers WHERE customer = name AND qty = 1 AND tier = 2 AND name >= 'b'",
    ['orders(id,customer,qty); qty = 1', 'customers(name,tier); name >= b'],
    ['q0.rows', 'q0.join'],
  ],
  [
    'SELECT a.id FROM orders a LEFT JOIN orders b ON a.id = b.qty AND a.id > 1 AND b.id > 1',
    ['orders(id,qty)'],
    ['q0.join'],
  ],
  [
    'SELECT id FROM orders QUALIFY ROW_NUMBER() OVER (PARTITION BY qty ORDER BY price) = 1 AND id > 4 AND qty > 5',
    ['orders(id,qty,price); qty > 5'],
    ['q0.top'],
  ],
  [
    'SELECT city FROM orders JOIN customers FOR SYSTEM_TIME AS OF now ON tier = qty',
    ['orders(qty)', 'customers(name,city,tier); first'],
    ['q0.rows', 'q0.rows-2', 'q0.lookup'],
  ],
  [
    'WITH t AS (SELECT qty, COUNT(*) n FROM orders GROUP BY qty) SELECT qty FROM t WHERE n = (SELECT MAX(n) FROM t)',
    ['orders(qty)'],
    ['q0.group', 'q0.group-2', 'q0.join'],
  ],
])('%s reads no more than it needs', (text, reads, steps) => {
  const own = built(text);
  expect(own.reads).toEqual(reads);
  expect(own.steps.sort()).toEqual([...steps].sort());
});

test('queries share a source, which skips only what none of them needs', () => {
  expect(
    built('SELECT id FROM orders WHERE qty > 1 AND id > 1', 'SELECT price FROM orders WHERE qty > 1').reads,
  ).toEqual(['orders(id,qty,price); qty > 1']);
});

test('a plan shows how each part is computed', () => {
  const query = planned(`SELECT a.customer, COUNT(*) AS n FROM orders a JOIN orders b
    ON a.id = b.qty AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' MINUTE AND a.price < b.price WHERE a.qty > 2 GROUP BY a.customer`);
  expect(query.explain().split('\n')).toEqual([
    'Result customer, n (rows change)',
    '  Aggregate COUNT(*) by customer',
    '    Join (interval, INNER) on id = qty from 0ms to 1m if price < price',
    '      Filter qty > 2',
    '        Read orders (id, customer, qty, price, ts) where qty > 2',
    '      Read orders (qty, price, ts)',
  ]);
});
