/** What is in the files, as our reader and DuckDB see it. */
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { paimon } from 'millrace/paimon';
import { expect, test } from 'vitest';
import { askDuckDb } from '../../real-data/duckdb.js';
import { rows, schema } from './every-type.js';
import { filesIn, HandSink, newPath, rowsOf, sorted, writeTo } from './support.js';

const dataIn = (path: string): string[] => filesIn(path, /data-.*parquet$/).map((name) => join(path, name));
const from = (path: string): string =>
  `read_parquet([${dataIn(path).map((file) => `'${file}'`)}], hive_partitioning = false, filename = true)`;
const simple = {
  columns: { id: 'int', v: 'string?' },
  key: ['id'],
  options: { bucket: 1, 'write-only': true },
} as const;

test('the extremes of every type come back, also to a program that declares nothing', async () => {
  const path = newPath();
  await writeTo(paimon(path, schema), rows);
  expect(await rowsOf(paimon(path, schema))).toEqual(sorted(rows));
  const untyped = rows.map((row) => ({ ...row, whole: row.whole === null ? null : BigInt(row.whole!) }));
  expect(await rowsOf(paimon(path))).toEqual(sorted(untyped));
});

test('DuckDB reads the same values from the data files', async () => {
  const path = newPath();
  await writeTo(paimon(path, schema), rows);
  const found = await askDuckDb(
    `SELECT day::VARCHAR AS day, name, flag, hex(raw) AS raw, tiny, small, medium, whole::DOUBLE AS whole, huge,
       single::VARCHAR::DOUBLE AS single, "double", epoch_ms("at")::DOUBLE AS "at", replace(fine::VARCHAR, ' ', 'T') AS fine,
       cents::VARCHAR AS cents, money::VARCHAR AS money, wide::VARCHAR AS wide
     FROM ${from(path)} WHERE _KEY_name = name AND _VALUE_KIND = 0`,
    {},
  );
  const hex = (raw) => raw && Buffer.from(raw).toString('hex').toUpperCase();
  expect(sorted(found)).toEqual(sorted(rows.map((row) => ({ ...row, raw: hex(row.raw) }))));
});

test('DuckDB merges our files into our rows, before compaction and after, and finds each file sorted', async () => {
  const path = newPath();
  const options = { bucket: 2, 'write-only': true, 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 };
  const table = paimon(path, { columns: { id: 'string', v: 'int32' }, key: ['id'], options });
  const letters = ['a', 'é', '\uffee', '\u{1f600}'];
  const batch = (round: number) =>
    Array.from({ length: 20_000 }, (_, i) => {
      const n = (i * 7919 + round * 104_729) % 50_000;
      return { id: `${letters[n % 4]}${n}`, v: round, _kind: (n + round) % 11 === 0 ? '-D' : '+I' };
    });
  await writeTo(table, batch(0), batch(1), batch(2));
  const check = async (): Promise<void> => {
    const merged = await askDuckDb<{ id: string; v: number }>(
      `SELECT id, v FROM ${from(path)} QUALIFY row_number() OVER (PARTITION BY id ORDER BY _SEQUENCE_NUMBER DESC) = 1 AND _VALUE_KIND = 0`,
      {},
    );
    const ours = new Map();
    for await (const { id, v } of table.read()) ours.set(id, v);
    expect(merged.length).toBeGreaterThan(20_000);
    expect(ours.size).toBe(merged.length);
    expect(merged.filter(({ id, v }) => ours.get(id) !== v)).toEqual([]);
    const source = from(path).replace('filename', 'file_row_number = true, filename');
    const query = `SELECT id FROM ${source} QUALIFY lag(encode(id)) OVER (PARTITION BY filename ORDER BY file_row_number) >= encode(id)`;
    expect(await askDuckDb(query, {})).toEqual([]);
  };
  await check();
  await table.compact({ full: true });
  await table.expire();
  expect(dataIn(path)).toHaveLength(2);
  await check();
});

test('one buffer bounds many partitions, and writes before the checkpoint', async () => {
  const path = newPath();
  const table = paimon(path, {
    columns: { p: 'int', id: 'int' },
    key: ['p', 'id'],
    partitionBy: ['p'],
    options: { bucket: 1 },
  });
  const records = Array.from({ length: 600 }, (_, id) => ({ p: id % 20, id }));
  await new HandSink(table, { bufferBytes: 40_000 }).write(records);
  expect(dataIn(path).length).toBeGreaterThan(30);
  expect(await rowsOf(table)).toEqual(sorted(records));
});

test('columns are matched by id after a rename, a drop and an addition', async () => {
  const path = newPath();
  await writeTo(paimon(path, { ...simple, columns: { id: 'int', gone: 'int?', v: 'string?' } }), [
    { id: 1, gone: 5, v: 'kept' },
  ]);
  const file = JSON.parse(readFileSync(join(path, 'schema/schema-0'), 'utf8'));
  const fields = [file.fields[0], { id: 3, name: 'gone', type: 'INT' }, { ...file.fields[2], name: 'w' }];
  writeFileSync(join(path, 'schema/schema-1'), JSON.stringify({ ...file, id: 1, fields, highestFieldId: 3 }));
  expect(await rowsOf(paimon(path))).toEqual([{ id: 1n, gone: null, w: 'kept' }]);
});

test('hints that are stale, wrong or missing change nothing', async () => {
  const path = newPath();
  const table = paimon(path, simple);
  await writeTo(table, [{ id: 1 }], [{ id: 2 }]);
  for (const hint of ['1', '99', 'nonsense', '']) {
    writeFileSync(join(path, 'snapshot/LATEST'), hint);
    expect(await rowsOf(table)).toHaveLength(2);
  }
});

test.each([/data-/, /manifest-[^l]/, /manifest-list-.*-2$/])(
  'a file %s that is cut short or gone is named',
  async (pattern) => {
    const path = newPath();
    const table = paimon(path, simple);
    await writeTo(table, [{ id: 1 }]);
    const [name] = filesIn(path, pattern);
    truncateSync(join(path, name!), 100);
    await expect(rowsOf(table)).rejects.toThrow(`${name} of the table ${path} is damaged`);
    rmSync(join(path, name!));
    await expect(rowsOf(table)).rejects.toThrow(`lacks the file ${name}`);
  },
);

test('a page that is larger than the parts in which a file is fetched is read', async () => {
  const table = paimon(newPath(), simple);
  const v = createHash('shake128', { outputLength: 1_500_000 }).digest('base64');
  await writeTo(table, [{ id: 1, v }]);
  expect((await rowsOf(table)).map((row) => row.v === v)).toEqual([true]);
});
