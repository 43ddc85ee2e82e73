import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { count, distinct, job, jsonl, stdout } from 'millrace';
import { paimon } from 'millrace/paimon';
import { simulate } from 'millrace/testing';
import { expect, test } from 'vitest';
import { filesIn, HandSink, newPath, rowsOf, writeTo } from './support.js';

const schema = { columns: { day: 'string', id: 'int', v: 'int?' }, key: ['day', 'id'], partitionBy: ['day'] } as const;

/** As another engine has made it. */
function stored(changes: object, options: object = {}): string {
  const path = newPath();
  const fields = [
    { id: 0, name: 'id', type: 'BIGINT NOT NULL' },
    { id: 1, name: 'v', type: 'INT' },
  ];
  const file = { version: 3, id: 0, fields, highestFieldId: 1, partitionKeys: [], primaryKeys: ['id'], ...changes };
  mkdirSync(join(path, 'schema'), { recursive: true });
  writeFileSync(join(path, 'schema/schema-0'), JSON.stringify({ ...file, options: { bucket: '1', ...options } }));
  return path;
}

const withType = (type: unknown) => ({
  fields: [
    { id: 0, name: 'id', type: 'INT NOT NULL' },
    { id: 1, name: 'v', type },
  ],
});

test.each([
  [{}, { bucket: '-2' }, /postponed/],
  [{}, { 'bucket-function.type': 'mod' }, /bucket-function/],
  [{}, { 'file.format': 'orc' }, /'orc'.*Copy it to a table of Parquet files/],
  [{ version: 2 }, {}, /'orc'/],
  [{ version: 4 }, {}, /Upgrade/],
  [{}, { 'data-file.external-paths': 's3://x' }, /external-paths/],
  [{}, { 'merge-engine': 'aggregation', 'fields.v.aggregate-function': 'hll_sketch' }, /hll_sketch/],
  [withType({ type: 'ARRAY', element: 'VARIANT' }), {}, /'v' has the type VARIANT/],
  [withType({ type: 'VECTOR', element: 'FLOAT' }), {}, /'v' has the type VECTOR/],
])('a table with %j and %j is refused by name', async (changes, options, message) => {
  const path = stored(changes, options);
  await expect(rowsOf(paimon(path))).rejects.toThrow(message);
  await expect(rowsOf(paimon(path))).rejects.toThrow(path);
});

test.each([
  [{}, { 'changelog-producer': 'full-compaction' }, /full-compaction/],
  [{}, { 'rowkind.field': 'v' }, /rowkind.field/],
  [{}, { 'deletion-vectors.enabled': 'true' }, /deletion-vectors/],
  [withType('TIMESTAMP(9)'), {}, /microseconds/],
  [withType({ type: 'ARRAY', element: 'TIMESTAMP(9)' }), {}, /microseconds/],
])('a table with %j and %j can be read but not written', async (changes, options, message) => {
  const table = paimon(stored(changes, options));
  expect(await rowsOf(table)).toEqual([]);
  await expect(writeTo(table, [])).rejects.toThrow(message);
  await expect(table.compact()).rejects.toThrow(message);
});

test.each([
  [{ columns: { ...schema.columns, v: 'number' } }, /unknown type 'number'/],
  [{ columns: { ...schema.columns, id: 'int?' } }, /cannot be null/],
  [{ columns: { ...schema.columns, _kind: 'string' } }, /reserved/],
  [{ key: ['id'] }, /must have all the partition's columns/],
  [{ key: ['day', 'di'] }, /names the column 'di'/],
  [{ key: undefined }, /Declare it as in/],
  [{ s3: { endpointUrl: 'http://127.0.0.1:1' } }, /`s3` has no option 'endpointUrl'/],
  [{ partitionedBy: [] }, /no option 'partitionedBy'/],
  [{ options: { buckets: 2 } }, /does not act on the option 'buckets'/],
  [{ options: { 'bucket-key': 'v' } }, /'bucket-key' is 'v'/],
  [{ options: { 'merge-engine': 'sum' } }, /supports deduplicate/],
  [{ options: { 'merge-engine': 'aggregation', 'fields.w.aggregate-function': 'sum' } }, /not declared/],
  [{ options: { 'fields.v.aggregate-function': 'sum' } }, /needs 'merge-engine'/],
  [{ options: { 'merge-engine': 'deduplicate', 'fields.v.aggregate-function': 'sum' } }, /needs 'merge-engine'/],
  [{ options: { 'partition.expiration-time': 'a week' } }, /duration/],
  [{ options: { 'partition.expiration-time': '7d', 'partition.timestamp-formatter': 'YYYYww' } }, /supports yyyy/],
  [{ options: { 'record-level.expire-time': '7d', 'record-level.time-field': 'day' } }, /column of times/],
])('the declaration %j is refused at once', (changes, message) => {
  expect(() => paimon(newPath(), { ...schema, ...changes } as never)).toThrow(message);
});

test.each([
  [{ key: ['id', 'day'] }, /key is \[ 'day', 'id' \]/],
  [{ partitionBy: [] }, /partitionBy/],
  [{ options: { bucket: 8 } }, /option 'bucket' is '4', but the program says '8'/],
  [{ columns: { ...schema.columns, v: 'string?' } }, /'v' is a BIGINT/],
  [{ columns: { ...schema.columns, w: 'int?' } }, /names the column 'w'/],
  [{ columns: { ...schema.columns, v: 'int' } }, /holds null.*Declare it as 'bigint\?'/],
])('a program that says %j of a table is told what that is', async (changes, message) => {
  const path = newPath();
  await writeTo(paimon(path, schema), [{ day: 'a', id: 1 }]);
  await expect(rowsOf(paimon(path, { ...schema, ...changes } as never))).rejects.toThrow(message);
});

test('a number too large for a float32 is not made infinite', async () => {
  const table = paimon(newPath(), { columns: { id: 'int', v: 'float32' }, key: ['id'] });
  await expect(writeTo(table, [{ id: 1, v: 1e39 }])).rejects.toThrow(/needs a number within FLOAT/);
  await writeTo(table, [{ id: 1, v: -Infinity }]);
  expect(await rowsOf(table)).toEqual([{ id: 1, v: -Infinity }]);
});

test('an id above 2^53 is not rounded into an int', async () => {
  const path = stored({});
  await writeTo(paimon(path), [{ id: 2n ** 53n + 1n }]);
  await expect(rowsOf(paimon(path, { columns: { id: 'int' }, key: ['id'] }))).rejects.toThrow(
    /9007199254740993n.*'bigint'/,
  );
});

test.each([
  [{ day: 'a' }, /'id' needs a whole number.*undefined/],
  [{ day: 'a', id: 1.5 }, /'id' needs a whole number/],
  [{ day: 'a', id: '1' }, /'id' needs a whole number/],
  [{ day: '\ud800', id: 1 }, /Unicode text/],
  [{ day: '/'.repeat(90), id: 1 }, /too long/],
  [{ day: 'a', id: 1, _kind: 'D' }, /`_kind` is 'D'/],
  [null, /is an object/],
])('the record %j is rejected', async (record, message) => {
  await expect(writeTo(paimon(newPath(), schema), [record as object])).rejects.toThrow(message);
});

test("a partition's value never leads out of the table's folder", async () => {
  const path = newPath();
  const records = ['../../out', '..', '.', '', ' ', 'a\\b\0'].map((day) => ({ day, id: 1, v: 1 }));
  await writeTo(paimon(path, schema), records);
  expect(filesIn(join(path, '..'), /parquet$/).every((name) => /^table\/day=[^/]+\/bucket-\d\/data-/.test(name))).toBe(
    true,
  );
  expect(await rowsOf(paimon(path, schema))).toEqual(expect.arrayContaining(records));
});

test('reading creates nothing, and names the snapshots that there are', async () => {
  const path = newPath();
  await expect(rowsOf(paimon(path, schema))).rejects.toThrow(`There is no Paimon table at ${path}`);
  await writeTo(paimon(path, schema), [{ day: 'a', id: 1 }]);
  await expect(rowsOf(paimon(path), { snapshot: 5 })).rejects.toThrow(/no snapshot 5. It has 1 to 1/);
});

test('a table whose files hold only parts of rows cannot be followed', async () => {
  const table = paimon(stored({}, { 'merge-engine': 'partial-update' }));
  await expect(rowsOf(table, { follow: true })).rejects.toThrow(/'changelog-producer' = 'lookup'/);
});

test('a partition is not written with another number of buckets than its files have', async () => {
  const path = stored({});
  await writeTo(paimon(path), [{ id: 1n }]);
  const file = JSON.parse(readFileSync(join(path, 'schema/schema-0'), 'utf8'));
  const sink = new HandSink(paimon(path));
  const prepared = await sink.prepare([{ id: 2n }]);
  writeFileSync(join(path, 'schema/schema-1'), JSON.stringify({ ...file, id: 1, options: { bucket: '2' } }));
  await expect(sink.commit(prepared)).rejects.toThrow(/altered while in use/);
  await expect(writeTo(paimon(path), [{ id: 1n }])).rejects.toThrow(/has 2 buckets, but .* was written for 1/);
});

const build = (steps) => () =>
  simulate(
    job(import.meta.url, (flow) => void steps(flow.from('in', jsonl('-'), { time: 'v' }))),
    { now: 0 },
  );
const orders = (options = {}) =>
  paimon(newPath(), { columns: { buyer: 'string', order: 'string', n: 'int' }, key: ['buyer', 'order'], options });

test('a lookup whose key lacks the bucket key fails at build, naming both', () => {
  const lookUp = (table, ...key) =>
    build((stream) =>
      stream
        .keyBy(...key)
        .lookup('l', table, () => 0)
        .to('o', stdout()),
    );
  expect(lookUp(orders(), 'buyer')).toThrow(/key \[ 'buyer' \] does not fit.*bucket key is \['buyer', 'order'\]/);
  expect(lookUp(orders({ 'bucket-key': 'buyer' }), 'order')).toThrow(/\[ 'order' \].*\['buyer'\]/);
  expect(lookUp(orders(), 'order', 'customer')).toThrow(/named as those columns are/);
  expect(lookUp(paimon(newPath()), 'buyer')).toThrow(/needs the columns and key/);
  expect(lookUp(orders({ 'bucket-key': 'buyer' }), 'customer')).not.toThrow();
  expect(lookUp(orders(), 'order', 'buyer')).not.toThrow();
});

test.each([
  [(keyed) => keyed.aggregate('t', { n: distinct('v') }, { keptIn: orders() }), /'n' could not go on from its result/],
  [(keyed) => keyed.aggregate('t', { m: count() }, { keptIn: orders() }), /needs a column 'm'/],
  [(keyed) => keyed.latest('t', { keptIn: orders(), ttl: '1d' }), /_written: 'time\?'/],
  [(keyed) => keyed.latest('t', { keptIn: orders({ 'merge-engine': 'first-row' }) }), /replaced whole/],
  [(keyed) => keyed.latest('t', { keptIn: paimon(newPath(), schema) }), /Give both the same columns/],
  [(keyed) => keyed.latest('t', { keptIn: 'orders' }), /what paimon\(\) returns/],
  [(keyed, keptIn = orders()) => ['a', 'b'].map((id) => keyed.latest(id, { keptIn })), /Two tables are kept in/],
  [
    (keyed) =>
      keyed
        .latest('t', { keptIn: orders() })
        .changes()
        .to('o', orders().sink({ commitEvery: '1m' })),
    /commitEvery/,
  ],
])('keptIn is refused at build: %#', (steps, message) => {
  expect(build((stream) => steps(stream.keyBy('buyer', 'order')))).toThrow(message);
});
