import { expect, onTestFinished, test, vi } from 'vitest';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import { FolderStore } from '../../src/objects/folder.js';
import type { SegmentRef } from '../../src/state/stores/partition-store.js';
import { runsOf } from '../checkpoint/support.js';
import { keyOf, type TableName, TestPartition, temporaryFolder } from './support.js';

const OWNER = { step: 'step', from: 0, to: 256 };
const TABLE: TableName = ['a', 0];
const KEYS = 900;

async function setUp(cacheBytes = 2 ** 30) {
  const files = await FolderStore.open(temporaryFolder());
  const logOf = (segments: SegmentRef[]) => {
    const log = new SegmentLog({ files, compresses: false }, OWNER, segments);
    onTestFinished(() => log.close());
    return log;
  };
  const open = (segments: SegmentRef[]) =>
    TestPartition.open({
      changeLog: logOf(segments),
      groups: OWNER,
      cacheBytes,
      states: ['a'],
      slots: ['a'],
      segments,
    });
  const partition = await open([]);
  const model = new Map<string, unknown>();
  const set = (from: number, to: number, value: unknown) => {
    for (let n = from; n < to; n++) {
      const state = partition.value(TABLE, keyOf(n));
      value === undefined ? state.clear() : state.set(value);
      value === undefined ? model.delete(String(n)) : model.set(String(n), value);
    }
  };
  return {
    partition,
    model,
    set,
    files,
    logOf,
    restored: async (segments: SegmentRef[]) => (await open(segments)).drain(TABLE),
  };
}

test.each([
  ['most keys have changed', 0, 700, 2 ** 30, 1],
  ['half of them have', 0, 450, 2 ** 30, 2],
  ['the unchanged values are large', 'x'.repeat(2000), 700, 2 ** 30, 2],
  ['some are in the store', 0, 700, 30_000, 2],
])('a checkpoint replaces the earlier segments or adds one: %s', async (_, first, changed, cacheBytes, count) => {
  const { partition, model, set, restored } = await setUp(cacheBytes);
  set(0, KEYS, first);
  await partition.checkpoint();
  set(0, changed, 1);
  set(10, 20, undefined);
  const sealed = partition.checkpoint();
  const atBarrier = new Map(model);
  set(KEYS - 5, KEYS + 5, 'after the barrier');
  const segments = await sealed;
  expect(segments).toHaveLength(count);
  expect(await restored(segments)).toEqual(atBarrier);
  expect(await restored(await partition.checkpoint())).toEqual(model);
});

test.each([
  ['at rest', false],
  ['under a trickle of changes', true],
])('the deletions in a whole checkpoint do not stay on disk %s', async (_, trickles) => {
  const { partition, model, set, restored } = await setUp();
  set(0, KEYS, 0);
  await partition.checkpoint();
  set(10, KEYS, undefined);
  const segments = await partition.checkpoint();
  expect(segments).toHaveLength(1);
  const oldestWeight = async () => {
    if (trickles) set(0, 1, 'again');
    return (await partition.checkpoint())[0]!.weight;
  };
  await expect.poll(oldestWeight, { timeout: 10_000 }).toBe(10);
  expect(await restored(await partition.checkpoint())).toEqual(model);
});

test('a merge that a whole seal overtakes keeps its files until it ends, and changes nothing', async () => {
  const { files, logOf } = await setUp();
  const log = logOf([]);
  const open = files.open.bind(files);
  let letMergeRead!: () => void;
  const mayRead = new Promise<void>((resolve) => {
    letMergeRead = resolve;
  });
  vi.spyOn(files, 'open').mockImplementation((name) => mayRead.then(() => open(name)));
  const seal = async (value: number, isWhole: boolean) => {
    await log.append(runsOf(Array.from({ length: KEYS }, (_, key) => [0, key, value])));
    return log.seal(isWhole);
  };
  await seal(0, false);
  await seal(1, false);
  const merged = await log.seal(false);
  await log.append(runsOf([[0, 0, 2]]));
  const whole = await log.seal(true);
  const kept = log.files;
  letMergeRead();
  expect(kept).toEqual(expect.arrayContaining(merged.map(({ file }) => file)));
  await expect.poll(() => log.files, { timeout: 30_000 }).toEqual([whole[0]!.file]);
  expect(await log.seal(false)).toEqual(whole);
});
