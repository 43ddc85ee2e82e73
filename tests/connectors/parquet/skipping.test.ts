import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parquetSource } from '../../../src/connectors/parquet/source.js';
import { context, readAll, readsOf, temporaryFolder } from '../drive.js';
import { query } from '../duckdb.js';

const GROUP_ROWS = 2048;
const COLUMNS = {
  ...{ n: 'bigint?', huge: 'bigint?', real: 'float?', name: 'string?', day: 'date?', at: 'time?' },
  ...{ late: 'int32?', cents: 'float?', part: 'int32?' },
} as const;
const TESTS = {
  ...{ '=': (a, b) => a === b, '<>': (a, b) => a !== b, '<': (a, b) => a < b },
  ...{ '<=': (a, b) => a <= b, '>': (a, b) => a > b, '>=': (a, b) => a >= b },
};

async function written(): Promise<string> {
  const dir = join(temporaryFolder(), 'part=7');
  mkdirSync(dir);
  const select = `select i - 3000 as n, 9007199254738000 + i as huge, if(i = 5000, 'nan'::double, i // 2048) as real,
    ['a', 'b', 'bé', '𝄞'][i // 2048 + 1] || if(i % 3 = 0, '', repeat('é', 200)) as name, date '1969-12-01' + (i // 100)::int as day,
    make_timestamp((i - 4000) * 700) as "at", if(i < 2048, null, i // 4096)::int as late, (i / 100)::decimal(9, 2) as cents
    from range(${4 * GROUP_ROWS}) numbers(i)`;
  await query(`copy (${select}) to '${join(dir, 'in.parquet')}' (format parquet, row_group_size ${GROUP_ROWS})`);
  return join(dir, 'in.parquet');
}

const rowsOf = (path, conditions, columns = COLUMNS) => readAll(parquetSource(path, columns, {}, conditions)).records;

test('no row that meets a condition is left out', async () => {
  const path = await written();
  const all = rowsOf(path, []);
  expect(all[8000]).toMatchObject({ n: 5000, huge: 9_007_199_254_746_000n, day: Date.UTC(1970, 1, 19), at: 2800 });
  const nearEdges = fc.tuple(fc.nat(4), fc.integer({ min: -2, max: 1 })).map(([n, by]) => n * GROUP_ROWS + by);
  const property = fc.property(
    fc.constantFrom(...Object.keys(COLUMNS)),
    fc.constantFrom(...Object.keys(TESTS)),
    nearEdges,
    (column, operator, row) => {
      const value = all[row]?.[column] ?? null;
      fc.pre(value !== null);
      const meets = (own) => own[column] !== null && TESTS[operator](own[column], value);
      const read = rowsOf(path, [{ column, operator, value }], { [column]: COLUMNS[column] } as never);
      expect(read.filter(meets).length).toBe(all.filter(meets).length);
    },
  );
  fc.assert(property, { seed: 23, numRuns: 250 });
});

test('the row groups whose bounds rule a condition out are not read', async () => {
  const path = await written();
  const groupsRead = (column, operator, value) => rowsOf(path, [{ column, operator, value }]).length / GROUP_ROWS;
  expect([
    groupsRead('n', '=', 0),
    groupsRead('huge', '>', 9_007_199_254_746_000n),
    groupsRead('real', '<', 0),
    // DuckDB writes no bounds for the last group's text.
    groupsRead('name', '<', 'b'),
    groupsRead('day', '<', Date.UTC(1969, 11, 2)),
    groupsRead('at', '>=', 2800),
    groupsRead('late', '<>', 1),
    groupsRead('part', '=', 8),
  ]).toEqual([1, 1, 1, 2, 1, 1, 1, 0]);
});

test('a reader resumes after the groups that it has passed over', async () => {
  const path = await written();
  const source = parquetSource(path, COLUMNS, {}, [{ column: 'n', operator: '>', value: 2000 }]);
  source.splits(context(), []);
  const [first] = readsOf(source, path);
  const rest = [...readsOf(source, path, first!.position)];
  const read = [first!, ...rest].flatMap(({ block }) => source.parse(block).records.map(({ n }) => n));
  expect(read).toEqual(Array.from({ length: 2 * GROUP_ROWS }, (_, i) => 2 * GROUP_ROWS - 3000 + i));
});
