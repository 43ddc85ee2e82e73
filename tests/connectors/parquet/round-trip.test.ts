import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { parquetMetadata } from 'hyparquet';
import { expect, test } from 'vitest';
import { files } from '../../../src/connectors/files/index.js';
import { parquet } from '../../../src/connectors/parquet/index.js';
import { type Table, tables, VALUES } from '../../formats/parquet/arbitraries.js';
import { readAll, temporaryFolder } from '../drive.js';
import { query } from '../duckdb.js';
import { pathsIn, publish, upTo } from '../files/sinking.js';

async function written({ columns, rows }: Table, compression: 'zstd' | 'snappy'): Promise<string> {
  const dir = temporaryFolder();
  await publish(files(dir, { format: 'parquet', columns, compression }), rows as never[]);
  return join(dir, pathsIn(dir)[0]!);
}

function expectRows(path: string, { columns, rows }: Table): void {
  const { records, rejects } = readAll(parquet(path, columns));
  const wrong = rows.findIndex((row, i) => !isDeepStrictEqual(row, records[i]));
  expect([rejects, records.length, records[wrong]]).toEqual([[], rows.length, rows[wrong]]);
}

const compressions = fc.constantFrom('zstd', 'snappy');

test('whatever files() writes as Parquet, parquet() reads back equal', () => {
  const rowCounts = fc.oneof({ arbitrary: fc.integer({ min: 1, max: 150 }), weight: 30 }, fc.constant(18_000));
  return fc.assert(
    fc.asyncProperty(tables(Object.keys(VALUES), rowCounts), compressions, async (table, compression) =>
      expectRows(await written(table, compression), table),
    ),
    { seed: 23, numRuns: 80, endOnFailure: true },
  );
});

test('DuckDB writes the same rows and bounds again, and its file is read back equal too', () => {
  // DuckDB counts times in microseconds, and may keep a NaN or -0 as another that it takes for equal.
  const types = Object.keys(VALUES).filter((type) => !/^time(?::|$)|^float/.test(type));
  const versions = fc.constantFrom('v1', 'v2');
  return fc.assert(
    fc.asyncProperty(tables(types, fc.integer({ min: 1, max: 150 })), versions, async (table, version) => {
      const path = await written(table, 'zstd');
      await query(`copy (from '${path}') to '${path}.copy' (format parquet, parquet_version ${version})`);
      expectRows(`${path}.copy`, table);
      const bounds = (file: string) =>
        query(`select stats_min_value, stats_max_value, stats_null_count from parquet_metadata('${file}')
          where type <> 'BYTE_ARRAY' order by column_id`);
      expect(await bounds(path)).toEqual(await bounds(`${path}.copy`));
    }),
    { seed: 23, numRuns: 25, endOnFailure: true },
  );
});

test('bounds order text by its bytes and integers by all 64 bits, and have both zeros and no NaN', async () => {
  const rows = [
    { text: '\uffff', x: 0, n: 1 },
    { text: '𝄞', x: Number.NaN, n: 2 ** 31 },
    { text: 'a', x: 0, n: 2 },
  ];
  const path = await written({ columns: { text: 'string', x: 'float', n: 'int' }, rows }, 'zstd');
  const { columns } = parquetMetadata(new Uint8Array(readFileSync(path)).buffer).row_groups[0]!;
  expect(columns.map(({ meta_data }) => meta_data!.statistics)).toMatchObject([
    { min_value: 'a', max_value: '𝄞' },
    { min_value: -0, max_value: 0 },
    { min_value: 1n, max_value: 2n ** 31n },
  ]);
});

test('columns of many pages, with nulls and wide dictionaries, are read alike by parquet() and DuckDB', async () => {
  const rows = upTo(20_000).map((n) => ({
    few: n % 5 === 0 ? null : (n * n) % 1009,
    all: n % 3 === 0 ? null : `t${n}`,
  }));
  const table: Table = { columns: { few: 'int32?', all: 'string?' }, rows };
  const dir = temporaryFolder();
  const sink = files(dir, { format: 'parquet', columns: table.columns });
  await publish(sink, rows as never[]);
  const path = join(dir, pathsIn(dir)[0]!);
  expectRows(path, table);
  expect(JSON.stringify(await query(`from '${path}'`))).toBe(JSON.stringify(rows));
});

test('a time that 64 bits cannot count is a reject, and does not reach the writer', () => {
  const { check } = files(temporaryFolder(), { format: 'parquet', columns: { at: 'timestamp(9)' } });
  expect(check!({ at: '2300-01-01' })).toContain("The column 'at' holds only times that 64");
});
