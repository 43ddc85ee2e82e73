import { deepStrictEqual, strictEqual } from 'node:assert';
import { expect, it } from 'vitest';
import { Key } from '../../src/data/stored/key.js';
import { homeOf } from '../../src/state/rows/hash-index.js';
import { KeyTable } from '../../src/state/rows/key-table.js';
import { RowSet } from '../../src/state/rows/row-set.js';
import { keyOf, nameOf, seeded } from './support.js';

const awkwardKeys = (): Key[] => [
  ...[7, '7', 0, -0, '', '__proto__'].map((field) => keyOf(field)),
  keyOf('a', 'bc'),
  keyOf('ab', 'c'),
];

/** A hash of -1 starts at a small index's last place, so every probe wraps. */
const HASHES: Record<string, (hash: number) => number> = {
  'the real hash': (hash) => hash,
  'a constant hash': () => 0,
  'a constant hash that wraps': () => -1,
  'a few neighbouring hashes': (hash) => (hash & 7) - 4,
};

it.each(Object.keys(HASHES))('counts awkward keys apart under %s', (hashing) => {
  const table = new KeyTable(1);
  for (const key of awkwardKeys()) {
    key.hash = HASHES[hashing]!(key.hash);
    const row = table.find(key) >= 0 ? table.find(key) : table.insert(key);
    table.numbers[table.columnsOf(row)]!++;
  }
  const counts = Array.from({ length: table.end }, (_, row) => table.numbers[table.columnsOf(row)]);
  expect(counts).toEqual([1, 1, 2, 1, 1, 1, 1]);
});

it.each(Object.keys(HASHES))('equals a Map under %s', (hashing) => {
  const random = seeded(1);
  const keys = [...awkwardKeys(), keyOf(true), keyOf(false), keyOf(0.5), keyOf(7n)];
  for (let n = 0; n < 300; n++) keys.push(n % 2 === 0 ? keyOf(n) : keyOf('k'.repeat(random(40)), n));
  for (const key of keys) key.hash = HASHES[hashing]!(key.hash);
  const table = new KeyTable(2);
  const model = new Map<string, { row: number; value: number }>();

  for (let step = 1; step <= 20_000; step++) {
    const key = keys[random(keys.length)]!;
    const name = nameOf(key);
    const known = model.get(name);
    strictEqual(table.find(key), known?.row ?? -1);
    if (known === undefined) {
      const row = table.insert(key);
      strictEqual(table.flagsOf(row), 0);
      table.changeFlags(row, 0, step & 0xff);
      table.numbers.set([step, -step], table.columnsOf(row));
      model.set(name, { row, value: step });
    } else {
      const { row, value } = known;
      const at = table.columnsOf(row);
      deepStrictEqual([table.numbers[at], table.numbers[at + 1], table.flagsOf(row)], [value, -value, value & 0xff]);
      strictEqual(nameOf(table.keyOf(row, new Key())), name);
      if (random(3) === 0) continue;
      table.remove(row);
      model.delete(name);
    }
    strictEqual(table.size, model.size);
    if (random(3000) === 0 && table.recycle()) model.clear();
  }

  expect(table.end).toBeLessThanOrEqual(keys.length);
  for (const { row } of model.values()) table.remove(row);
  expect(table.sizeBytes).toBe(0);
});

it('a large table grows in place, and tells what its free rows hold', () => {
  const table = new KeyTable(1);
  const [key, words] = [new Key(), new Int32Array(5)];
  const keyFor = (n: number) => key.pointAt(words.fill(n), 0, 3 + (n % 3), n & 0xff);
  const buffers = new Set<ArrayBufferLike>();
  for (let n = 0; n < 400_000; n++) {
    const row = table.insert(keyFor(n));
    table.numbers[table.columnsOf(row)] = n;
    if (n >= 100_000) buffers.add(table.numbers.buffer);
  }
  expect([buffers.size, table.spareBytes]).toEqual([1, 0]);
  for (let n = 0; n < 400_000; n++) {
    const row = table.find(keyFor(n));
    strictEqual(table.numbers[table.columnsOf(row)], n);
    table.remove(row);
  }
  expect(table.spareBytes).toBeGreaterThan(400_000 * (24 + 16 + 16));
});

it('the keys of one key group spread over all of a very large index', () => {
  const quarters = [0, 0, 0, 0];
  for (let n = 0; n < 4000; n++)
    quarters[homeOf(new Key().pointAt(Int32Array.of(n), 0, 1, 7).hash, 2 ** 27 - 1) >> 25]!++;
  expect(Math.min(...quarters)).toBeGreaterThan(900);
});

it('a row set yields its rows in order, across word boundaries', () => {
  const set = new RowSet();
  for (const row of [1000, 31, 0, 32, 63, 31]) set.add(row);
  const rows = [];
  for (let row = set.next(0); set.delete(row); row = set.next(row)) rows.push(row);
  expect(rows).toEqual([0, 31, 32, 63, 1000]);
  expect(set.has(5000)).toBe(false);
});
