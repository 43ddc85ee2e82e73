import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { decodeKey, Key } from '../../src/data/stored/key.js';
import { entryKey } from '../../src/state/stored/runs.js';
import { LmdbStore } from '../../src/state/stores/lmdb/store.js';
import { LmdbWriter } from '../../src/state/stores/lmdb/writer.js';
import { type Change, runsOf } from '../checkpoint/support.js';
import { keyOf, temporaryFolder } from './support.js';

const KEYS = Array.from({ length: 5000 }, (_, key) => key);
const EVEN = KEYS.filter((key) => key % 2 === 0);

/** Opens the store at `checkpoint`. `tables` is undefined if it started empty. */
async function opened(path: string, checkpoint?: string, guard = (write: () => void) => write()) {
  const writer = new LmdbWriter(path, guard);
  const store = new LmdbStore(path, {
    open: async () => writer.open(checkpoint),
    write: async (runs) => writer.write(runs),
    addUndoPoint: async (number) => writer.addUndoPoint(String(number)),
  });
  const close = () => store.close().then(() => writer.close());
  onTestFinished(close);
  const keysIn = (namespace: number) =>
    Array.from(store.scan(0, namespace), (entry) => Number(decodeKey(entryKey(entry, 0, new Key()), [])[0])).sort(
      (a, b) => a - b,
    );
  return { store, writer, close, keysIn, tables: await store.open(true) };
}

const CHANGES: Change[] = [
  ...KEYS.filter((key) => key % 2 === 1).map((key): Change => [2, key]),
  { drop: 1, entries: KEYS.length },
  [1, 7, 'after the drop'],
  [3, 8, 'in a new table'],
];

/** Has all keys in tables 1 and 2 at undo point 1, and has been through `CHANGES` at point 2. Then it lost key 0. */
async function usedStore() {
  const path = join(temporaryFolder(), 'store');
  const used = await opened(path);
  await used.store.write(runsOf([1, 2].flatMap((table) => KEYS.map((key): Change => [table, key, 'first']))));
  await used.store.addUndoPoint(1);
  await used.store.write(runsOf(CHANGES));
  await used.store.addUndoPoint(2);
  await used.store.write(runsOf([[2, 0]]));
  return { ...used, path };
}

it('applies writes, deletions and drops that each take several transactions', async () => {
  const { store, keysIn } = await usedStore();
  expect([1, 2].map(keysIn)).toEqual([[7], EVEN.slice(1)]);
  expect([3, 4].map((key) => store.get(0, 2, keyOf(key)) !== undefined)).toEqual([false, true]);
});

it('tries a transaction once more if lmdb has aborted it for its own list of free pages', async () => {
  let failures = 0;
  const { store, keysIn } = await opened(join(temporaryFolder(), 'store'), undefined, (write) => {
    if (failures-- > 0) throw Object.assign(new Error('MDB_BAD_TXN'), { code: -30782 });
    write();
  });
  await store.write(runsOf([[1, 1, 'first']]));
  failures = 1;
  await store.write(runsOf([[1, 2, 'second']]));
  expect(keysIn(1)).toEqual([1, 2]);
  failures = 2;
  await expect(store.write(runsOf([[1, 3, 'third']]))).rejects.toThrow('MDB_BAD_TXN');
});

describe('a store that is opened again', () => {
  it.each([
    ['1', [KEYS, KEYS, []], [1, 2]],
    ['2', [[7], EVEN, [8]], [1, 2, 3]],
  ])('goes back to undo point %s, past a record that was cut short', async (point, keys, namespaces) => {
    const { path, close } = await usedStore();
    await close();
    appendFileSync(
      join(path, readdirSync(path).find((name) => name.endsWith('-2.undo'))!),
      Buffer.from([200, 0, 0, 0, 1, 2]),
    );
    const { keysIn, tables } = await opened(path, point);
    expect([1, 2, 3].map(keysIn)).toEqual(keys);
    expect(tables!.map(({ namespace }) => namespace).sort()).toEqual(namespaces);
  });

  it.each([2, 3, 5, 7])('gets there though an undo was cut off at its transaction %i', async (fatal) => {
    const { path, close } = await usedStore();
    await close();
    let calls = 0;
    const dying = (write: () => void) => {
      if (calls++ === fatal) throw new Error('killed');
      write();
    };
    await expect(opened(path, '1', dying)).rejects.toThrow('killed');
    expect([1, 2, 3].map((await opened(path, '1')).keysIn)).toEqual([KEYS, KEYS, []]);
  });

  it('forgets how to go back past a checkpoint that is complete', async () => {
    const { path, writer, close } = await usedStore();
    writer.forgetBefore('2');
    await close();
    expect(readdirSync(path).filter((name) => name.endsWith('.undo'))).toHaveLength(1);
    const { tables, keysIn } = await opened(path, '1');
    expect([tables, keysIn(2)]).toEqual([undefined, []]);
  });

  it('starts empty if it is a copy', async () => {
    const { path, close } = await usedStore();
    await close();
    cpSync(path, `${path} copy`, { recursive: true });
    expect((await opened(`${path} copy`, '2')).tables).toBeUndefined();
  });

  it.each([false, true])('outlasts a restart of the machine only if it was synced: %s', async (isSynced) => {
    const { path, writer, close } = await usedStore();
    if (isSynced) await writer.settle();
    await close();
    const origin = JSON.parse(readFileSync(join(path, 'origin'), 'utf8'));
    writeFileSync(join(path, 'origin'), JSON.stringify({ ...origin, boot: origin.boot && 'an earlier boot' }));
    expect((await opened(path, '2')).tables !== undefined).toBe(isSynced);
  });
});
