import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { paimon } from '../../../../src/connectors/paimon/handle.js';
import { commit, UPKEEP } from '../../../../src/connectors/paimon/write/commit.js';
import { Bitmap } from '../../../../src/sketches/bitmap.js';
import { all, filesIn, newPath, rowsOf, sorted, writeTo } from '../support.js';
import { commitAtRestart, latestId, lookupOn, opened, range, readSplits, workersOf } from './support.js';

function log(options = {}) {
  const path = newPath();
  const columns = { day: 'string', user: 'int?', n: 'int' } as const;
  return {
    path,
    table: paimon(path, { columns, key: [], partitionBy: ['day'], options: { 'write-only': true, ...options } }),
  };
}

const rows = (from: number, to: number, day = 'mon') =>
  range(from, to).map((n) => ({ day, user: n % 5 || null, n: -n - 1 }));

test('rows keep their order and their repeats, through compaction and expiry', async () => {
  const { path, table } = log({ 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 });
  const batches = [rows(0, 9), rows(0, 9), rows(20, 30), rows(9, 20)];
  await writeTo(table, ...batches);
  expect(await table.compact()).toBe(0);
  await writeTo(table, rows(40, 50));
  expect(await table.compact()).toBe(5);
  await writeTo(table, rows(30, 31));
  const expected = [...batches.flat(), ...rows(40, 50), ...rows(30, 31)];
  expect(await all(table.read())).toEqual(expected);
  const changes = await all(table.read({ follow: true, snapshot: 0, until: await latestId(path) }));
  expect(changes).toMatchObject(expected.map((row) => ({ ...row, _kind: '+I' })));
  expect(await table.compact({ full: true })).toBe(2);
  await table.expire();
  expect([await all(table.read()), filesIn(path, /parquet$/).length]).toEqual([expected, 1]);
});

test('a large file is not rewritten for the small ones after it', async () => {
  const { table } = log();
  await writeTo(table, rows(0, 20_000), ...range(0, 5).map((n) => rows(n, n + 1)));
  expect(await table.compact()).toBe(5);
});

test('each worker writes its own records, once, and a source divides the files', async () => {
  const { table } = log();
  const job = await workersOf(table, 3);
  const prepared = await job.prepare([...rows(0, 30), ...rows(0, 30, 'tue')]);
  expect(prepared).toHaveLength(3);
  await job.close();
  await commitAtRestart(table, prepared);
  await commitAtRestart(table, prepared);
  const { splits, rows: read } = await readSplits(table.source());
  expect([splits, sorted(read)]).toEqual([6, sorted([...rows(0, 30), ...rows(0, 30, 'tue')])]);
});

test('with buckets, the rows of a bucket key are in one, in order', async () => {
  const { path, table } = log({ bucket: 3, 'bucket-key': 'user' });
  const job = await workersOf(table, 2);
  await job.write(rows(0, 40));
  await job.write(rows(40, 80));
  expect((await (await opened(path)).latest()).trees.size).toBeGreaterThan(1);
  const ofUser = (list) => list.filter(({ user }) => user === 2);
  expect(ofUser((await readSplits(table.source())).rows)).toEqual(ofUser(rows(0, 80)));
});

test('only whole partitions are deleted, which a follower does not see', async () => {
  const { table } = log();
  await writeTo(table, [...rows(0, 5), ...rows(0, 3, 'tue')]);
  await expect(table.delete({ n: 1 })).rejects.toThrow(/append-only.*Select them by \['day'\]/);
  await expect(writeTo(table, [{ day: 'mon', n: 1, _kind: '-D' }])).rejects.toThrow(
    /append-only table takes no deletions/,
  );
  expect(await table.delete({ day: 'tue' })).toBe(3);
  expect(await rowsOf(table)).toEqual(sorted(rows(0, 5)));
  expect(await all(table.read({ follow: true, snapshot: 0, until: 2 }))).toHaveLength(8);
});

test.each([
  [{ 'merge-engine': 'aggregation' }, /needs a table with a key/],
  [{ 'bucket-key': 'user' }, /needs a fixed number of buckets/],
  [{ bucket: 2 }, /needs a 'bucket-key'/],
  [{ 'record-level.expire-time': '1d', 'record-level.time-field': 'n' }, /table with a key expire/],
])('it cannot have %j', async (options, message) => {
  await expect(async () => log(options).table.create()).rejects.toThrow(message);
});

test('a lookup gives all rows with those values, and never each twice while it loads them anew', async () => {
  const { table } = log();
  await writeTo(table, rows(0, 10), rows(0, 10), rows(0, 10, 'tue'));
  await expect(lookupOn(table, ['customer'])).rejects.toThrow(/append-only.*named as its columns/);
  const { find, catchUp } = await lookupOn(table, ['user']);
  await catchUp();
  expect(find({ user: 2 })).toHaveLength(6);
  await table.compact({ full: true });
  await writeTo(table, rows(0, 5));
  await catchUp();
  expect(find({ user: 2 })).toHaveLength(7);
  await table.delete({ day: 'tue' });
  const counts = new Set();
  await catchUp(() => void counts.add(find({ user: 2 }).length));
  expect([...counts]).toEqual([7, 5]);
  const found = range(1, 5).flatMap((user) => find({ user }));
  expect(sorted(found)).toEqual((await rowsOf(table)).filter(({ user }) => user !== null));
});

/** Marks the first row of the table's first file, as Spark's DELETE does with deletion vectors. */
async function markFirstRow(path: string, kind: 'APPEND' | 'COMPACT' | 'OVERWRITE'): Promise<void> {
  const table = await opened(path);
  const marked = new Bitmap();
  marked.add(0);
  const body = Buffer.concat([Buffer.from('5e43f2d0', 'hex'), marked.toBytes()]);
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const bytes = Buffer.concat([Buffer.of(1), word(body.length), body, word(crc32(body))]);
  await table.folder.store.write('index/index-marks', bytes);
  await commit(table, UPKEEP, ({ files }) => {
    const { _PARTITION, _BUCKET, _FILE } = files[0]!;
    const entry = {
      ...{ _VERSION: 1, _KIND: 0, _PARTITION, _BUCKET, _INDEX_TYPE: 'DELETION_VECTORS' },
      ...{ _FILE_NAME: 'index-marks', _FILE_SIZE: bytes.length, _ROW_COUNT: 1 },
      _DELETIONS_VECTORS_RANGES: [{ f0: _FILE._FILE_NAME, f1: 1, f2: body.length }],
    };
    return { kind, entries: [], index: [entry] };
  });
}

test.each(['APPEND', 'COMPACT', 'OVERWRITE'] as const)(
  'a row leaves a lookup when a commit of the kind %s gives it a deletion vector',
  async (kind) => {
    const { path, table } = log();
    await writeTo(table, rows(2, 10));
    const { find, catchUp } = await lookupOn(table, ['user']);
    await catchUp();
    await markFirstRow(path, kind);
    await catchUp();
    expect([await all(table.read()), find({ user: 2 })]).toEqual([rows(3, 10), rows(7, 8)]);
  },
);
