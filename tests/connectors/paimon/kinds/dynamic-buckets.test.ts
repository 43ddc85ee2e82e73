import { mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HashFiles } from '../../../../src/connectors/paimon/dynamic/hash-files.js';
import * as hashes from '../../../../src/connectors/paimon/dynamic/sorted-hashes.js';
import { removalOf } from '../../../../src/connectors/paimon/format/manifest-records.js';
import { paimon } from '../../../../src/connectors/paimon/handle.js';
import { unpackFiles } from '../../../../src/connectors/paimon/stored/prepared.js';
import { commit, UPKEEP } from '../../../../src/connectors/paimon/write/commit.js';
import { editJson } from '../other-engines.js';
import { all, filesIn, newPath, rowsOf, sorted, writeTo } from '../support.js';
import {
  commitAtRestart,
  expectSoundIndex,
  latestId,
  lookupOn,
  opened,
  range,
  readSplits,
  workersOf,
} from './support.js';

const SUMS = { 'merge-engine': 'aggregation', 'fields.n.aggregate-function': 'sum' };
const KEEPS_ONE = { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 };

function dynamic(options = {}) {
  const path = newPath();
  const table = paimon(path, {
    ...{ columns: { day: 'string', id: 'int', n: 'int' }, key: ['day', 'id'], partitionBy: ['day'] },
    options: { bucket: -1, 'dynamic-bucket.target-row-num': 10, 'write-only': true, ...options },
  } as const);
  return { path, table };
}

const rows = (from: number, to: number, n = 1, day = 'mon') => range(from, to).map((id) => ({ day, id, n }));

test('sets of hashes are what a Set makes of them', () => {
  const numbers = fc.array(fc.oneof(fc.integer({ min: -20, max: 20 }), fc.integer()), { maxLength: 60 });
  const ascending = (values: number[]) => [...new Set(values)].sort((x, y) => x - y);
  // One of a much larger set is searched for, and otherwise they are scanned.
  const sets = fc.oneof(numbers, numbers, fc.constant(range(-500, 500).map((n) => 3 * n)));
  const property = fc.property(sets, sets, (a, b) => {
    const [x, y] = [a, b].map((each) => hashes.decodeHashes(hashes.encodeHashes(Int32Array.from(each))));
    expect([...hashes.union(x!, y!)]).toEqual(ascending([...a, ...b]));
    expect([...hashes.difference(x!, y!)]).toEqual(ascending(a.filter((value) => !b.includes(value))));
  });
  fc.assert(property, { seed: 1 });
});

test('new keys fill a bucket and then the next, and known ones keep theirs', async () => {
  const { path, table } = dynamic();
  await writeTo(table, rows(0, 15), [...rows(10, 25, 2), ...rows(0, 3, 1, 'tue')]);
  await writeTo(table, rows(0, 5, 3));
  expect((await expectSoundIndex(table)).sort()).toEqual([10, 10, 3, 5]);
  expect(await rowsOf(table)).toEqual(
    sorted([...rows(0, 5, 3), ...rows(5, 10), ...rows(10, 25, 2), ...rows(0, 3, 1, 'tue')]),
  );
  // The last commit gained no hash.
  expect(filesIn(path, /index-manifest/)).toHaveLength(2);
  expect(filesIn(path, /hashes-/)).toEqual([]);
  const { splits, rows: read } = await readSplits(table.source());
  expect([splits, sorted(read)]).toEqual([3, await rowsOf(table)]);
});

test('at the limit of buckets, those that there are grow, also with more workers than buckets', async () => {
  const { table } = dynamic({ 'dynamic-bucket.max-buckets': 2 });
  await (await workersOf(table, 3)).write(rows(0, 100));
  expect(await expectSoundIndex(table)).toHaveLength(2);
  expect(await rowsOf(table)).toEqual(sorted(rows(0, 100)));
});

test.each([2 ** 24, 6000])(
  'with %i bytes, sums are exact through late commits, restarts and rescales',
  async (bufferBytes) => {
    const { path, table } = dynamic(SUMS);
    let checkpoint = 0;
    for (const [round, count] of [1, 3, 2].entries()) {
      const job = await workersOf(table, count, { bufferBytes, checkpoint });
      const end = 30 * (round + 1);
      const [first, second] = [await job.prepare(rows(0, end)), await job.prepare(rows(0, end))];
      await job.commit(first);
      await job.commit(second);
      // No file had to be copied, for its sequence numbers or for its bucket.
      const { files } = await unpackFiles([...first, ...second] as never);
      const contents = await (await opened(path)).latest();
      expect(files.filter((file) => !contents.has(file))).toEqual([]);
      const pending = await job.prepare(rows(0, end));
      await job.prepare(rows(0, end + 50, 1000));
      await job.close();
      await commitAtRestart(table, pending);
      await commitAtRestart(table, pending);
      checkpoint += 3;
      if (round === 1) await table.compact({ full: true });
    }
    expect(await rowsOf(table)).toEqual(sorted([...rows(0, 30, 9), ...rows(30, 60, 6), ...rows(60, 90, 3)]));
    expect(Math.max(...(await expectSoundIndex(table)))).toBe(10);
  },
);

test('a worker that wrote less to a shared bucket than another does not have its next files copied', async () => {
  const { path, table } = dynamic({ 'dynamic-bucket.max-buckets': 1 });
  const job = await workersOf(table, 2, { bufferBytes: 3000 });
  const stored = await opened(path);
  const rowsOn = (worker: number) =>
    rows(0, 40).filter(({ day, id }) => Math.floor(2 * stored.placeOfRow([day, id])) === worker);
  const [first, second] = [await job.prepare(rowsOn(0)), await job.prepare(rowsOn(1))];
  await job.commit(first);
  await job.commit(second);
  const contents = await stored.latest();
  expect((await unpackFiles(second as never)).files.map((file) => contents.has(file))).not.toContain(false);
  expect(await rowsOf(table)).toEqual(sorted(rows(0, 40)));
});

test('keys that another writer has put in other buckets meanwhile are moved there, and the later commit is the newer', async () => {
  const { table } = dynamic({ 'changelog-producer': 'input' });
  const slow = await workersOf(table, 2, { run: 'slow' });
  const prepared = [...(await slow.prepare(rows(0, 40, 2))), ...(await slow.prepare(rows(20, 45, 3)))];
  await writeTo(table, rows(10, 50));
  await slow.commit(prepared);
  await slow.write(rows(0, 15, 4));
  await expectSoundIndex(table);
  const expected = [...rows(0, 15, 4), ...rows(15, 20, 2), ...rows(20, 45, 3), ...rows(45, 50)];
  expect(await rowsOf(table)).toEqual(sorted(expected));
  const changes = await all(table.read({ follow: true, snapshot: 0, until: 3 }));
  expect(sorted([...new Map(changes.map(({ day, id, n }) => [id, { day, id, n }])).values()])).toEqual(
    sorted(expected),
  );
  expect((await table.expire({ orphans: '0ms' })).orphans).toBe(0);
});

test('a partition that is dropped loses its index, and keys that were on their way get a new one', async () => {
  const { path, table } = dynamic();
  const job = await workersOf(table, 1);
  await job.write([...rows(0, 25), ...rows(0, 2, 1, 'tue')]);
  const prepared = await job.prepare(rows(20, 25, 2));
  await table.delete({ day: 'mon' });
  expect(await expectSoundIndex(table)).toEqual([2]);
  // The commit can do without the hashes that the writer has left.
  for (const name of filesIn(path, /hashes-/)) rmSync(join(path, name));
  await job.commit(prepared);
  await job.write(rows(0, 22, 3));
  await table.delete({ id: [0, 1] });
  await expectSoundIndex(table);
  expect(await rowsOf(table)).toEqual(sorted([...rows(2, 22, 3), ...rows(22, 25, 2)]));
});

test.each([false, true])('expiry leaves just the last index, beside the data: %s', async (isBeside) => {
  const { path, table } = dynamic(KEEPS_ONE);
  await table.create();
  editJson(path, 'schema/schema-0', ({ options }) =>
    Object.assign(options, { 'index-file-in-data-file-dir': `${isBeside}` }),
  );
  await writeTo(table, rows(0, 5), rows(0, 8), rows(0, 8), rows(0, 12), rows(0, 15));
  await table.compact({ full: true });
  await table.expire();
  expect(filesIn(path, /index-manifest/)).toHaveLength(1);
  expect(filesIn(path, isBeside ? /bucket-\d.index-/ : /^index.index-/)).toHaveLength(2);
  await (await workersOf(table, 1)).prepare(rows(0, 1));
  expect((await table.expire({ orphans: '0ms' })).orphans).toBe(2);
  expect(await expectSoundIndex(table)).toEqual([10, 5]);
});

test('the cache of index files stays within its bound, and gives way to the partition in use', async () => {
  const { path, table } = dynamic();
  await table.create();
  const cache = new HashFiles((await opened(path)).folder);
  cache.limitBytes = 10_000;
  const some = Int32Array.from(range(0, 1000));
  for (const name of ['a0', 'a1', 'a2', 'b0']) {
    await cache.write(Buffer.from(name[0]!), `index/${name}`, some);
    expect(cache.sizeBytes).toBeLessThanOrEqual(10_000);
  }
  expect(await cache.read(Buffer.from('b'), 'index/b0')).toBe(some);
  const again = await cache.read(Buffer.from('a'), 'index/a2');
  expect(again).not.toBe(some);
  expect(again).toEqual(some);
});

test('a lookup finds a key in any bucket, and follows updates, deletions and dropped partitions', async () => {
  const { table } = dynamic();
  await writeTo(table, [...rows(0, 30), ...rows(0, 30, 5, 'tue')]);
  const { find, catchUp } = await lookupOn(table, ['id']);
  const expectSame = async () => {
    await catchUp();
    expect(sorted(range(0, 45).flatMap((id) => find({ id })))).toEqual(await rowsOf(table));
  };
  await expectSame();
  await writeTo(table, rows(20, 40, 2));
  await table.delete({ id: 3 });
  await expectSame();
  await table.delete({ day: 'tue' });
  await expectSame();
});

test('an overwrite that moves keys to other buckets gives a follower only the rows that differ', async () => {
  const { path, table } = dynamic();
  await writeTo(table, rows(0, 5), rows(5, 20));
  const { files } = await unpackFiles(
    (await (await workersOf(table, 1)).prepare([...rows(0, 19), ...rows(19, 20, 2)])) as never,
  );
  const stored = await opened(path);
  const moved = files.map((file) => ({ ...file, _BUCKET: 1 - file._BUCKET }));
  for (const [i, file] of files.entries())
    await stored.folder.store.write(stored.pathOf(moved[i]!), await stored.folder.readWhole(stored.pathOf(file)));
  await commit(stored, UPKEEP, (contents) => ({
    kind: 'OVERWRITE',
    entries: [...contents.files.map(removalOf), ...moved],
  }));
  const changes = await all(table.read({ follow: true, snapshot: 0, until: 3 }));
  expect(changes.slice(20).map(({ _kind, id, n }) => `${_kind} ${id} ${n}`)).toEqual(['-U 19 1', '+U 19 2']);
});

test('a table whose key lacks a column of the partition is read, and refused for the rest', async () => {
  const { path, table } = dynamic();
  await writeTo(table, rows(0, 15));
  editJson(path, 'schema/schema-0', (schema) => Object.assign(schema, { primaryKeys: ['id'] }));
  const crossing = paimon(path, {
    columns: { day: 'string', id: 'int', n: 'int' },
    key: ['id'],
    partitionBy: ['day' as 'id'],
    options: { bucket: -1 },
  });
  expect(await rowsOf(crossing)).toEqual(sorted(rows(0, 15)));
  await expect(writeTo(crossing, [])).rejects.toThrow(/lacks a column of the partition.*cannot write to it/);
  await expect(rowsOf(crossing, { follow: true })).rejects.toThrow(/cannot follow it/);
  await expect(lookupOn(crossing, ['id'])).rejects.toThrow(/cannot look rows up in it/);
});

test('a table that has lost its index is not written', async () => {
  const { path, table } = dynamic();
  await writeTo(table, rows(0, 15));
  editJson(path, 'snapshot/snapshot-1', (snapshot) => delete snapshot.indexManifest);
  await expect(writeTo(table, rows(0, 15))).rejects.toThrow(/no index of the keys in day=mon.*would double them/);
});

test('a consumer holds snapshots until it has not moved for its time', async () => {
  const { path, table } = dynamic(KEEPS_ONE);
  await writeTo(table, rows(0, 1), rows(1, 2), rows(2, 3), rows(3, 4));
  mkdirSync(join(path, 'consumer'));
  for (const [name, nextSnapshot, days] of [
    ['stale', 1, 30],
    ['live', 3, 0.5],
  ] as const) {
    const file = join(path, `consumer/consumer-${name}`);
    writeFileSync(file, JSON.stringify({ nextSnapshot }));
    utimesSync(file, new Date(), new Date(Date.now() - days * 86_400_000));
  }
  expect((await table.expire()).snapshots).toBe(0);
  expect((await paimon(path, { options: { 'consumer.expiration-time': '1 d' } }).expire()).snapshots).toBe(2);
  expect([filesIn(path, /consumer-/), await latestId(path)]).toEqual([['consumer/consumer-live'], 4]);
});
