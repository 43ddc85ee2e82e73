import { join } from 'node:path';
import { expect, test } from 'vitest';
import { committedRows } from '../harness/feed.js';
import { expectSameRows } from '../harness/scene.js';
import { askDuckDb } from './duckdb.js';
import { file, finishThroughKills, WITH_LINES } from './kills.js';

type Month = { country: string | null; start: number } & Record<'exact' | 'compact' | 'estimate' | 'rough', number>;

// The rows without a country are the whole shop's.
const CUSTOMERS = `${WITH_LINES}
  SELECT country, start, count(DISTINCT customer)::INTEGER AS exact, exact AS compact
  FROM (SELECT *, epoch_ms(date_trunc('month', ts)::TIMESTAMP)::DOUBLE AS start FROM lines)
  GROUP BY start, ROLLUP (country)`;

test("through kills and rescales, monthly distinct customers equal DuckDB's, or are within three standard errors", async () => {
  const root = await finishThroughKills('monthly-customers.ts');
  const months = committedRows<Month>(join(root, 'months'));
  expectSameRows(
    months.map(({ country, start, exact, compact }) => ({ country, start, exact, compact })),
    await askDuckDb(CUSTOMERS, { file }),
  );
  expect(months.filter(({ exact, estimate }) => !(Math.abs(estimate - exact) <= exact * 0.03))).toEqual([]);
  expect(months.filter(({ exact, rough }) => !(Math.abs(rough - exact) <= exact * 0.3))).toEqual([]);
  expect(months.some(({ exact, rough }) => rough !== exact)).toBe(true);
});
