import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import { KEY_GROUPS } from '../../src/data/stored/key.js';
import { FolderStore } from '../../src/objects/folder.js';
import { CacheBudget } from '../../src/state/cache/cache-budget.js';
import { ChunkedLists } from '../../src/state/collections/chunked-lists.js';
import type { SegmentRef } from '../../src/state/stores/partition-store.js';
import { collectGarbage } from '../harness/collect-garbage.js';
import { keyOf, nameOf, type TableName, TestPartition, temporaryFolder } from './support.js';

const TABLE: TableName = ['value', 0];
const ROOMY = 2 ** 30;
/** Nothing stays cached. */
const NO_CACHE = 1;

/** Opens partitions on one folder of segments. */
async function opener(
  to = KEY_GROUPS,
): Promise<(cacheBytes: number, segments?: SegmentRef[]) => Promise<TestPartition>> {
  const files = await FolderStore.open(temporaryFolder());
  const groups = { from: 0, to };
  return (cacheBytes, segments = []) => {
    const changeLog = new SegmentLog({ files, compresses: false }, { step: 'step', ...groups }, segments);
    return TestPartition.open({ changeLog, groups, cacheBytes, states: ['value'] });
  };
}

describe('what passes through LMDB and a checkpoint', () => {
  it('keeps long and nearly equal keys apart', async () => {
    const long = 'x'.repeat(70);
    const keys = [
      keyOf(`${long}\0b`),
      keyOf(long, 'b'),
      keyOf(`${long}\ud800`),
      keyOf(`${long}\ud801`),
      keyOf(`${'x'.repeat(2999)}a`),
      keyOf(`${'x'.repeat(2999)}b`),
      // Either side of the length at which the store cuts a key, and the longest key of all.
      ...[504, 508, 509, 512, 540, 65_532].map((length) => keyOf('x'.repeat(length))),
    ];
    const open = await opener();
    const partition = await open(NO_CACHE);
    for (const [i, key] of keys.entries()) partition.value(TABLE, key).set(i);
    const restored = await open(NO_CACHE, await partition.checkpoint());
    for (const each of [partition, restored]) {
      expect(each.table(TABLE).rows.size).toBe(0);
      expect(keys.map((key) => each.value(TABLE, key).get())).toEqual([...keys.keys()]);
      await each.settle();
      expect(await each.drain(TABLE)).toEqual(new Map(keys.map((key, i) => [nameOf(key), i])));
    }
  });

  it('keeps its type', async () => {
    const large = Buffer.alloc(3_000_001, 7).toString('latin1');
    const values = [
      new Set([1]),
      Float64Array.of(0.5),
      2n ** 70n,
      -0,
      Number.NaN,
      null,
      '',
      { zero: -0 },
      large,
      'end',
    ];
    const open = await opener();
    const partition = await open(NO_CACHE);
    for (const [i, value] of values.entries()) partition.value(TABLE, keyOf(i)).set(value);
    const segments = await partition.checkpoint();
    for (const each of [partition, await open(NO_CACHE, segments), await open(ROOMY, segments)]) {
      expect(values.map((_, i) => each.value(TABLE, keyOf(i)).get())).toStrictEqual(values);
    }
  });
});

it('refuses a class instance when it is set, and keeps what was there', async () => {
  const partition = await (await opener())(ROOMY);
  class Account {}
  partition.value(TABLE, keyOf('old')).set(1);
  for (const name of ['old', 'new']) {
    expect(() => partition.value(TABLE, keyOf(name)).set(new Account())).toThrow(/Account/);
  }
  expect(await partition.drain(TABLE)).toEqual(new Map([['"old"', 1]]));
});

describe('memory', () => {
  it.each([ROOMY, 50_000])('returns to its floor once every key is cleared, in a cache of %i', async (cacheBytes) => {
    const partition = await (await opener())(cacheBytes);
    const floorBytes = partition.table(TABLE).sizeBytes;
    const keys = Array.from({ length: 3000 }, (_, n) => keyOf(`a longer key ${n}`));
    for (const [n, key] of keys.entries()) partition.value(TABLE, key).set(n % 2 === 0 ? n : { n });
    expect(partition.state.sizeBytes).toBeGreaterThan(200_000);
    await partition.checkpoint();
    for (const key of keys) partition.value(TABLE, key).clear();
    await partition.checkpoint();
    // Once the store is in use, a deletion stays cached until it is evicted in its turn.
    expect(partition.state.sizeBytes).toBeLessThanOrEqual(cacheBytes === ROOMY ? floorBytes : cacheBytes);
    expect((await partition.drain(TABLE)).size).toBe(0);
    expect(partition.state.sizeBytes).toBe(0);
  });

  it.each([
    ['never evicts', 0],
    ['has stopped evicting', 3000],
  ])('holds no closed window of a job that %s', async (_, firstKeys) => {
    const partition = await (await opener())(50_000);
    const windows: WeakRef<object>[] = [];
    for (let n = 0; n < 100; n++) {
      windows.push(new WeakRef(partition.table(['value', n])));
      for (let key = 0; key <= (n === 0 ? firstKeys : 0); key++) partition.value(['value', n], keyOf(key)).set(1);
      await partition.checkpoint();
      if (n >= 3) await partition.drain(['value', n - 3]);
    }
    await partition.checkpoint();
    expect(partition.storeWrites > 0).toBe(firstKeys > 0);
    await setImmediate();
    collectGarbage();
    expect([...windows.keys()].filter((n) => windows[n]!.deref() !== undefined)).toEqual([97, 98, 99]);
  });

  it('never touches the store while the state fits', async () => {
    const partition = await (await opener())(ROOMY);
    for (let n = 0; n < 2000; n++) partition.value(TABLE, keyOf(n)).set(n);
    await partition.checkpoint();
    expect((await partition.drain(TABLE)).size).toBe(2000);
    await partition.settle();
    expect(partition.storeWrites).toBe(0);
  });

  it.each(['writes', 'only reads'])('stays within one step of its allowance when the job %s', async (work) => {
    const cacheBytes = 2 ** 20;
    const text = 'v'.repeat(20_000);
    const keys = Array.from({ length: 2000 }, (_, n) => keyOf(n));
    const keysPerStep = 400;
    const partition = await (await opener())(cacheBytes);
    if (work === 'only reads') for (const key of keys) partition.value(TABLE, key).set(text);
    await partition.checkpoint();
    for (let from = 0; from < keys.length; from += keysPerStep) {
      await partition.unblock();
      expect(partition.state.sizeBytes).toBeLessThanOrEqual(cacheBytes);
      for (const key of keys.slice(from, from + keysPerStep)) {
        if (work === 'writes') partition.value(TABLE, key).set(text);
        else expect(partition.value(TABLE, key).get()).toHaveLength(text.length);
      }
    }
    await partition.checkpoint();
  });

  it('is shared equally, and one partition may use what the others leave', () => {
    const budget = new CacheBudget(900);
    const users = [{ sizeBytes: 800 }, { sizeBytes: 50 }, { sizeBytes: 0 }];
    for (const user of users) budget.share(user);
    expect(users.map((user) => budget.allowanceOf(user))).toEqual([850, 300, 300]);
  });
});

it('counts an item that leaves a list by its own size, and the slack of its page', async () => {
  const { state } = await (await opener())(ROOMY);
  const lists = new ChunkedLists(state, 'lists');
  for (const stamp of [1, 2, 3, 4]) lists.push(keyOf('large'), stamp, 'x'.repeat(10_000));
  for (let stamp = 0; stamp < 30; stamp++) lists.push(keyOf('small'), stamp, 0);
  const beforeBytes = state.sizeBytes;
  lists.removeThrough(keyOf('large'), 1);
  expect((beforeBytes - state.sizeBytes) / 10_000).toBeCloseTo(1.5, 1);
});

it('a partition that always has rows to evict still ends its write-backs, so a restart replays little', async () => {
  const partition = await (await opener())(200_000);
  let segments: SegmentRef[] = [];
  for (let turn = 0, key = 0; turn < 400; turn++) {
    if (turn % 40 === 39) partition.state.beginCapture(turn, (sealed) => (segments = sealed));
    for (let i = 0; i < 500; i++) partition.value(TABLE, keyOf(key++)).set(i);
    partition.state.step();
    while (await partition.acknowledge());
  }
  const bytesOf = (some: SegmentRef[]) => some.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  expect(bytesOf(segments.filter(({ isStored }) => !isStored))).toBeLessThan(bytesOf(segments) / 3);
});

it('a rebuild writes few entries to the store twice, though a key group is too large to sort at one go', async () => {
  const open = await opener(1);
  const keys = Array.from({ length: 24_000 }, (_, n) => keyOf(n)).map((key) => key.pointAt(key.words, 0, 2, 0));
  const first = await open(ROOMY);
  for (const [n, key] of keys.entries()) first.value(TABLE, key).set(String(n).padEnd(460));
  const segments = await first.checkpoint();
  const rebuilt = await open(2_000_000, segments);
  await rebuilt.settle();
  const stored = rebuilt.table(TABLE).stored!;
  const extents = stored.shards.flatMap((shard) => shard.extents);
  expect(Math.max(...stored.shards.map((shard) => shard.extents.length))).toBeGreaterThan(1);
  const liveBlocks = extents.reduce((sum, { first, end }) => sum + end - first, 0);
  expect(Math.max(...extents.map(({ end }) => end)) / liveBlocks).toBeLessThan(1.1);
  expect(keys.filter((key, n) => rebuilt.value(TABLE, key).get() !== String(n).padEnd(460))).toEqual([]);
});
