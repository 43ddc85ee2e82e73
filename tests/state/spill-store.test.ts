import { describe, expect, it } from 'vitest';
import { Key } from '../../src/data/stored/key.js';
import { PAGE_WORDS } from '../../src/state/spill/blocks.js';
import { END_OF_ORDER, HashList, orderOf } from '../../src/state/spill/store-order.js';
import { OwnStore } from '../../src/state/stores/own-store.js';
import { StoreUnderTest, storeTrial } from '../chaos/store/trial.js';
import { keyOf, seeded } from './support.js';

const range = (count: number) => Array.from({ length: count }, (_, i) => i);

it('equals a Map through writes, cleaning, drops, checkpoints and crashes', async () => {
  let reuses = 0;
  for (const seed of range(60)) reuses += (await storeTrial(seed)).reuses;
  expect(reuses).toBeGreaterThan(20);
});

it('sorts hashes in store order, with their values', () => {
  const random = seeded(1);
  const hashes = range(5000).map(() => random(2 ** 32) | 0);
  const list = new HashList();
  for (const [i, hash] of hashes.entries()) list.push(hash, i);
  list.sort();
  const orders = Array.from(list.values.subarray(0, list.count), (i) => orderOf(hashes[i]!));
  expect(orders).toEqual(hashes.map(orderOf).sort((a, b) => a - b));
  expect([orders[0]! >= 0, orders.at(-1)! < END_OF_ORDER]).toEqual([true, true]);
});

it.each([400, 520, 1030, 1400, 2100])(
  'fills most of its pages with values of %i words, and finds each',
  async (words) => {
    const tested = await StoreUnderTest.open(2 ** 26, {});
    const changes = range(200).map((n) => [keyOf(n), range(words).fill(n)] as const);
    tested.write(0, changes);
    await tested.settle();
    const pages = tested
      .table(0)
      .shards.flatMap(({ extents }) => extents.flatMap(({ first, end }) => range(end - first).map((i) => first + i)))
      .reduce((sum, id) => sum + Math.ceil(tested.spill.blocks.get(id)[0]! / PAGE_WORDS), 0);
    expect((200 * words) / (pages * PAGE_WORDS)).toBeGreaterThan(0.72);
    for (const [key, value] of changes) expect(tested.find(0, key)).toEqual(value);
  },
);

describe('with 40,000 keys', () => {
  const KEYS = range(40_000)
    .map((n) => new Key().copyOf(keyOf(n)))
    .sort((a, b) => orderOf(a.hash) - orderOf(b.hash));

  /** Each round writes a part of the keys in order, as a round of the eviction hand does. */
  async function filled(
    memoryBytes: number,
    rounds: number,
    after: (each: StoreUnderTest) => void = () => {},
    store?: OwnStore,
  ) {
    const tested = await StoreUnderTest.open(memoryBytes, { store });
    for (let round = 0; round < rounds; round++) {
      const keys = KEYS.filter((_, i) => i % 4 === round % 4);
      for (let at = 0; at < keys.length; at += 1000) {
        tested.write(
          0,
          keys.slice(at, at + 1000).map((key) => [key, [round, 0, 0, 0, 0, 0, 0, 0]]),
        );
        await tested.settle();
        after(tested);
      }
    }
    return tested;
  }

  it('holds at most 2.3 times the live entries, however often they are updated', async () => {
    let mostBytes = 0;
    await filled(2 ** 20, 40, ({ storedBytes }) => {
      mostBytes = Math.max(mostBytes, storedBytes);
    });
    // An entry has a header and a key of two words each.
    expect(mostBytes / (KEYS.length * 12 * 4)).toBeLessThan(2.3);
  });

  it('keeps its indexes within half of a memory that is too small for them, and still finds each key', async () => {
    const indexBytesOf = ({ spill }: StoreUnderTest) => spill.indexes.sizeBytes;
    expect(indexBytesOf(await filled(2 ** 24, 6))).toBeGreaterThan(80_000);
    const tested = await filled(60_000, 6);
    for (const [i, key] of KEYS.entries()) {
      if (i % 50 >= 4) continue;
      expect(tested.find(0, key)?.[0]).toBe(i % 4 < 2 ? (i % 4) + 4 : i % 4);
      expect(indexBytesOf(tested)).toBeLessThanOrEqual(30_000);
    }
  });

  it('reads about one block for a key that it has, and seldom any for one that it lacks', async () => {
    const tested = await filled(2 ** 20, 7);
    const readsFor = (keys: Key[]) => {
      tested.reads = 0;
      for (const key of keys) tested.find(0, key);
      return tested.reads / keys.length;
    };
    expect(readsFor(KEYS)).toBeLessThan(1.05);
    expect(readsFor(range(10_000).map((n) => keyOf(-1 - n)))).toBeLessThan(0.08);
  });

  it('drops a table without reading it, and frees all its blocks and memory', async () => {
    const tested = await filled(2 ** 20, 5);
    tested.reads = 0;
    tested.drop(0);
    await tested.settle();
    expect([tested.reads, tested.storedBytes, tested.spill.sizeBytes]).toEqual([0, 0, 0]);
  });

  it("asks a user's store for a batch's misses in one call", async () => {
    const entries = new Map<string, Uint8Array>();
    const hex = (key: Uint8Array) => Buffer.from(key).toString('hex');
    let calls = 0;
    const own = new OwnStore(0, {
      later: {
        async write(changes) {
          expect(new Set(changes.map(({ key }) => hex(key))).size).toBe(changes.length);
          for (const { key, value } of changes) value ? entries.set(hex(key), value) : entries.delete(hex(key));
        },
      },
      now: {
        getAll: (keys) => {
          calls++;
          return keys.map((key) => entries.get(hex(key)));
        },
        scan: (from, to) => [...entries].filter(([key]) => key >= hex(from) && key < hex(to)).map(([, value]) => value),
      },
    });
    const tested = await filled(2 ** 20, 4, undefined, own);
    const batch = range(64).map((i) => KEYS[i * 601]!);
    calls = 0;
    tested.table(0).warm(
      Int32Array.from(batch, ({ hash }) => hash),
      64,
      new Int32Array(64).fill(-1),
    );
    expect(calls).toBe(1);
    expect(batch.map((key) => tested.find(0, key)?.[0])).toEqual(range(64).map((i) => i % 4));
    // A filter may wrongly pass a key, which then needs a call of its own.
    expect(calls).toBeLessThan(5);
  });
});
