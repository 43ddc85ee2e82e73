import { join } from 'node:path';
import { expect, test } from 'vitest';
import { committedRows } from '../harness/feed.js';
import { expectSameRows } from '../harness/scene.js';
import { askDuckDb } from './duckdb.js';
import { file, finishThroughKills } from './kills.js';

const LINES = `
  WITH lines AS (
    SELECT *, quantity::INTEGER * unit_price AS amount
    FROM read_csv($file, types = { 'invoice': 'VARCHAR', 'ts': 'TIMESTAMP', 'unit_price': 'DECIMAL(10, 3)' })
  )`;

/** Products with equal revenue are in the order of their first field, as in a group. */
const TOP = `${LINES}
  SELECT country, row_number() OVER (PARTITION BY country ORDER BY sum(amount) DESC, stock_code)::INTEGER AS place,
         stock_code, sum(amount)::VARCHAR AS revenue
  FROM lines GROUP BY country, stock_code QUALIFY place <= 10`;

const PERCENTILES = `${LINES}
  SELECT epoch_ms(date_trunc('hour', ts))::DOUBLE AS start, quantile_cont(amount::DOUBLE, 0.5) AS p50,
         quantile_cont(amount::DOUBLE, 0.95) AS p95, quantile_cont(amount::DOUBLE, 0.99) AS p99
  FROM lines WHERE quantity > 0 GROUP BY 1 ORDER BY 1`;

const REVENUE = `${LINES},
  steps AS (
    SELECT day, day + to_minutes(10 * step) AS closing
    FROM (SELECT DISTINCT ts::DATE::TIMESTAMP AS day FROM lines), range(1, 145) steps(step)
  )
  SELECT epoch_ms(day)::DOUBLE AS start, epoch_ms(closing)::DOUBLE AS "end", true AS final, sum(amount)::VARCHAR AS revenue
  FROM steps JOIN lines ON ts::DATE::TIMESTAMP = day AND ts < closing GROUP BY day, closing`;

const FUNNEL = `${LINES},
  customers AS (
    SELECT date_trunc('hour', min(ts)) AS opening, count(DISTINCT invoice) AS orders
    FROM lines WHERE customer_id IS NOT NULL AND quantity > 0 GROUP BY customer_id
  )
  SELECT epoch_ms(opening)::DOUBLE AS start, epoch_ms(opening + INTERVAL 1 HOUR)::DOUBLE AS "end",
         count(*)::INTEGER AS ordered, count_if(orders >= 2)::INTEGER AS returned, count_if(orders >= 5)::INTEGER AS regular
  FROM customers GROUP BY opening`;

type Country = { country: string; best: { stock_code: string; revenue: string }[] };
type Hour = { start: number; p50: number; p95: number; p99: number };

test("through kills and rescales, the four results of the sales board equal DuckDB's", async () => {
  const root = await finishThroughKills('sales-board.ts');
  const rowsIn = <Row>(name: string): Row[] => committedRows<Row>(join(root, name));

  const places = rowsIn<Country>('top').flatMap(({ country, best }) =>
    best.map(({ stock_code, revenue }, i) => ({ country, place: i + 1, stock_code, revenue })),
  );
  expectSameRows(places, await askDuckDb(TOP, { file }));
  expectSameRows(rowsIn('revenue'), await askDuckDb(REVENUE, { file }));
  expectSameRows(rowsIn('funnel'), await askDuckDb(FUNNEL, { file }));

  // The two interpolate with different roundings.
  const near = (value: number): unknown => expect.closeTo(value, 8);
  const hours = await askDuckDb<Hour>(PERCENTILES, { file });
  expect(rowsIn<Hour>('percentiles').sort((a, b) => a.start - b.start)).toEqual(
    hours.map(({ start, p50, p95, p99 }) => ({ start, p50: near(p50), p95: near(p95), p99: near(p99) })),
  );
});
