import { expect, test } from 'vitest';
import { FilteredStore } from '../../src/state/stores/filtered-store.js';
import { NO_STORE } from '../../src/state/stores/no-store.js';
import type { TableId } from '../../src/state/stores/partition-store.js';
import { runsOf } from '../checkpoint/support.js';
import { keyOf } from './support.js';

const numbers = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);

async function storeWith(earlier?: TableId[]) {
  const behind = { ...NO_STORE, open: async () => earlier, write: async () => {}, get: () => Int32Array.of(1) };
  const store = new FilteredStore(behind, () => 2048);
  await store.open(true);
  return {
    write: (namespace: number, keys: number[]) => store.write(runsOf(keys.map((key) => [namespace, key, 0]))),
    drop: (namespace: number) => store.write(runsOf([{ drop: namespace, entries: 1 }])),
    /** How many of the keys it looks for in the store. */
    passed: (namespace: number, keys: number[]) => keys.filter((key) => store.get(0, namespace, keyOf(key))).length,
  };
}

test('every key that was written is looked for, and few others', async () => {
  const { write, passed } = await storeWith();
  await write(0, numbers(0, 500));
  await write(60_000, numbers(500, 1000));
  expect([passed(0, numbers(0, 500)), passed(60_000, numbers(500, 1000))]).toEqual([500, 500]);
  expect(passed(0, numbers(500, 1500))).toBeLessThan(50);
});

test.each([
  ['is full', undefined, 20_000],
  ['has not seen an earlier run', [{ slot: 0, namespace: 0 }], 1],
])('a filter that %s passes every key, until the last table is dropped', async (_, earlier, keys) => {
  const { write, drop, passed } = await storeWith(earlier);
  await write(1, numbers(0, 1));
  await write(0, numbers(0, keys));
  await drop(1);
  await write(2, numbers(0, 1));
  expect(passed(0, numbers(-100, 0))).toBe(100);
  await drop(0);
  await drop(2);
  await write(3, numbers(0, 10));
  expect(passed(3, numbers(0, 100))).toBe(10);
});
