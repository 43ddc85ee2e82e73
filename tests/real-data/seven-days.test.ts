import { join } from 'node:path';
import { test } from 'vitest';
import { committedRows } from '../harness/feed.js';
import { expectSameRows } from '../harness/scene.js';
import { askDuckDb } from './duckdb.js';
import { file, finishThroughKills, WITH_LINES } from './kills.js';

/** An answer is due for each sale, for a customer's first line of a day, and when a day's row expires. */
const ANSWERS = `${WITH_LINES},
  due AS (
    SELECT customer, ts FROM sales
    UNION ALL SELECT customer, min(ts) FROM lines GROUP BY customer, ts::DATE
    UNION ALL SELECT customer, max(ts) + INTERVAL 8 DAY AS expiry FROM sales GROUP BY customer, ts::DATE
      HAVING expiry < (SELECT max(ts) FROM lines)
  ),
  totals AS (
    SELECT d.customer, d.ts, count(DISTINCT invoice)::INTEGER AS orders, coalesce(sum(mills), 0)::DOUBLE AS mills
    FROM (SELECT DISTINCT * FROM due) d
    LEFT JOIN sales s ON s.customer = d.customer AND s.ts <= d.ts AND s.ts::DATE > d.ts::DATE - 7
    GROUP BY ALL
  )
  SELECT customer, epoch_ms(ts)::DOUBLE AS "at", orders, mills FROM due JOIN totals USING (customer, ts)`;

const WINDOWS = `${WITH_LINES}
  SELECT customer, epoch_ms(opening)::DOUBLE AS start, epoch_ms(opening + INTERVAL 7 DAY)::DOUBLE AS "end", true AS final,
         count(DISTINCT invoice)::INTEGER AS orders, sum(mills)::DOUBLE AS mills
  FROM (SELECT *, (ts::DATE - back::INTEGER)::TIMESTAMP AS opening FROM sales, range(7) days(back))
  GROUP BY customer, opening`;

test("through kills and rescales, 7-day orders and revenue by a table and by a sliding window equal DuckDB's", async () => {
  const root = await finishThroughKills('seven-days.ts');
  expectSameRows(committedRows(join(root, 'answers')), await askDuckDb(ANSWERS, { file }));
  expectSameRows(committedRows(join(root, 'windows')), await askDuckDb(WINDOWS, { file }));
});
