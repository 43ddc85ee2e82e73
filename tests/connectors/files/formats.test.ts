import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csv, files } from '../../../src/connectors/files/index.js';
import { Child, ROOT } from '../../harness/child.js';
import { readAll, temporaryFolder } from '../drive.js';
import { query } from '../duckdb.js';
import { prepare, publish, textsIn, upTo } from './sinking.js';

const COLUMNS = {
  ...{ text: 'string?', yes: 'boolean?', n: 'int?', n32: 'int32?', n16: 'int16?', n8: 'int8?', big: 'bigint?' },
  ...{ x: 'float?', x32: 'float32?', at: 'time?', day: 'date?', wall: 'timestamp(6)?', fine: 'timestamp(9)?' },
  ...{ small: 'decimal(5,2)?', price: 'decimal(18,4)?', wide: 'decimal(38,10)?' },
} as const;
const FULL = {
  ...{ text: '№ "1",\n\\', yes: true, n: -(2 ** 53) + 1, n32: -(2 ** 31), n16: 32_767, n8: -128, big: 2n ** 63n - 1n },
  ...{ x: 0.1 + 0.2, x32: 0.1, at: Date.UTC(2024, 0, 31, 23, 59, 59, 7), day: '1969-12-31' },
  ...{ wall: '2024-01-31T12:00:00.000001', fine: '1969-12-31T23:59:59.999999999' },
  ...{ small: '-999.99', price: '12.5', wide: '-1234567890123456789012345678.0123456789' },
};
const AS_TEXT = {
  ...Object.fromEntries(Object.entries(FULL).map(([name, value]) => [name, String(value)])),
  ...{ at: '2024-01-31 23:59:59.007+00', wall: '2024-01-31 12:00:00.000001', fine: '1969-12-31 23:59:59.999999999' },
  price: '12.5000',
};
const NULLS = Object.fromEntries(Object.keys(FULL).map((name) => [name, null]));
const SQL_TYPES = [
  ...['VARCHAR', 'BOOLEAN', 'BIGINT', 'INTEGER', 'SMALLINT', 'TINYINT', 'BIGINT', 'DOUBLE', 'FLOAT'],
  ...['TIMESTAMP WITH TIME ZONE', 'DATE', 'TIMESTAMP', 'TIMESTAMP_NS'],
  ...['DECIMAL(5,2)', 'DECIMAL(18,4)', 'DECIMAL(38,10)'],
];

test.each(['zstd', 'snappy'] as const)('DuckDB reads every type from Parquet in %s', async (compression) => {
  const dir = temporaryFolder();
  await publish(files(dir, { format: 'parquet', columns: COLUMNS, compression }), [FULL], [{}, { text: '', x: -0 }]);
  const all = `'${dir}/*.parquet'`;
  expect((await query(`describe from ${all}`)).map((column) => column.column_type)).toEqual(SQL_TYPES);
  expect(await query(`select columns(*)::varchar from ${all}`)).toEqual([
    AS_TEXT,
    NULLS,
    { ...NULLS, text: '', x: '-0.0' },
  ]);
  expect(await query(`select distinct lower(compression) as compression from parquet_metadata(${all})`)).toEqual([
    { compression },
  ]);
});

test('DuckDB reads every type from CSV, and tells null from empty text', async () => {
  const dir = temporaryFolder();
  await publish(files(dir, { format: 'csv', columns: COLUMNS }), [FULL], [{}, { text: '' }]);
  const all = `read_csv('${dir}/*.csv', types = ${JSON.stringify(SQL_TYPES).replaceAll('"', "'")}, allow_quoted_nulls = false)`;
  // Straight from the file, a cast to text would skip the types.
  await query(`create table loaded as from ${all}`);
  expect(await query('select columns(*)::varchar from loaded')).toEqual([AS_TEXT, NULLS, { ...NULLS, text: '' }]);
});

test('small checkpoints share a row group, large ones have their own, and statistics hide no row', async () => {
  const dir = temporaryFolder();
  const sink = files(dir, { format: 'parquet', columns: { n: 'int', kind: 'string', raw: 'bytes' }, rollEvery: '1m' });
  const rows = upTo(18_040).map((n) => ({ n, kind: `k${n % 3}`, raw: Uint8Array.of(n) }));
  const ends = [10, 20, 9020, 18_020, 18_030, 18_040];
  await publish(sink, ...ends.map((end, i) => rows.slice(ends[i - 1] ?? 0, end)));
  const all = `'${dir}/*.parquet'`;
  const groups = await query(`select row_group_num_rows::int as n from parquet_metadata(${all}) where column_id = 0`);
  expect(groups.map(({ n }) => n)).toEqual([20, 9000, 9000, 20]);
  const read = await query(`select n::int as n, kind, hex(raw) as raw from ${all}`);
  expect(read).toEqual(rows.map((row) => ({ ...row, raw: Buffer.from(row.raw).toString('hex').toUpperCase() })));
  expect(await query(`select n::int as n from ${all} where n = 18020 and kind = 'k2'`)).toEqual([{ n: 18_020 }]);
});

test('csv() reads back what was written with the same columns', async () => {
  const dir = temporaryFolder();
  const columns = {
    a: 'string',
    b: 'float?',
    c: 'time',
    d: 'time:s',
    e: 'time:ms',
    f: 'bigint',
    g: 'boolean',
  } as const;
  const rows = [1.234, 1e21, 5e-324, null].map((b, i) => ({
    a: ' x ',
    b,
    c: i * 600 - 700,
    d: 1001,
    e: 7,
    f: -5n,
    g: false,
  }));
  await publish(files(dir, { format: 'csv', columns }), rows);
  expect(readAll(csv(join(dir, '*.csv'), columns))).toMatchObject({ records: rows, rejects: [] });
});

test.each([',', ';', '\t', '|'] as const)('any text survives CSV that is separated by %j', async (separator) => {
  const dir = temporaryFolder();
  const unit = fc.constantFrom(...'aé𝄞 ,;|\t\r\n\0"\'\\N=#\ufeff');
  const texts = ['\\N', ...fc.sample(fc.option(fc.string({ unit, maxLength: 4 })), { seed: 1, numRuns: 2000 })];
  const sink = files(dir, { format: 'csv', columns: { 'a,"': 'string?' }, separator, nullAs: '\\N', formulas: 'keep' });
  const rows = texts.map((text) => ({ 'a,"': text }));
  await publish(sink, rows);
  const cast = (text: string, { quoting }: { quoting: boolean }) => (text === '\\N' && !quoting ? null : text);
  expect(parse(textsIn(dir)[0]!, { columns: true, delimiter: separator, cast })).toEqual(rows);
});

test('text that a spreadsheet would run is escaped, and numbers are not', async () => {
  const dir = temporaryFolder();
  const texts = ['=1+1', '+A1', '-1+A1', '@SUM(A1)', ' =1', '\t1', '＝1', 'a;=1', '-12.5', 'a=b'];
  const sink = files(dir, { format: 'csv', columns: { '=t': 'string', n: 'int' } });
  await publish(
    sink,
    texts.map((text) => ({ '=t': text, n: -1 })),
  );
  const cells = ['=1+1', '+A1', '-1+A1', '@SUM(A1)', ' =1', '\t1', '＝1'].map((text) => `"'${text}"`);
  expect(textsIn(dir)).toEqual([`'=t,"n"\n${[...cells, '"a;=1"', '-12.5', 'a=b'].join(',-1\n')},-1\n`]);
});

test('a CSV file may go without a header, and without the fields that are not declared', async () => {
  const dir = temporaryFolder();
  const rows = [{ a: 1, b: null, c: 3 }];
  await publish(files(dir, { format: 'csv', columns: { b: 'int?', a: 'int' }, header: false, nullAs: 'NULL' }), rows);
  expect(textsIn(dir)).toEqual(['NULL,1\n']);
});

test.each([
  ['int', 1.5, 'needs a whole number'],
  ['int', 2 ** 53, 'needs a whole number'],
  ['int8', 128, 'within TINYINT'],
  ['bigint', 2n ** 63n, 'within BIGINT'],
  ['int', undefined, "declare it as 'int?'"],
  ['string', null, "declare it as 'string?'"],
  ['string', '\ud800', 'needs Unicode text'],
  ['time', new Date(0), 'needs whole milliseconds'],
  ['date', '2024-02-30', 'needs a date'],
  ['decimal(4,2)', '1.234', 'needs a DECIMAL(4, 2)'],
] as const)('a record that does not fit a column of %s with %s is named', async (type, value, problem) => {
  for (const format of ['csv', 'parquet'] as const) {
    const dir = temporaryFolder();
    const sink = files(dir, { format, columns: { id: 'int', v: type } });
    const error = await prepare(sink, [[{ id: 7, v: value as never }]]).catch((thrown) => thrown);
    expect(error.message).toMatch(/^The column 'v' .*\n {2}record: \{ id: 7, v: /);
    expect(error.message).toContain(problem);
    expect(error.cause).toBeUndefined();
    expect(readdirSync(dir)).toEqual([]);
  }
});

test('a record that is no object, and a time beyond 64 bits of nanoseconds, are named', async () => {
  const sink = files(temporaryFolder(), { format: 'parquet', columns: { at: 'timestamp(9)?' } });
  await expect(prepare(sink, [[7 as never]])).rejects.toThrow(/is no object.*\n {2}record: 7/);
  await expect(prepare(sink, [[{ at: '2300-01-01' }]])).rejects.toThrow("The column 'at' holds only times that 64");
});

const columns = { a: 'int' };
test.each([
  [null, 'Give them as an object'],
  [{ format: 'orc' }, "Give it 'jsonl' or 'csv' or 'parquet'"],
  [{ columns }, "the format 'jsonl' has no option 'columns'"],
  [{ format: 'csv' }, 'files() needs columns'],
  [{ format: 'csv', columns: { a: 'number' } }, "unknown type 'number'"],
  [{ format: 'csv', columns: { a: 'bytes' } }, 'CSV cannot hold the bytes'],
  [{ format: 'csv', columns: { a: 'int?' } }, 'would be a blank line'],
  [{ format: 'csv', columns, nullAs: '0' }, 'a word that is no value'],
  [{ format: 'csv', columns, separator: '.' }, 'The separator option'],
  [{ format: 'parquet', columns, header: true }, "has no option 'header'"],
  [{ format: 'parquet', columns, compression: 'lzo' }, "Give it 'zstd' or 'snappy'"],
  [{ format: 'parquet', columns: { a: 'int', A: 'int' } }, 'differs only in case'],
  [{ partitionBy: 'day' }, "as in ['day']"],
  [{ partitionBy: ['../x'] }, 'cannot name a folder'],
  [{ partitionBy: ['_x'] }, 'cannot name a folder'],
  [{ rollSize: 1000 }, "such as '128MB'"],
  [{ rollEvery: '0s' }, 'must be above 0'],
])('the options %j are refused', (options, message) => {
  expect(() => files('out', options as never)).toThrow(message);
});

test('the Parquet libraries are loaded only once a Parquet sink opens', async () => {
  const hook = `export const resolve = (name, context, next) =>
    /hyparquet|zstd/.test(name) ? Promise.reject(new Error('loading')) : next(name, context)`;
  const program = `
    (await import('node:module')).register('data:text/javascript,${encodeURIComponent(hook).replaceAll("'", '%27')}');
    const sink = (await import('millrace')).files(process.argv[1], { format: 'parquet', columns: { a: 'int' } });
    console.log('made', await sink.open({}).catch((error) => error.message));`;
  const child = new Child(ROOT, [process.execPath, '--input-type=module', '-e', program, temporaryFolder()]);
  expect(await child.ended).toEqual({ code: 0, stdout: 'made loading\n', stderr: '' });
});
