import { cpSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { paimon } from 'millrace/paimon';
import { expect, test, vi } from 'vitest';
import { all, filesIn, HandSink, newPath, rowsOf, writeTo } from './support.js';

const DAY_MS = 86_400_000;
const KEEP_ONE = { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 };
const SUMS = { 'merge-engine': 'aggregation', 'fields.v.aggregate-function': 'sum' };
const tableAt = (path: string, options = {}) =>
  paimon(path, {
    columns: { id: 'int', v: 'int?' },
    key: ['id'],
    options: { bucket: 1, 'write-only': true, ...options },
  });
const daily = (path: string, options = {}) =>
  paimon(path, {
    columns: { day: 'string', id: 'int' },
    key: ['day', 'id'],
    partitionBy: ['day'],
    options: { 'write-only': true, ...options },
  });
const snapshotsIn = (path: string): number[] =>
  filesIn(path, /snapshot-\d+$/)
    .map((name) => Number(/\d+$/.exec(name)![0]))
    .sort((a, b) => a - b);
const ones = (count: number) => Array.from({ length: count }, (_, id) => [{ id, v: 1 }]);
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

test('a writer compacts and expires in the background, and a write-only one leaves that to another', async () => {
  const [own, other] = [newPath(), newPath()];
  const sinks = [
    new HandSink(tableAt(own, { ...KEEP_ONE, 'write-only': false })),
    new HandSink(tableAt(other, KEEP_ONE)),
  ];
  for (const batch of ones(12)) for (const sink of sinks) await sink.write(batch);
  await eventually(() => expect(filesIn(own, /parquet$/).length).toBeLessThanOrEqual(5));
  // One more compaction may be due, and its expiry would take the files from under the read below.
  await sinks[0]!.close();
  expect(filesIn(other, /parquet$/)).toHaveLength(12);
  expect(await tableAt(other).compact()).toBe(12);
  expect(await tableAt(other).compact({ full: true })).toBe(0);
  for (const path of [own, other]) expect(await rowsOf(tableAt(path))).toHaveLength(12);
});

test('more files than one merge takes, and more commits than a snapshot lists, lose nothing', async () => {
  const path = newPath();
  const table = tableAt(path, SUMS);
  await writeTo(table, ...ones(70).map((batch) => [...batch, { id: -1, v: 1 }]));
  await table.compact({ full: true });
  await tableAt(path, KEEP_ONE).expire();
  expect(await rowsOf(table)).toContainEqual({ id: -1, v: 70 });
  expect(await rowsOf(table)).toHaveLength(71);
  expect(filesIn(path, /parquet$/)).toHaveLength(1);
  expect(filesIn(path, /manifest-/).length).toBeLessThan(33);
});

test('large files that overlap no other are moved, not rewritten', async () => {
  const path = newPath();
  const table = tableAt(path, { 'target-file-size': '1 kb' });
  await writeTo(table, ...[0, 500].map((from) => Array.from({ length: 500 }, (_, i) => ({ id: from + i, v: i }))));
  const before = filesIn(path, /parquet$/);
  expect(await table.compact({ full: true })).toBe(2);
  await tableAt(path, KEEP_ONE).expire();
  expect(filesIn(path, /parquet$/)).toEqual(before);
  expect(await rowsOf(table)).toHaveLength(1000);
});

test('of two compactions of the same files one is dropped, and leaves nothing behind', async () => {
  const path = newPath();
  await writeTo(tableAt(path, SUMS), ...ones(3), ...ones(3));
  const taken = await Promise.all([1, 2].map(() => tableAt(path).compact({ full: true })));
  expect(taken.sort()).toEqual([0, 6]);
  expect(await rowsOf(tableAt(path))).toEqual([0, 1, 2].map((id) => ({ id, v: 2 })));
  expect((await tableAt(path).expire({ orphans: '0ms' })).orphans).toBe(0);
});

test('the later of two commits is the newer, whichever was written first', async () => {
  const path = newPath();
  const slow = new HandSink(tableAt(path), { run: 'slow' });
  const prepared = await slow.prepare([{ id: 1, v: 1 }]);
  await writeTo(tableAt(path), [{ id: 1, v: 2 }], [{ id: 1, v: 3 }]);
  await slow.commit(prepared);
  expect(await rowsOf(tableAt(path))).toEqual([{ id: 1, v: 1 }]);
  expect((await tableAt(path).expire({ orphans: '0ms' })).orphans).toBe(0);
});

test.each(['at once', 'after its snapshot has expired', 'after that, with no receipt', 'after its files have gone'])(
  'a commit that is repeated %s adds nothing',
  async (when) => {
    const path = newPath();
    const sink = new HandSink(tableAt(path, SUMS));
    const prepared = await sink.prepare([{ id: 1, v: 1 }]);
    await sink.commit(prepared);
    await writeTo(tableAt(path), [{ id: 1, v: 10 }]);
    if (when.endsWith('gone')) await tableAt(path).compact({ full: true });
    if (when !== 'at once') await tableAt(path, KEEP_ONE).expire();
    if (/receipt|once/.test(when)) rmSync(join(path, 'millrace'), { recursive: true });
    await new HandSink(tableAt(path)).commit(prepared);
    expect(await rowsOf(tableAt(path))).toEqual([{ id: 1, v: 11 }]);
  },
);

test('a restart commits what was prepared, unless its files were cleared as orphans', async () => {
  const path = newPath();
  const sink = new HandSink(tableAt(path));
  const [first, second] = [await sink.prepare([{ id: 1, v: 1 }]), await sink.prepare([{ id: 2, v: 2 }])];
  await writeTo(tableAt(path), ...ones(1), ...ones(1));
  await tableAt(path, KEEP_ONE).expire();
  await new HandSink(tableAt(path)).commit(first);
  expect(await tableAt(path).expire({ orphans: '0ms' })).toMatchObject({ orphans: 1 });
  await expect(new HandSink(tableAt(path)).commit(second)).rejects.toThrow(/cleared of orphans/);
  expect(await rowsOf(tableAt(path))).toHaveLength(2);
});

test('orphans go only when they are old enough, and other files never', async () => {
  const path = newPath();
  await writeTo(tableAt(path, { 'changelog-producer': 'input' }), ...ones(2));
  const strays = ['bucket-0/data-old.parquet', 'manifest/manifest-old', 'bucket-0/data-new.parquet', 'notes-old.txt'];
  for (const name of strays) writeFileSync(join(path, name), '');
  for (const name of filesIn(path, /./)) if (!name.includes('-new')) utimesSync(join(path, name), 0, 0);
  expect(await tableAt(path).expire()).toMatchObject({ orphans: 0 });
  expect(await tableAt(path).expire({ orphans: '1d' })).toMatchObject({ orphans: 2 });
  expect(filesIn(path, /-old|-new/).sort()).toEqual(['bucket-0/data-new.parquet', 'notes-old.txt']);
  expect(await all(tableAt(path).read({ follow: true, snapshot: 0, until: 2 }))).toHaveLength(2);
});

test('snapshots stay for their time and number, and for tags and readers', async () => {
  const path = newPath();
  await writeTo(tableAt(path), ...ones(6));
  await tableAt(path).compact({ full: true });
  expect(await tableAt(path, { 'snapshot.num-retained.min': 1 }).expire()).toMatchObject({ snapshots: 0 });
  cpSync(join(path, 'snapshot/snapshot-2'), join(path, 'tag/tag-two'));
  mkdirSync(join(path, 'consumer'));
  writeFileSync(join(path, 'consumer/consumer-a'), '{"nextSnapshot":4}');
  const brief = tableAt(path, { 'snapshot.num-retained.min': 2, 'snapshot.time-retained': '0 ms' });
  await brief.expire();
  expect(snapshotsIn(path)).toEqual([4, 5, 6, 7]);
  rmSync(join(path, 'consumer/consumer-a'));
  await brief.expire();
  expect(snapshotsIn(path)).toEqual([6, 7]);
  await tableAt(path, KEEP_ONE).expire({ orphans: '0ms' });
  expect(filesIn(path, /parquet$/)).toHaveLength(3);
  cpSync(join(path, 'tag/tag-two'), join(path, 'snapshot/snapshot-6'));
  writeFileSync(
    join(path, 'snapshot/snapshot-6'),
    readFileSync(join(path, 'tag/tag-two'), 'utf8').replace('"id": 2', '"id": 6'),
  );
  rmSync(join(path, 'snapshot/EARLIEST'));
  expect(await rowsOf(tableAt(path), { snapshot: 6 })).toHaveLength(2);
});

test('a table with branches is not expired', async () => {
  const path = newPath();
  await writeTo(tableAt(path), ...ones(2));
  cpSync(join(path, 'schema'), join(path, 'branch/branch-b/schema'), { recursive: true });
  await expect(tableAt(path, KEEP_ONE).expire()).rejects.toThrow(/has branches/);
});

test('a past snapshot is found by its id or its time', async () => {
  const path = newPath();
  await writeTo(tableAt(path), ...ones(1));
  const at = Date.now();
  await eventually(() => expect(Date.now()).toBeGreaterThan(at));
  await writeTo(tableAt(path), ...ones(2));
  expect(await rowsOf(tableAt(path), { at })).toHaveLength(1);
  expect(await rowsOf(tableAt(path), { at: 0 })).toEqual([]);
  await tableAt(path, KEEP_ONE).expire();
  await expect(rowsOf(tableAt(path), { at })).rejects.toThrow(/no snapshot from/);
  await expect(rowsOf(tableAt(path), { follow: true, snapshot: 0 })).rejects.toThrow(/no snapshot 1\./);
});

test.each([
  ['yyyyMMdd', ''],
  ['', '-'],
])('partitions spelled %j expire after 7d, and those that are no time stay', async (formatter, separator) => {
  const dayOf = (age: number): string =>
    new Date(Date.now() - age * DAY_MS).toLocaleDateString('sv').replaceAll('-', separator);
  const options = {
    'partition.expiration-time': '7d',
    ...(formatter && { 'partition.timestamp-formatter': formatter }),
  };
  const table = daily(newPath(), options);
  const kept = [dayOf(0), dayOf(5), 'unknown', ['2020', '13', '01'].join(separator)];
  await writeTo(
    table,
    [...kept, dayOf(8), dayOf(400)].flatMap((day) => [1, 2, 3].map((id) => ({ day, id }))),
  );
  expect(await table.expire()).toMatchObject({ partitions: 2 });
  expect(new Set((await rowsOf(table)).map(({ day }) => day))).toEqual(new Set(kept));
});

test('a running writer expires partitions', async () => {
  const options = {
    'write-only': false,
    'partition.expiration-time': '7d',
    'partition.expiration-check-interval': '50 ms',
  };
  const table = daily(newPath(), options);
  await new HandSink(table).write([
    { day: '2020-01-01', id: 1 },
    { day: '2999-01-01', id: 1 },
  ]);
  await eventually(async () => expect(await rowsOf(table)).toEqual([{ day: '2999-01-01', id: 1 }]));
});

test('records expire from files that nobody rewrites, in seconds or milliseconds, and a null time never does', async () => {
  const path = newPath();
  const now = Date.now();
  const times = [now - 9 * DAY_MS, Math.floor(now / 1000) - 9 * 86_400, now, Math.floor(now / 1000), null];
  await writeTo(
    tableAt(path),
    times.map((v, id) => ({ id, v })),
  );
  await tableAt(path).compact({ full: true });
  const table = tableAt(path, { 'record-level.expire-time': '7 d', 'record-level.time-field': 'v' });
  await table.expire();
  expect((await rowsOf(table)).map(({ id }) => id)).toEqual([2, 3, 4]);
  const snapshots = snapshotsIn(path);
  await table.expire();
  expect(snapshotsIn(path)).toEqual(snapshots);
});

test('a writer that has gone quiet expires records', async () => {
  const table = tableAt(newPath(), {
    'write-only': false,
    'record-level.expire-time': '1 s',
    'record-level.time-field': 'v',
  });
  await new HandSink(table).write([
    { id: 1, v: Date.now() },
    { id: 2, v: Date.now() + DAY_MS },
  ]);
  await eventually(async () => expect((await rowsOf(table)).map(({ id }) => id)).toEqual([2]));
});

test('a delete takes keys, some of their columns, or partitions', async () => {
  const table = daily(newPath(), { 'changelog-producer': 'input' });
  await writeTo(
    table,
    ['a', 'b', 'c'].flatMap((day) => [1, 2, 3].map((id) => ({ day, id }))),
  );
  expect(await table.delete({ day: 'a', id: [1, 9] })).toBe(1);
  expect(await table.delete({ id: 2 })).toBe(3);
  expect(await table.delete({ day: 'b' })).toBe(2);
  expect(await table.delete({ id: 9 })).toBe(0);
  expect((await rowsOf(table)).map(({ day, id }) => `${day}${id}`)).toEqual(['a3', 'c1', 'c3']);
  expect(await all(table.read({ follow: true, snapshot: 1, until: 2 }))).toContainEqual({
    day: 'a',
    id: 1,
    _kind: '-D',
    _snapshot: 2,
  });
});

test.each([
  [{}, { v: 1 }, /key's columns/],
  [{}, {}, /key's columns/],
  [{}, { id: undefined }, /needs a whole number/],
  [SUMS, { id: 0 }, /aggregation.remove-record-on-delete/],
  [{ 'ignore-delete': true }, { id: 0 }, /ignore-delete/],
])('a delete from a table with %j by %j is refused before it writes', async (options, where, message) => {
  const path = newPath();
  await writeTo(tableAt(path, options), ...ones(1));
  const before = filesIn(path, /./);
  await expect(tableAt(path).delete(where as never)).rejects.toThrow(message);
  expect(filesIn(path, /./)).toEqual(before);
});

test('a reader that follows is ended by its signal', async () => {
  const table = tableAt(newPath());
  await writeTo(table, ...ones(1));
  const abort = new AbortController();
  const reader = table.read({ follow: true, signal: abort.signal })[Symbol.asyncIterator]();
  expect((await reader.next()).value).toEqual({ id: 0, v: 1, _kind: '+I', _snapshot: 1 });
  const next = reader.next();
  await writeTo(table, [{ id: 0, _kind: '-D' }]);
  expect((await next).value).toEqual({ id: 0, v: null, _kind: '-D', _snapshot: 2 });
  const last = reader.next();
  abort.abort();
  await expect(last).rejects.toThrow(/aborted/);
});

test('upkeep whose signal has already aborted changes nothing', async () => {
  const path = newPath();
  await writeTo(tableAt(path), ...ones(2));
  const before = filesIn(path, /./);
  const signal = AbortSignal.abort();
  await expect(tableAt(path).compact({ full: true, signal })).rejects.toThrow(/aborted/);
  await expect(tableAt(path).expire({ signal })).rejects.toThrow(/aborted/);
  expect(filesIn(path, /./)).toEqual(before);
});

test('a deletion whose own time has passed still deletes', async () => {
  const table = tableAt(newPath(), { 'record-level.expire-time': '7 d', 'record-level.time-field': 'v' });
  await writeTo(table, [{ id: 1, v: Date.now() }], [{ id: 1, v: 0, _kind: '-D' }]);
  await table.expire();
  expect(await rowsOf(table)).toEqual([]);
});

test('the files of a table in a folder below are no orphans', async () => {
  const path = newPath();
  const inner = daily(join(path, 'archive'));
  await writeTo(daily(path), [{ day: 'a', id: 1 }]);
  await writeTo(inner, [{ day: 'a', id: 2 }]);
  const folder = filesIn(path, /^day=a.bucket-\d+$/)[0]!;
  const strays = [`${folder}/data-old.parquet`, `${folder}/.data.tmp`, 'snapshot/.LATEST.tmp', 'archive/.notes.tmp'];
  for (const name of strays) writeFileSync(join(path, name), '');
  for (const name of filesIn(path, /./)) utimesSync(join(path, name), 0, 0);
  expect(await daily(path).expire({ orphans: '1d' })).toMatchObject({ orphans: 3 });
  expect(await rowsOf(inner)).toEqual([{ day: 'a', id: 2 }]);
});

test.each([false, null, ''])('`orphans: %j` is not taken for the age 0', async (orphans) => {
  const table = tableAt(newPath());
  await new HandSink(table).prepare([{ id: 1, v: 1 }]);
  await expect(table.expire({ orphans } as never)).rejects.toThrow(/`orphans`/);
});

test.each([
  ['sum', 'int8', [100, 100], 200, -100, 100],
  ['sum', 'bigint', [2n ** 62n, 2n ** 62n], 2n ** 63n, -1n, 2n ** 63n - 1n],
  ['product', 'int8', [20, 10], 200, 0, 0],
])('a %s that outgrows %s is read exactly, and compacted once it fits', async (fn, type, parts, total, last, left) => {
  const table = paimon(newPath(), {
    columns: { id: 'int', v: type },
    key: ['id'],
    options: { ...SUMS, 'fields.v.aggregate-function': fn, bucket: 1, 'write-only': true },
  });
  await writeTo(table, ...parts.map((v) => [{ id: 7, v }]));
  await expect(table.compact({ full: true })).rejects.toThrow(/'v' has outgrown.*key: \{ id: 7 \}/s);
  expect(await rowsOf(table)).toEqual([{ id: 7, v: total }]);
  await writeTo(table, [{ id: 7, v: last }]);
  await table.compact({ full: true });
  expect(await rowsOf(table)).toEqual([{ id: 7, v: left }]);
});
