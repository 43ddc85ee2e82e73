import { expect, test } from 'vitest';
import { SqlError } from '../../src/sql/errors.js';
import { planned } from './planned.js';

function errorOf(text: string): SqlError {
  try {
    planned(text);
  } catch (error) {
    if (error instanceof SqlError) return error;
    throw error;
  }
  throw new Error('It was not refused.');
}

const TUMBLE = "TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' DAY)";
const match = (body: string) => `SELECT * FROM orders MATCH_RECOGNIZE (ORDER BY ts ${body})`;

// A caret marks the place at which the error must point.
test.each([
  ['SELECT ^custmer FROM orders', 'There is no column named custmer. Did you mean customer?'],
  ['SELECT o.^QTY FROM orders o', 'Did you mean qty?'],
  ["SELECT id FROM orders WHERE ts ^> '2024-03-01T12:30:00Z'", "Write it like '2024-03-01 12:30:00'"],
  [
    'SELECT ^(SELECT MIN(n) FROM (SELECT COUNT(*) AS n FROM customers WHERE name = customer)) FROM orders',
    "An aggregate without GROUP BY that uses the outer query's columns",
  ],
  ['SELECT ^zzz FROM customers', 'The columns are name, city, tier.'],
  ['SELECT ^order2.id FROM orders', 'no table named order2. Did you mean orders?'],
  ['SELECT id FROM ^ordres', 'Did you mean orders?'],
  ['SELECT ^COALESE(id, 1) FROM orders', 'Did you mean COALESCE?'],
  ['SELECT ^CUONT(id) FROM orders', 'Did you mean COUNT?'],
  ['SELECT CAST(id AS ^STIRNG) FROM orders', 'Did you mean STRING?'],
  ['SELECT id ^FORM orders', 'Did you mean FROM?'],
  ['SELECT id FROM orders ^WERE id > 1', 'Did you mean WHERE?'],
  ['SELECT id, ^FROM orders', 'Expected an expression.'],
  ['SELECT (id + 1^', 'ends too soon'],
  ["SELECT ^'open FROM orders", 'no closing quote'],
  ['SELECT ^"id" FROM orders', 'Double quotes'],
  ['SELECT ^id FROM orders a JOIN orders b ON a.id = b.id', 'Write a.id or b.id.'],
  ['SELECT 1 FROM orders JOIN ^orders ON TRUE', 'Give one an alias.'],
  ['SELECT SUM(qty) + ^qty FROM orders GROUP BY customer', 'qty is neither in the GROUP BY nor inside an aggregate.'],
  ['SELECT id FROM orders WHERE ^SUM(qty) > 1', 'not allowed in WHERE'],
  ['SELECT SUM(^MAX(qty)) FROM orders', 'not allowed in the argument of an aggregate'],
  ['SELECT SUM(^customer) FROM orders', 'SUM needs a number, but this is of type STRING.'],
  ['SELECT id FROM orders WHERE ^qty', 'WHERE needs a condition'],
  ['SELECT id FROM orders ^UNION SELECT name, city FROM customers', 'has 1 columns, and the right side 2'],
  ['SELECT 1 FROM orders GROUP BY ^tags', 'ARRAY<STRING> is not supported'],
  ['SELECT ^ROW_NUMBER() OVER (ORDER BY qty) FROM orders', 'rownum <= 10'],
  ['SELECT ^LEAD(id) OVER (ORDER BY ts) FROM orders', 'LEAD on a stream is not supported'],
  ['SELECT ^SUM(id) OVER (ORDER BY price) FROM orders', 'needs a time attribute, and price is none'],
  [
    'SELECT SUM(id) OVER ^(ORDER BY ts ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) FROM orders',
    'CURRENT ROW is not supported',
  ],
  ["SELECT * FROM ^TUMBEL(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' DAY)", 'Did you mean TUMBLE?'],
  ['SELECT * FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), ^10)', 'needs a constant interval'],
  [`SELECT * FROM ^TUMBLE((SELECT * FROM ${TUMBLE}), DESCRIPTOR(ts), INTERVAL '1' DAY)`, 'ts is none'],
  ["SELECT * FROM ^TUMBLE(TABLE visits, DESCRIPTOR(ts), INTERVAL '1' DAY)", 'Declare a WATERMARK'],
  ['SELECT 1 FROM orders o ^JOIN customers FOR SYSTEM_TIME AS OF o.ts c ON customer = name', 'needs versions'],
  [
    'SELECT SUM(r) FROM (SELECT ^PROCTIME() AS p, 1 AS r FROM customers) GROUP BY p',
    'on rows that change is not supported',
  ],
  [
    'SELECT id FROM orders o WHERE ^EXISTS (SELECT 1 FROM customers WHERE tier = o.id LIMIT 1)',
    "outer query's columns is not supported",
  ],
  [match('^ALL ROWS PER MATCH PATTERN (A)'), 'ALL ROWS PER MATCH is not supported.'],
  [match('PATTERN (A ^| B)'), '| in a PATTERN is not supported.'],
  [match('PATTERN (A ^B+)'), 'A greedy quantifier at the end'],
  [match('PATTERN (UP DOWN) DEFINE UP AS ^DOWM.id > 1'), 'Did you mean DOWN?'],
  ['WITH ^RECURSIVE t AS (SELECT 1) SELECT * FROM t', 'WITH RECURSIVE is not supported.'],
  ['^UPDATE orders SET id = 1', 'UPDATE is not supported.'],
  ['CREATE VIEW v AS SELECT ^idd FROM orders', 'Did you mean id?'],
])('%s is refused there', (marked, message) => {
  const error = errorOf(marked.replace('^', ''));
  expect(error.message).toContain(message);
  expect([error.line, error.column]).toEqual([1, marked.indexOf('^') + 1]);
});

test('an error shows its line, with a mark under the place', () => {
  expect(errorOf('SELECT id,\n       qyt * 2\nFROM orders').message).toBe(
    'There is no column named qyt. Did you mean qty?\n  at line 2, column 8\n    qyt * 2\n    ^',
  );
});

test('input past the limits gets a clear refusal', () => {
  expect(errorOf(`SELECT ${'('.repeat(20_000)}1${')'.repeat(20_000)}`).message).toContain('nested too deeply');
  expect(errorOf(`SELECT 1 ${' '.repeat(1_000_000)}`).message).toContain('limited to 1000000 characters');
  const doubling = Array.from(
    { length: 40 },
    (_, i) => `CREATE VIEW v${i + 1} AS SELECT id FROM v${i} UNION ALL SELECT id FROM v${i}`,
  );
  expect(errorOf(['CREATE VIEW v0 AS SELECT id FROM orders', ...doubling].join(';')).message).toContain(
    'over 50000 columns',
  );
});
