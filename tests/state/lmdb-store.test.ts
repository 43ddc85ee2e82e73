import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { decodeKey, Key } from '../../src/core/key.js';
import { LmdbStore, LmdbWriter } from '../../src/state/lmdb-store.js';
import { entryKey } from '../../src/state/runs.js';
import { type Change, runsOf } from '../checkpoint/support.js';
import { keyOf, temporaryFolder } from './support.js';

it('applies writes, deletions and drops that each take several transactions', async () => {
  const path = join(temporaryFolder(), 'store');
  const writer = new LmdbWriter(path);
  const store = new LmdbStore(path, async (runs) => writer.write(runs));
  onTestFinished(() => store.close().then(() => writer.close()));
  const keys = Array.from({ length: 5000 }, (_, key) => key);
  const stored = (namespace: number) =>
    Array.from(store.scan(0, namespace), (entry) => Number(decodeKey(entryKey(entry, 0, new Key()), [])[0])).sort(
      (a, b) => a - b,
    );

  await store.write(
    runsOf([
      ...keys.map((key): Change => [1, key, 'dropped']),
      ...keys.map((key): Change => [2, key, 'kept if even']),
      ...keys.filter((key) => key % 2 === 1).map((key): Change => [2, key]),
      { drop: 1, entries: keys.length },
      [1, 7, 'after the drop'],
    ]),
  );
  expect(stored(1)).toEqual([7]);
  expect(stored(2)).toEqual(keys.filter((key) => key % 2 === 0));
  expect([3, 4].map((key) => store.get(0, 2, keyOf(key)) !== undefined)).toEqual([false, true]);
});
