import { cpSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { LmdbStore } from '../../src/state/stores/lmdb/store.js';
import { LmdbWriter } from '../../src/state/stores/lmdb/writer.js';
import { blockWrite, temporaryFolder } from './support.js';

const range = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => from + i);

/** Opens the store at `checkpoint`. `found` is undefined if it started empty. */
async function opened(path: string, checkpoint?: string, guard = (write: () => void) => write()) {
  const writer = new LmdbWriter(path, guard);
  const store = new LmdbStore(path, {
    open: async () => writer.open(checkpoint),
    write: async (write) => void [...writer.writing(write)],
    saveRoot: async (number, root) => writer.saveRoot(String(number), root),
  });
  const close = () => store.close().then(() => writer.close());
  onTestFinished(close);
  const idsBelow = (end: number) => range(0, end).filter((id) => store.get(id)?.[1] === id);
  return { store, writer, close, idsBelow, found: await store.open(true) };
}

/** Has blocks up to 10 at root 1, and up to 20 at root 2. */
async function usedStore() {
  const path = join(temporaryFolder(), 'store');
  const used = await opened(path);
  for (const checkpoint of [1, 2]) {
    await used.store.write(blockWrite(checkpoint * 10 - 10, 10));
    await used.store.saveRoot(checkpoint, Float64Array.of(checkpoint));
  }
  return { ...used, path };
}

it('removes ranges that are short, that take several transactions, and that are vast', async () => {
  const { store, idsBelow } = await opened(join(temporaryFolder(), 'store'));
  await store.write(blockWrite(0, 6000));
  await store.write(blockWrite(6000, 10, [1, 3, 4, 5000, 6005, 2 ** 40]));
  expect(idsBelow(7000)).toEqual([0, 3, ...range(5000, 6005)]);
});

it('reads a large block, and a small one after it', async () => {
  const { store } = await opened(join(temporaryFolder(), 'store'));
  for (const [id, words] of [3, 100_000, 5_000_000].entries()) await store.write(blockWrite(id, 1, [], words));
  const lastWordOf = (id: number) => ((block) => [block[0], block[block[0]! - 1]])(store.get(id)!);
  expect([1, 0, 2, 0, 1].map(lastWordOf)).toEqual([
    [100_000, 1],
    [3, 0],
    [5_000_000, 2],
    [3, 0],
    [100_000, 1],
  ]);
});

it('maps address space as the file grows', async () => {
  const path = join(temporaryFolder(), 'store');
  const { store } = await opened(path);
  const mappedMb = () =>
    readFileSync('/proc/self/maps', 'utf8')
      .split('\n')
      .filter((line) => line.endsWith(join(path, 'data.mdb')))
      .reduce((sum, line) => sum + line.split(/[- ]/, 2).reduce((a, b) => Number.parseInt(b, 16) - a, 0), 0) /
    2 ** 20;
  await store.write(blockWrite(0, 1));
  if (process.platform === 'linux') expect(mappedMb()).toBe(64);
  for (let first = 1; first < 20_000; first += 1000) await store.write(blockWrite(first, 1000, [], 1018));
  expect([0, 20_000].map((id) => store.get(id)![1])).toEqual([0, 20_000]);
});

it('tries a transaction once more if lmdb has aborted it for its own list of free pages', async () => {
  let failures = 0;
  const { store, idsBelow } = await opened(join(temporaryFolder(), 'store'), undefined, (write) => {
    if (failures-- > 0) throw Object.assign(new Error('MDB_BAD_TXN'), { code: -30782 });
    write();
  });
  await store.write(blockWrite(0, 1));
  failures = 1;
  await store.write(blockWrite(1, 1));
  expect(idsBelow(5)).toEqual([0, 1]);
  failures = 2;
  await expect(store.write(blockWrite(2, 1))).rejects.toThrow('MDB_BAD_TXN');
});

describe('a store that is opened again', () => {
  const rootsIn = (path: string) => readdirSync(path).filter((name) => name.endsWith('.root'));

  it.each([1, 2])('gives root %i and the end of all its blocks, and forgets the other root', async (checkpoint) => {
    const { path, close } = await usedStore();
    await close();
    expect((await opened(path, String(checkpoint))).found).toEqual({ root: Float64Array.of(checkpoint), end: 20 });
    expect(rootsIn(path)).toEqual([`${checkpoint}.root`]);
  });

  it('cannot go back past a checkpoint that is complete', async () => {
    const { path, writer, close } = await usedStore();
    writer.forgetOthers('2');
    await close();
    const { found, idsBelow } = await opened(path, '1');
    expect([found, idsBelow(20)]).toEqual([undefined, []]);
  });

  it.each([0, 8, 16, 23])('starts empty if the root is cut to %i bytes', async (sizeBytes) => {
    const { path, close } = await usedStore();
    await close();
    expect(statSync(join(path, '2.root')).size).toBe(24);
    truncateSync(join(path, '2.root'), sizeBytes);
    expect((await opened(path, '2')).found).toBeUndefined();
  });

  it('starts empty if it is a copy', async () => {
    const { path, close } = await usedStore();
    await close();
    cpSync(path, `${path} copy`, { recursive: true });
    expect((await opened(`${path} copy`, '2')).found).toBeUndefined();
  });

  it.each([
    ['has been synced', true, { boot: null }, true],
    ['has not been synced since a restart of the machine', false, { boot: 'an earlier boot' }, false],
    ['has the layout of an earlier release', true, { version: 1 }, false],
  ])('is reused or not if it %s', async (_, isSynced, change, isReused) => {
    const { path, writer, close } = await usedStore();
    if (isSynced) await writer.settle();
    await close();
    const origin = JSON.parse(readFileSync(join(path, 'origin'), 'utf8'));
    expect(origin.boot === null).toBe(isSynced);
    writeFileSync(join(path, 'origin'), JSON.stringify({ ...origin, ...change }));
    expect((await opened(path, '2')).found !== undefined).toBe(isReused);
  });
});
