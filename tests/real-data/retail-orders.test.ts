import { expect, test } from 'vitest';
import { expectSameRows, Scene } from '../harness/scene.js';
import { dataFile } from './data-file.js';
import { askDuckDb } from './duckdb.js';
import revenue from './jobs/revenue.js';

const file = dataFile('retail-orders.csv');

type Day = { country: string; start: number; lines: number; revenue: number };

const REVENUE = `
  SELECT country, epoch_ms(date_trunc('day', ts)::TIMESTAMP)::DOUBLE AS start, count(*)::INTEGER AS lines,
         sum(quantity * unit_price)::DOUBLE AS revenue
  FROM read_csv($file, types = { 'invoice': 'VARCHAR', 'ts': 'TIMESTAMP', 'unit_price': 'DECIMAL(18, 4)' })
  GROUP BY ALL`;

/** DuckDB sums decimals exactly, and a sum of doubles is off in its last digits. Adding 0 turns -0 into 0. */
function rounded({ country, start, lines, revenue }: Day): Day {
  return { country, start, lines, revenue: Math.round(revenue * 10_000) + 0 };
}

test.each([1, 2, 4])("on %i workers, revenue per country and day equals DuckDB's", async (workers) => {
  const scene = new Scene<{ file: string }>(revenue, { file });
  expect(await scene.finish({ workers })).toMatchObject({ recordsIn: 31_763, rejects: [], warnings: [] });
  expectSameRows(scene.rows<Day>().map(rounded), (await askDuckDb<Day>(REVENUE, { file })).map(rounded));
});
