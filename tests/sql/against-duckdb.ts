/** Holds what a query leaves of random streams to what DuckDB makes of the same tables at rest. */
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { runCase } from '../conformance/sql/run-case.js';
import { type TestTable, tablesOf } from './tables.js';

const every = (seconds: number) => `INTERVAL '${seconds}' SECOND`;
const tumble = (table: string, size: number) => `TUMBLE(TABLE ${table}, DESCRIPTOR(ts), ${every(size)})`;
const hop = (table: string, step: number, size: number) =>
  `HOP(TABLE ${table}, DESCRIPTOR(ts), ${every(step)}, ${every(size)})`;
const cumulate = (table: string, step: number, size: number) =>
  `CUMULATE(TABLE ${table}, DESCRIPTOR(ts), ${every(step)}, ${every(size)})`;
const session = (table: string, gap: number) => `SESSION(TABLE ${table} PARTITION BY k, DESCRIPTOR(ts), ${every(gap)})`;
const top = (from: string, partition: string, order: string, condition: string, columns = '*') =>
  `SELECT ${columns} FROM (SELECT *, ROW_NUMBER() OVER (${partition && `PARTITION BY ${partition}`} ORDER BY ${order}) AS rn FROM ${from}) WHERE ${condition}`;
const WINDOW = 'window_start, window_end';
const JOINS = ['INNER', 'LEFT', 'RIGHT', 'FULL'];
const TOTALS = '(SELECT k, SUM(n) AS n, COUNT(*) AS c FROM a GROUP BY k)';
const FRAMES = ['', 'ROWS 2 PRECEDING', 'ROWS CURRENT ROW', `RANGE BETWEEN ${every(4)} PRECEDING AND CURRENT ROW`];

/** A pair has the query as Flink and as DuckDB write it. */
const QUERIES: (string | [string, string])[] = [
  'SELECT k, COUNT(*), COUNT(n), SUM(n), SUM(price), MIN(price), MAX(price), MIN(ts), AVG(x), MAX(k) FROM a GROUP BY k',
  'SELECT n, COUNT(DISTINCT k), SUM(DISTINCT price), AVG(DISTINCT x), VAR_POP(x), STDDEV_SAMP(x) FROM a GROUP BY n',
  'SELECT x, n > 2, price, COUNT(*) FILTER (WHERE n > 1), MIN(k) FILTER (WHERE id > 3) FROM a GROUP BY x, n > 2, price',
  'SELECT k, COUNT(*), SUM(n), MIN(n), MAX(sku), COUNT(DISTINCT n), SUM(DISTINCT n) FROM s GROUP BY k',
  'SELECT n, MIN(k), MAX(k), VAR_SAMP(CAST(sku AS DOUBLE)), SUM(CAST(sku AS DECIMAL(6, 2))) FROM s GROUP BY n',
  ['SELECT k, PERCENTILE(n, 0.25) FROM s GROUP BY k', 'SELECT k, quantile_cont(n, 0.25) FROM s GROUP BY k'],
  ['SELECT COUNT(DISTINCT k, n) FROM a', 'SELECT COUNT(DISTINCT (k, n)) FROM a WHERE k IS NOT NULL AND n IS NOT NULL'],
  'SELECT k, n, GROUPING(k, n), COUNT(*) FROM a GROUP BY CUBE (k, n)',
  'SELECT k, n, SUM(sku) FROM s GROUP BY GROUPING SETS ((k), (n), (k, n)) HAVING k IS NULL OR n > 1',
  'SELECT n + 1 AS m, COUNT(*) AS c FROM a GROUP BY 1 HAVING c > 2',
  'SELECT DISTINCT k, n FROM s',
  `SELECT c, MAX(n), COUNT(*) FROM ${TOTALS} WHERE n > 8 GROUP BY c`,
  ...['UNION', 'UNION ALL', 'INTERSECT', 'INTERSECT ALL', 'EXCEPT', 'EXCEPT ALL'].flatMap((operation) => [
    `SELECT k, n FROM a ${operation} SELECT k, n FROM b`,
    `SELECT * FROM (SELECT n FROM a ${operation} SELECT n FROM s) WHERE n < 4`,
  ]),
  ...JOINS.flatMap((type) => [
    `SELECT a.k, b.n FROM a ${type} JOIN b ON a.k = b.k AND a.n > b.n AND a.id > 5 AND b.id < 20`,
    `SELECT a.n, s.n FROM a ${type} JOIN s ON a.k = s.k AND a.n <> s.n WHERE s.n IS NULL OR a.id > 3`,
    `SELECT t.k, t.c, s.sku FROM ${TOTALS} t ${type} JOIN s ON t.k IS NOT DISTINCT FROM s.k AND t.c > s.sku`,
    `SELECT n, s.n, sku, other FROM s ${type} JOIN (SELECT n, sku AS other FROM s WHERE sku > 2) USING (n)`,
    `SELECT a.id, b.id FROM a ${type} JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts - ${every(3)} AND a.ts + ${every(2)} AND a.n <= b.n`,
    `SELECT a.id, b.id FROM a ${type} JOIN b ON a.n = b.n AND b.ts > a.ts + ${every(1)} AND b.ts < a.ts + ${every(9)}`,
    `SELECT l.id, r.id FROM ${hop('a', 3, 6)} l ${type} JOIN ${hop('b', 3, 6)} r ON l.window_start = r.window_start AND l.window_end = r.window_end AND l.k = r.k AND l.n >= r.n`,
  ]),
  'SELECT a.id, b.id FROM a JOIN b ON a.x = b.n',
  'SELECT a.id, s.sku FROM a, s WHERE a.price > s.n * 2',
  'SELECT * FROM (SELECT k, n FROM a) NATURAL JOIN s',
  ...['IN', 'NOT IN'].flatMap((test) => [
    `SELECT id FROM a WHERE n ${test} (SELECT n FROM s WHERE sku < 3)`,
    `SELECT id FROM a WHERE n ${test} (SELECT n FROM b WHERE b.k = a.k AND b.id < 9)`,
    `SELECT id, n ${test} (SELECT n FROM s WHERE sku > 4) FROM a`,
    `SELECT k FROM a GROUP BY k HAVING COUNT(*) ${test} (SELECT sku FROM s)`,
  ]),
  ...['EXISTS', 'NOT EXISTS'].flatMap((test) => [
    `SELECT sku FROM s WHERE ${test} (SELECT * FROM a WHERE a.k = s.k AND a.n > s.n + 2)`,
    `SELECT id FROM a WHERE n = 1 OR ${test} (SELECT 1 FROM s WHERE s.n = a.n)`,
    `SELECT id, window_end FROM ${tumble('a', 5)} l WHERE ${test} (SELECT 1 FROM ${tumble('b', 5)} r WHERE l.k = r.k AND l.window_start = r.window_start AND l.window_end = r.window_end)`,
  ]),
  'SELECT id, n > ALL (SELECT n FROM s WHERE sku < 2), n <= ANY (SELECT n FROM s) FROM a WHERE id >= ALL (SELECT sku FROM s)',
  'SELECT id FROM a WHERE x > (SELECT AVG(x) FROM a)',
  'SELECT id FROM a l WHERE price = (SELECT MAX(price) FROM a WHERE k = l.k)',
  'SELECT id, (SELECT COUNT(*) + 1 FROM s WHERE s.k = a.k), (SELECT k FROM s WHERE sku = a.n) FROM a',
  // An aggregate without GROUP BY has one row, also for an outer row that no row belongs to. One with GROUP BY has none.
  ...[
    'COUNT(*) FROM s WHERE s.sku = a.id',
    'MAX(n) FROM s WHERE s.sku = a.id',
    'COUNT(*) FROM s WHERE sku > 99',
    'COUNT(*) + a.n FROM s WHERE s.k = a.k HAVING COUNT(*) < a.n',
    '12 % COUNT(*) FROM s WHERE s.sku = a.id HAVING COUNT(*) > 0',
    'COUNT(*) FROM s WHERE s.sku = a.id GROUP BY s.sku',
    'COALESCE(SUM(n), 0) FROM s WHERE s.sku = a.id GROUP BY s.sku',
  ].flatMap((inner) => [
    `SELECT id, (SELECT ${inner}), EXISTS (SELECT ${inner}), n > ALL (SELECT ${inner}) FROM a`,
    `SELECT id FROM a WHERE n NOT IN (SELECT ${inner}) AND EXISTS (SELECT ${inner})`,
  ]),
  ...['rn <= 3', 'rn = 2', 'rn BETWEEN 2 AND 4', '3 > rn AND n > 1'].flatMap((condition) => [
    top('a', 'k', 'n DESC, id', condition),
    top('s', '', 'n NULLS LAST, sku DESC', condition),
    top('s', 'k', 'n, sku', condition, 'sku, n'),
    top('a', 'k', 'ts', condition, 'id'),
    top('a', 'n', 'ts DESC', condition, 'id'),
    top(hop('a', 4, 8), WINDOW, 'price DESC, id', condition, 'id, rn, window_end'),
  ]),
  top('a', 'k, n', 'ts DESC', 'rn = 1'),
  'SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts), RANK() OVER (ORDER BY ts) FROM a',
  'SELECT k, SUM(n) AS total FROM a GROUP BY k ORDER BY total DESC, k LIMIT 2 OFFSET 1',
  'SELECT k, COUNT(*) AS c FROM s GROUP BY k QUALIFY ROW_NUMBER() OVER (ORDER BY COUNT(*) DESC, k) <= 2',
  'SELECT id FROM a ORDER BY ts LIMIT 5',
  ...FRAMES.map(
    (
      frame,
    ) => `SELECT id, COUNT(n) OVER w, SUM(price) OVER w, MIN(n) OVER w, MAX(price) OVER w, AVG(x) OVER w, VAR_POP(x) OVER w,
      COUNT(DISTINCT n) OVER w, FIRST_VALUE(n IGNORE NULLS) OVER w, LAST_VALUE(n IGNORE NULLS) OVER w FROM a WINDOW w AS (PARTITION BY k ORDER BY ts ${frame})`,
  ),
  'SELECT id, LAG(n, 2, -1) OVER (PARTITION BY k ORDER BY ts), SUM(n) OVER (ORDER BY ts ROWS 1 PRECEDING) FROM a',
  `SELECT id, SUM(n) OVER w, DENSE_RANK() OVER w, RANK() OVER w FROM ${tumble('a', 4)} WINDOW w AS (PARTITION BY k ORDER BY window_time)`,
  ...[tumble('a', 4), hop('a', 2, 6), hop('a', 3, 7), cumulate('a', 2, 10), session('a', 3)].flatMap((windows) => [
    `SELECT k, ${WINDOW}, COUNT(*), SUM(price), MAX(price), MIN(CAST(n AS STRING)), COUNT(DISTINCT n), SUM(DISTINCT n), STDDEV_POP(x) FROM ${windows} GROUP BY k, ${WINDOW}`,
    `SELECT id, ${WINDOW}, window_time FROM ${windows} WHERE n > 1`,
    `SELECT ${WINDOW}, COUNT(*) FROM ${windows} WHERE ts > window_start + ${every(1)} GROUP BY ${WINDOW}`,
  ]),
  `SELECT ${WINDOW}, k, SUM(n) FROM ${tumble('a', 8)} GROUP BY ${WINDOW}, ROLLUP (k)`,
  `SELECT DISTINCT ${WINDOW}, k FROM ${hop('a', 4, 8)}`,
  `WITH l AS (${top('a', 'k', 'ts DESC', 'rn = 1')}) SELECT window_end, COUNT(*) FROM ${tumble('l', 4)} GROUP BY ${WINDOW}`,
  ...['a', 'b'].map(
    (
      side,
    ) => `WITH j AS (SELECT a.n, ${side}.ts FROM a JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts - ${every(7)} AND a.ts + ${every(9)})
      SELECT window_end, COUNT(*), SUM(n) FROM ${tumble('j', 3)} GROUP BY ${WINDOW}`,
  ),
  [
    'WITH v AS (SELECT * FROM b QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) = 1) SELECT a.id, v.id FROM a LEFT JOIN v FOR SYSTEM_TIME AS OF a.ts ON a.k = v.k AND v.n > 1',
    'SELECT a.id, CASE WHEN b.n > 1 THEN b.id END FROM a ASOF LEFT JOIN b ON a.k = b.k AND a.ts >= b.ts',
  ],
  [
    'WITH v AS (SELECT * FROM b QUALIFY ROW_NUMBER() OVER (PARTITION BY n ORDER BY ts) = 1) SELECT a.id, v.id FROM a JOIN v FOR SYSTEM_TIME AS OF a.ts ON a.n = v.n',
    'SELECT a.id, v.id FROM a JOIN (SELECT * FROM b QUALIFY ROW_NUMBER() OVER (PARTITION BY n ORDER BY ts) = 1) v ON a.n = v.n AND a.ts >= v.ts',
  ],
  [
    `SELECT k, HOP_START(ts, ${every(2)}, ${every(4)}), SUM(n) FROM a GROUP BY HOP(ts, ${every(2)}, ${every(4)}), k`,
    `SELECT k, window_start, SUM(n) FROM ${hop('a', 2, 4)} GROUP BY k, window_start`,
  ],
  [
    `SELECT k, SESSION_END(ts, ${every(2)}), COUNT(*) FROM a GROUP BY k, SESSION(ts, ${every(2)})`,
    `SELECT k, window_end, COUNT(*) FROM ${session('a', 2)} GROUP BY k, window_end`,
  ],
  [
    'SELECT sku, v FROM s CROSS JOIN UNNEST(ARRAY[n, sku]) AS t (v) WHERE v > 1',
    'SELECT * FROM (SELECT sku, unnest([n, sku]) AS v FROM s) WHERE v > 1',
  ],
];

/** Writes the window functions out in plain SQL. */
function forDuckDb(query: string): string {
  const call =
    /(TUMBLE|HOP|CUMULATE|SESSION)\(TABLE (\w+)[^,]*, DESCRIPTOR\(ts\), INTERVAL '(\d+)' SECOND(?:, INTERVAL '(\d+)' SECOND)?\)/g;
  return query.replace(call, (_, kind, table, first, second = first) => {
    const [step, size] = [first * 1000, second * 1000];
    const rows = `(SELECT *, epoch_ms(ts) AS t FROM ${table})`;
    const windows =
      {
        SESSION: `SELECT *, MIN(t) OVER (PARTITION BY k, part) AS lo, MAX(t) OVER (PARTITION BY k, part) + ${step} AS hi FROM (SELECT *, SUM(gap) OVER (PARTITION BY k ORDER BY t) AS part
        FROM (SELECT *, COALESCE(t - LAG(t) OVER (PARTITION BY k ORDER BY t) > ${step}, true)::INT AS gap FROM ${rows}))`,
        CUMULATE: `SELECT *, t - t % ${size} AS lo, lo + i * ${step} AS hi FROM ${rows}, range(1, ${size / step + 1}) r(i) WHERE hi > t`,
      }[kind as string] ??
      `SELECT *, t - t % ${step} - i * ${step} AS lo, lo + ${size} AS hi FROM ${rows}, range(9) r(i) WHERE hi > t`;
    return `(SELECT *, epoch_ms(lo) AS window_start, epoch_ms(hi) AS window_end, epoch_ms(hi - 1) AS window_time FROM (${windows}))`;
  });
}

async function duckDbWith(tables: readonly TestTable[]) {
  const connection = await (
    await DuckDBInstance.create(':memory:', { threads: '1', default_null_order: 'nulls_first_on_asc_last_on_desc' })
  ).connect();
  for (const { name, columns, last } of tables) {
    const rows = last.map(
      (row) => `(${row.map((value) => (typeof value === 'string' ? `'${value}'` : String(value)))})`,
    );
    await connection.run(
      `CREATE TABLE ${name} (${columns.replace('TIMESTAMP(3)', 'TIMESTAMP')}); INSERT INTO ${name} VALUES ${rows}`,
    );
  }
  return connection;
}

function canonical(rows: readonly (readonly unknown[])[]): string[] {
  const plain = (value: unknown) => {
    if (typeof value === 'string' && /^\d{4}-/.test(value)) return Date.parse(`${value}Z`);
    const isNumber = typeof value === 'number' || (typeof value === 'string' && /^-?\d/.test(value));
    return isNumber ? Math.round(Number(value) * 1e6 + 0.123) / 1e6 : value;
  };
  return rows.map((row) => JSON.stringify(row.map(plain))).sort();
}

export function testAgainstDuckDb(seed: number, restores: boolean, changes?: 'merged' | 'last'): void {
  const tables = tablesOf(seed);
  const duckDb = duckDbWith(tables);
  test.each(QUERIES.map((query) => (typeof query === 'string' ? [query, query] : query)))(
    `seed ${seed}, ${changes ?? 'all'} changes: %s`,
    async (query, theirs) => {
      const expected = (await (await duckDb).runAndReadAll(forDuckDb(theirs))).getRowsJson();
      const read = tables.filter(({ name }) => new RegExp(`\\b${name}\\b`).test(query));
      expect(canonical(await runCase({ tables: read, query }, { restores, seed, changes }))).toEqual(
        canonical(expected),
      );
    },
  );
}
