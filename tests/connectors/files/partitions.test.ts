import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { files } from '../../../src/connectors/files/index.js';
import { context, temporaryFolder } from '../drive.js';
import { query } from '../duckdb.js';
import { commit, pathsIn, prepare, publish, textsIn, upTo } from './sinking.js';

const foldersIn = (dir: string): string[] => [...new Set(pathsIn(dir).map(dirname))];

test('fields name nested folders, and all workers share one file in each', async () => {
  const dir = temporaryFolder();
  const sink = files(dir, { format: 'csv', columns: { n: 'int', ok: 'boolean?' }, partitionBy: ['day', 'ok'] });
  const row = (n: number) => ({ n, day: `2024-01-3${n % 2}`, ...(n < 3 && { ok: true }) });
  const prepared = [0, 1].map((worker) => prepare(sink, [[row(worker * 2), row(worker * 2 + 1)]], { worker }));
  await commit(sink, (await Promise.all(prepared)).flat());
  expect(foldersIn(dir)).toEqual([
    'day=2024-01-30/ok=true',
    'day=2024-01-31/ok=__HIVE_DEFAULT_PARTITION__',
    'day=2024-01-31/ok=true',
  ]);
  expect(textsIn(dir)).toEqual(['n,ok\n0,true\n2,true\n', 'n,ok\n3,\n', 'n,ok\n1,true\n']);
});

test('no value leaves its folder, hides a file or is taken for another', async () => {
  const outer = temporaryFolder();
  const dir = join(outer, 'out');
  const values = [
    ...['..', '.', '../../x', '/etc', 'a/b', 'a\\b', '\0', '', ' ', null, 'NULL', '__HIVE_DEFAULT_PARTITION__'],
    ...['.hidden', 'a.', 'x.parquet', 'a=b', '%41', '*', 'C:', '\n', 'é', 'e\u0301', '東'.repeat(24)],
    ...['shop', 'Shop', 'SHOP', 'A', 'a', 'x'.repeat(72), 'X'.repeat(72)],
  ];
  const field = 'f'.repeat(38);
  const sink = files(dir, { format: 'parquet', columns: { n: 'int32' }, partitionBy: [field] });
  const rows = values.map((value, n) => ({ n, [field]: value })) as never[];
  await publish(sink, rows.slice(0, -6));
  await publish(sink, rows.slice(-6));
  await publish(sink, rows.toReversed());

  expect(readdirSync(outer)).toEqual(['out']);
  const folders = readdirSync(dir);
  expect(new Set(folders.map((name) => name.toLowerCase())).size).toBe(values.length);
  expect(folders).toHaveLength(values.length);
  expect(folders.filter((name) => !/^f+=[\w%.-]*$/.test(name) || /\.(parquet)?$/.test(name))).toEqual([]);
  expect(await query(`from '${dir}/*/*.parquet' order by n`)).toEqual(rows.flatMap((row) => [row, row]));
});

test.each([
  ['x'.repeat(73), 'at most 72 bytes'],
  ['\ud800', 'Unicode text'],
  [undefined, 'text, a finite number'],
  [Number.NaN, 'text, a finite number'],
  [new Date(0), 'text, a finite number'],
])('the partition value %j is refused with its record', async (day, need) => {
  const sink = files(temporaryFolder(), { partitionBy: ['day'] });
  await expect(prepare(sink, [[{ day: day as never }]])).rejects.toThrow(
    new RegExp(`^The partition field 'day' needs ${need}.*\n  record: { day: `),
  );
});

test('many partitions take one open file, and no more memory than the sink is given', async () => {
  const dir = temporaryFolder();
  const sink = files(dir, { partitionBy: ['key'] });
  const writer = await sink.open(context({ bufferBytes: 50_000 }));
  const rows = upTo(3000).map((n) => ({ key: n % 100, text: String(n).padStart(100) }));
  await writer.write(rows);
  const [spool, ...others] = readdirSync(dir);
  expect(others).toEqual([]);
  expect(spool).toMatch(/^\..*\.pending$/);
  const spooledBytes = statSync(join(dir, spool!)).size;
  const prepared = await writer.prepare!(1);
  expect(statSync(join(dir, spool!)).size - spooledBytes).toBeLessThan(50_000);
  await commit(sink, [prepared]);
  expect(pathsIn(dir)).toHaveLength(100);
  expect(await query(`select key::int as key, text from '${dir}/*/*.jsonl' order by text`)).toEqual(rows);
});
