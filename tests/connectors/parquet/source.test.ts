import { copyFileSync, linkSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { files } from '../../../src/connectors/files/index.js';
import { parquet } from '../../../src/connectors/parquet/index.js';
import { OpenScans } from '../../../src/connectors/parquet/open-scans.js';
import type { BlockSource, Read } from '../../../src/contracts/connector.js';
import { columnOf } from '../../../src/formats/parquet/columns.js';
import type { FileColumnType } from '../../../src/formats/parquet/types.js';
import { readsOf as blockReadsOf, context, fileWith, temporaryFolder } from '../drive.js';
import { query } from '../duckdb.js';
import { publish, upTo } from '../files/sinking.js';

async function written(select: string, options = ''): Promise<string> {
  const path = join(temporaryFolder(), 'in.parquet');
  await query(`copy (${select}) to '${path}' (format parquet${options && `, ${options}`})`);
  return path;
}

function readsOf<Row>(source: BlockSource<Row>, path: string, from?: unknown): Generator<Read<Row, unknown>> {
  const reads = blockReadsOf(source, path, from);
  return (function* () {
    for (const { block, ...progress } of reads) yield { ...source.parse(structuredClone(block)), ...progress };
  })();
}

function readAll<Row>(source: BlockSource<Row>) {
  const reads = (source.splits(context(), []) as string[]).flatMap((path) => [...readsOf(source, path)]);
  return { records: reads.flatMap((read) => read.records), rejects: reads.flatMap((read) => read.rejects ?? []) };
}

const MS = Date.UTC(2024, 0, 31, 12, 0, 0, 123);
const AT = "'2024-01-31 12:00:00.123456789'";
const VALUES: [sql: string, type: FileColumnType, value: unknown][] = [
  ["'\ufeffé'", 'string', '\ufeffé'],
  ["'00112233-4455-6677-8899-aabbccddeeff'::uuid", 'string', '00112233-4455-6677-8899-aabbccddeeff'],
  ["'[1]'::json", 'string', '[1]'],
  ["'b'::enum('a', 'b')", 'string', 'b'],
  ["'\\xFF'::blob", 'bytes', Uint8Array.of(255)],
  ['true', 'boolean', true],
  ['-128::smallint', 'int8', -128],
  ['4294967295::uinteger', 'int', 2 ** 32 - 1],
  ['-9007199254740991', 'int', 1 - 2 ** 53],
  ['18446744073709551615::ubigint', 'bigint', 2n ** 64n - 1n],
  ['7::int', 'bigint', 7n],
  ['7::decimal(20,0)', 'int', 7],
  ['7', 'float', 7],
  ['0.1::float', 'float32', 0.1],
  ["'nan'::double", 'float', Number.NaN],
  ['-0.3::decimal(4,1)', 'float', -0.3],
  ['-1.5::decimal(4,1)', 'decimal(6,3)', '-1.500'],
  ['1.50::decimal(18,2)', 'decimal(2,1)', '1.5'],
  ["'-1234567890123456789012.345'::decimal(38,3)", 'decimal(38,3)', '-1234567890123456789012.345'],
  ["'1969-12-31'::date", 'date', '1969-12-31'],
  ["'1969-12-31'::date", 'time', -86_400_000],
  [`${AT}::timestamp_ms`, 'time', MS],
  [`${AT}::timestamp`, 'time', MS],
  [`${AT}::timestamptz`, 'time:s', MS],
  [`${AT}::timestamp_ns`, 'time', MS],
  [`${AT}::timestamp_ns`, 'timestamp(9)', '2024-01-31T12:00:00.123456789'],
  ["'1969-12-31 23:59:59.9999'::timestamp", 'time', -1],
  ['1706702400', 'time:s', MS - 123],
  [`${MS}`, 'time:ms', MS],
];

test.each([
  ...['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw'].map((codec) => `compression ${codec}`),
  'parquet_version v1, dictionary_size_limit 0',
  'parquet_version v2, dictionary_size_limit 0',
])('every type is read from what DuckDB writes with %s', async (options) => {
  const cells = VALUES.map(([sql], i) => `case when range <> 1 then ${sql} end as c${i}`);
  const path = await written(`select ${cells.join(', ')} from range(50)`, options);
  const columns = Object.fromEntries(VALUES.map(([, type], i) => [`c${i}`, `${type}?` as FileColumnType]));
  const row = (n: number) => Object.fromEntries(VALUES.map(([, , value], i) => [`c${i}`, n === 1 ? null : value]));
  expect(readAll(parquet(path, columns))).toEqual({ records: upTo(50).map(row), rejects: [] });
});

const ENCODINGS = ['PLAIN', 'RLE_DICTIONARY'] as const;

/** No library here writes INT96. Its pages are those of 12 fixed bytes, so only the type in the footer is changed. */
function int96File(encoding: (typeof ENCODINGS)[number], times: ([julianDay: number, nanos: bigint] | null)[]): string {
  const data = times.map((time) => {
    if (time === null) return null;
    const stored = Buffer.alloc(12);
    stored.writeBigInt64LE(time[1]);
    stored.writeInt32LE(time[0], 8);
    return stored;
  });
  const element = { name: 'at', type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12, repetition_type: 'OPTIONAL' } as const;
  const bytes = Buffer.from(
    parquetWriteBuffer({
      columnData: [{ name: 'at', data, encoding }],
      schema: [{ name: 'root', num_children: 1 }, element],
      statistics: false,
    }),
  );
  const footer = bytes.subarray(-8 - bytes.readUInt32LE(bytes.length - 8));
  footer.write(footer.toString('latin1').replaceAll('\x15\x0e', '\x15\x06'), 'latin1');
  return fileWith(bytes);
}

test.each(ENCODINGS)("Spark's INT96 in the encoding %s is its time or a reject, however far off", (encoding) => {
  // Spark counts microseconds from the first Julian day in 64 bits, which may overflow, and divides towards zero.
  const asSpark = (timeMs: bigint): [number, bigint] => {
    const micros = BigInt.asIntN(64, (timeMs + 2_440_588n * 86_400_000n) * 1000n);
    return [Number(micros / 86_400_000_000n), (micros % 86_400_000_000n) * 1000n];
  };
  const fitting = [Date.UTC(9999, 11, 31, 3), Date.UTC(-5000, 0, 1, 1), Date.UTC(200_000, 0, 1, 1)];
  const path = int96File(encoding, [...fitting.map(BigInt).map(asSpark), null, asSpark(9_089_380_393_200_000n)]);
  const { records, rejects } = readAll(parquet(path, { at: 'time?' }));
  expect(records).toEqual([...fitting, null].map((at) => ({ at })));
  expect(rejects).toMatchObject([{ message: expect.stringContaining('too far from 1970'), position: `${path}:5` }]);
});

test.each([
  ['Spark 2', { 'org.apache.spark.version': '2.4.8' }, 1],
  ['Spark 3 in its legacy mode', { 'org.apache.spark.version': '3.5.0', 'org.apache.spark.legacyDateTime': '' }, 1],
  ['Spark 3', { 'org.apache.spark.version': '3.5.0' }, 0],
])('an early date or time from %s is a reject if that counts it in the Julian calendar', (_, metadata, rejected) => {
  const days = ['1582-10-14', '1582-10-15'].map((day) => new Date(day));
  const path = fileWith(
    Buffer.from(
      parquetWriteBuffer({
        columnData: [
          { name: 'day', data: days },
          { name: 'at', data: days },
        ],
        schema: [
          { name: 'root', num_children: 2 },
          { name: 'day', type: 'INT32', converted_type: 'DATE', repetition_type: 'REQUIRED' },
          { name: 'at', type: 'INT64', converted_type: 'TIMESTAMP_MILLIS', repetition_type: 'REQUIRED' },
        ],
        kvMetadata: Object.entries(metadata).map(([key, value]) => ({ key, value })),
      }),
    ),
  );
  for (const name of ['day', 'at']) {
    const { records, rejects } = readAll(parquet(path, { [name]: 'time' }));
    expect(records).toEqual(days.slice(rejected).map((day) => ({ [name]: +day })));
    expect(rejects.filter(({ message }) => message.includes('Julian calendar'))).toHaveLength(rejected);
  }
});

test.each(ENCODINGS)('an INT96 in the encoding %s is a time', (encoding) => {
  const time: [number, bigint] = [2_460_341, 43_200_123_456_789n];
  const path = int96File(encoding, [time, time]);
  expect(readAll(parquet(path, { at: 'time' })).records).toEqual([{ at: MS }, { at: MS }]);
  expect(readAll(parquet(path, { at: 'timestamp(9)' })).records[0]).toEqual({ at: '2024-01-31T12:00:00.123456789' });
  return expect(query(`select epoch_ms("at")::double as ms from read_parquet('${path}') limit 1`)).resolves.toEqual([
    { ms: MS },
  ]);
});

test('a stored time that no Date holds has no value, and is not rounded to one', () => {
  const { toValue } = columnOf('at', 'time');
  expect([8.64e15, -8.64e15, 8.64e15 + 1, 2n ** 63n - 1n].map(toValue)).toEqual([
    8.64e15,
    -8.64e15,
    undefined,
    undefined,
  ]);
});

test('the zone applies only to times that are stored without one', async () => {
  const path = await written(`select ${AT}::timestamp as wall, ${AT}::timestamptz as instant`);
  const { records } = readAll(parquet(path, { wall: 'time', instant: 'time' }, { zone: 'Europe/Berlin' }));
  expect(records).toEqual([{ wall: MS - 3_600_000, instant: MS }]);
});

test.each([
  [
    '9007199254740992',
    'int',
    "holds 9007199254740992n, which is beyond what a number holds exactly (2^53 - 1). Read the column as 'bigint'.",
  ],
  ['9007199254740993', 'float', 'is beyond what a number holds'],
  ['128', 'int8', "does not fit 'int8'"],
  ['null::int', 'int', "is null. To allow that, declare it as 'int?'."],
  ['1.25', 'decimal(4,1)', "holds '1.25', which does not fit"],
  ['1000', 'decimal(4,1)', 'does not fit'],
  ["'\\xFF'::blob", 'string', 'is not UTF-8'],
  ["'infinity'::timestamp", 'time', 'too far from 1970'],
  ["'infinity'::date", 'date', 'too far from 1970'],
  [`${AT}::timestamp`, 'timestamp(3)', "Declare 'timestamp(6)'"],
  [`${MS}`, 'time:s', 'thousands of years away'],
] as const)('%s in a column of %s is a reject', async (sql, type, problem) => {
  const path = await written(`select 7 as id, ${sql} as v`);
  const { records, rejects } = readAll(parquet(path, { id: 'int', v: type }));
  expect(records).toEqual([]);
  expect(rejects).toMatchObject([
    { message: expect.stringMatching(/^The column 'v' /), record: { id: 7 }, position: `${path}:1` },
  ]);
  expect(rejects[0]!.message).toContain(problem);
});

test('positions count the rows of the file, rejects among them', async () => {
  const path = await written('select nullif(range, 2500) as n from range(3000)', 'row_group_size 2048');
  const last = [...readsOf(parquet(path, { n: 'int' }), path)].at(-1)!;
  expect(last.rejects).toMatchObject([{ position: `${path}:2501` }]);
  expect(last.locate!(last.records.findIndex(({ n }) => n === 2501))).toBe(`${path}:2502`);
});

test('a column is found as csv() finds it, and one that is missing or of another type is named', async () => {
  const path = await written(
    `select [1] as list, 1.5 as "Unit Price", {'a': 1} as s, 1 as a_b, 2 as "a b", '1:00'::time as t`,
  );
  const read = (columns: Record<string, FileColumnType>) => () => readAll(parquet(path, columns)).records;
  expect(read({ unitPrice: 'float', a_b: 'int' })()).toEqual([{ unitPrice: 1.5, a_b: 1 }]);
  expect(read({ a: 'int?' })).toThrow(`${path} has no column 'a'. Its columns are: 'list', 'Unit Price', 's', 'a_b',`);
  expect(read({ ab: 'int' })).toThrow("several columns like 'ab'");
  expect(read({ unitPrice: 'int' })).toThrow(
    `'Unit Price' of ${path} cannot be read as 'int'. Declare it as 'decimal(2,1)'`,
  );
  expect(read({ a_b: 'time' })).toThrow("cannot be read as 'time'");
  expect(read({ list: 'int' })).toThrow('is a list, a map or a struct');
  expect(read({ t: 'int' })).toThrow('is of the type TIME');
});

test("DuckDB's partition folders give their columns", async () => {
  const from = `(values (1, 'a/b é', '2024-01-31'::date, true), (2, '', null, false), (-3, null, null, null)) t(n, shop, day, ok)`;
  const dir = await written(`select *, 5 as v from ${from}`, 'partition_by (n, shop, day, ok)');
  const glob = join(dir, '**/*.parquet');
  expect(readAll(parquet(glob, { n: 'int', shop: 'string?', day: 'date?', ok: 'boolean?' })).records).toEqual([
    { n: -3, shop: null, day: null, ok: null },
    { n: 1, shop: 'a/b é', day: '2024-01-31', ok: true },
    { n: 2, shop: '', day: null, ok: false },
  ]);
  const { records, rejects } = readAll(parquet(glob, { v: 'int', day: 'time' }));
  expect([records, rejects.length]).toEqual([[{ v: 5, day: Date.UTC(2024, 0, 31) }], 2]);
  expect(() => readAll(parquet(glob, { shop: 'int?' }))).toThrow(
    "gives 'a/b é' for the column 'shop', which is no 'int'",
  );
});

test('what files() writes is read back, and a column in the file wins over its folder', async () => {
  const dir = join(temporaryFolder(), 'n=0');
  const columns = { n: 'bigint', at: 'time', price: 'decimal(20,2)?', text: 'string' } as const;
  const rows = ['A', 'a', '../x'].map((shop, n) => ({ shop, n: BigInt(n), at: MS, price: '0.10', text: shop }));
  await publish(files(dir, { format: 'parquet', columns, partitionBy: ['shop'] }), rows);
  const { records } = readAll(parquet(join(dir, '**/*.parquet'), { ...columns, shop: 'string' }));
  expect(records.sort((a, b) => Number(a.n - b.n))).toEqual(rows);
});

test('reading resumes after any read, where pages and row groups end at different rows', () => {
  const rows = upTo(2600).map((n) => ({ n, kind: `k${n % 5}`, text: n % 7 === 0 ? null : 'x'.repeat(n % 30) + n }));
  const columnData = (['n', 'kind', 'text'] as const).map((name) => ({ name, data: rows.map((row) => row[name]) }));
  const path = fileWith(new Uint8Array(parquetWriteBuffer({ columnData, rowGroupSize: [100, 450], pageSize: 3000 })));
  const source = parquet(path, { n: 'int', kind: 'string', text: 'string?' });
  const reads = [...readsOf(source, path)];
  expect(reads.length).toBeGreaterThan(5);
  let done = 0;
  for (const { records, position } of reads) {
    done += records.length;
    const rest = [...readsOf(source, path, structuredClone(position))].flatMap((read) => read.records);
    expect(JSON.stringify(rest)).toBe(JSON.stringify(rows.slice(done)));
  }
  expect(reads.flatMap((read) => read.records)).toEqual(rows);
  const pending = [source.size!(path)!, ...reads.map((read) => read.pending!)];
  expect(pending.filter((each, i) => each >= pending[i - 1]!)).toEqual([]);
  expect(pending.at(-1)).toBe(0);
});

test('only the declared columns are read, and only as far as they are needed', async () => {
  const columnData = ['a', 'b'].map((name) => ({ name, data: upTo(3000).map((n) => `${name}${n}`) }));
  const bytes = Buffer.from(
    parquetWriteBuffer({ columnData, codec: 'UNCOMPRESSED', rowGroupSize: 3000, pageSize: 3000 }),
  );
  const at = bytes.indexOf('b2990');
  const path = fileWith(bytes.fill(0xff, at - 4, at));
  expect(readAll(parquet(path, { a: 'string' })).records).toHaveLength(3000);
  const reads = readsOf(parquet(path, { b: 'string' }), path);
  expect(reads.next().value.records[0]).toEqual({ b: 'b0' });
  expect(() => [...reads]).toThrow(`${path} cannot be read as Parquet`);
});

test('a damaged footer loses no row in silence', async () => {
  const path = await written('select range as n from range(60)');
  const bytes = readFileSync(path);
  const outcomes = new Set<unknown>();
  for (let at = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8); at < bytes.length; at++) {
    writeFileSync(path, bytes.with(at, bytes[at]! ^ 1));
    try {
      outcomes.add(readAll(parquet(path, { n: 'int?' })).records.length);
    } catch (error) {
      outcomes.add((error as Error).message.includes(path) ? 'named' : error);
    }
  }
  expect(outcomes).toEqual(new Set([60, 'named']));
});

test('scans are given up, oldest first, to stay within their budget', () => {
  const scans = new OpenScans(100);
  const readers = [40, 40, 40].map((weightBytes) => ({ weightBytes }));
  for (const [i, reader] of readers.entries()) scans.keep(`${i}`, reader);
  expect(readers.map((reader, i) => scans.take(`${i}`) === reader)).toEqual([false, true, true]);
});

test('files that take turns, and do not fit in memory together, are each read whole', async () => {
  const first = await written("select range::int as n, 'x' || range as text from range(40000)");
  const paths = upTo(60).map((n) => `${first}.${n}`);
  for (const path of paths) linkSync(first, path);
  const source = parquet(first, { n: 'int', text: 'string' });
  let readers = paths.map((path) => ({ reads: readsOf(source, path), next: 0 }));
  const all = readers;
  const sizes = new Set<number>();
  while (readers.length > 0) {
    readers = readers.filter((reader) => {
      const { done, value } = reader.reads.next();
      for (const { n } of value?.records ?? []) if (n === reader.next) reader.next++;
      sizes.add(value?.records.length);
      return !done;
    });
  }
  expect(all.map(({ next }) => next)).toEqual(upTo(60).fill(40_000));
  expect(sizes).toContain(32_768);
});

test('a file that changes while it is read, or before it is resumed, is named', async () => {
  const select = (from: number) =>
    written(`select range as n from range(${from}, ${from + 3000})`, 'compression uncompressed');
  const [path, other] = [await select(0), await select(1)];
  const original = readFileSync(path);
  const source = parquet(path, { n: 'int' });
  const reads = readsOf(source, path);
  const { position } = reads.next().value;
  copyFileSync(other, path);
  expect(() => reads.next()).toThrow(`${path} was replaced or edited after the job had read 2048 rows of it`);
  expect(() => [...readsOf(source, path, position)]).toThrow('was replaced or edited');
  truncateSync(path, 1000);
  expect(() => [...readsOf(source, path, position)]).toThrow(`${path} became shorter`);
  writeFileSync(path, original);
  expect(readsOf(source, path, position).next().value.records[0]).toEqual({ n: 2048 });
  expect(() => [...readsOf(source, `${path}.gone`, position)]).toThrow(`${path}.gone is missing`);
});

test("workers that take a file's blocks in turn give its rows, and so does one that takes them backwards", async () => {
  const select = "select range as n, nullif(range % 7, 3) as m, 'k' || range % 5 as kind from range(30000)";
  const path = await written(select, 'row_group_size 10240');
  const workers = upTo(3).map(() => parquet(path, { n: 'int', m: 'int?', kind: 'string' }));
  const blocks = [...blockReadsOf(workers[0]!, path)].map(({ block }) => block);
  const rows = JSON.stringify(upTo(30_000).map((n) => ({ n, m: n % 7 === 3 ? null : n % 7, kind: `k${n % 5}` })));
  expect(blocks.length).toBeGreaterThan(12);
  expect(JSON.stringify(blocks.flatMap((block, i) => workers[i % 3]!.parse(block).records))).toBe(rows);
  const backwards = blocks.toReversed().map((block) => workers[0]!.parse(block).records);
  expect(JSON.stringify(backwards.reverse().flat())).toBe(rows);
});

test('a file that changes between the cutting of a block and its decoding is named', async () => {
  const [path, other] = [await written('select 1 as n'), await written('select 2 as n')];
  const source = parquet(path, { n: 'int' });
  const [read] = blockReadsOf(source, path);
  copyFileSync(other, path);
  expect(() => source.parse(read!.block)).toThrow(`${path} was replaced or edited`);
});

test('a file without rows gives none, and what is no whole Parquet file is named', async () => {
  const empty = await written('select 1 as n where false');
  expect(readAll(parquet(empty, { n: 'int' }))).toEqual({ records: [], rejects: [] });
  for (const content of ['', 'PAR1', 'n\n1\n2\n3\n4\n', readFileSync(empty).subarray(0, -1)]) {
    const path = fileWith(content);
    expect(() => readAll(parquet(path, { n: 'int' }))).toThrow(`${path} cannot be read as Parquet (it is cut short`);
  }
  const dir = join(temporaryFolder(), 'table');
  mkdirSync(dir);
  expect(() => readAll(parquet(dir, { n: 'int' }))).toThrow('is a folder');
  expect(() => parquet('-', { n: 'int' })).toThrow('needs a path or a glob');
  expect(() => parquet('x', { n: 'int' }, { follow: true } as never)).toThrow("has no option 'follow'");
});

test('a position of version 1 is resumed, and a newer one is refused', () => {
  const path = fileURLToPath(new URL('stored/numbers.parquet', import.meta.url));
  const source = parquet(path, { n: 'int' });
  const position = { version: 1, row: 1, sizeBytes: 168, footerCrc: 4148930152 };
  expect([...readsOf(source, path, position)].flatMap((read) => read.records)).toEqual([{ n: 2 }]);
  expect(() => readsOf(source, path, { ...position, version: 3 })).toThrow('parquet() in version 3');
});
