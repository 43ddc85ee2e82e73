/** What the engine relies on in a state store, as tests for any test runner. */
import assert from 'node:assert/strict';
import type { OpenStateStore, StateChange, StateStore } from '../contracts/state-store.js';
import { Random } from './random.js';

export interface StateStoreTest {
  readonly name: string;
  /** Rejects if the store fails it. Await each before the next: they share the store. */
  readonly run: () => Promise<void>;
}

type Check = (store: OpenStateStore, reopen: () => Promise<OpenStateStore>) => Promise<void>;

const bytes = (...values: number[]): Uint8Array => Uint8Array.from(values);
/** Hexadecimal text sorts as the bytes do. */
const hex = (value: Uint8Array | undefined): string | undefined => value && Buffer.from(value).toString('hex');
const [LOWEST, HIGHEST] = [bytes(0), bytes(255, 255, 255, 255, 255)];
/** These keys are in order. Compared as text or as signed bytes, some would be equal or change places. */
const AWKWARD_KEYS = [
  [0],
  [0, 0],
  [0, 1],
  [10],
  [65],
  [97],
  [97, 0],
  [97, 32],
  [127],
  [128],
  [254],
  [255],
  [255, 0],
].map((values) => bytes(...values));

async function scanned(store: OpenStateStore, from: Uint8Array, to: Uint8Array, limit: number): Promise<string[]> {
  return (await store.scan(from, to, limit)).map(({ key, value }) => `${hex(key)} ${hex(value)}`);
}

function shown(changes: readonly StateChange[]): string[] {
  return changes.map(({ key, value }) => `${hex(key)} ${hex(value)}`);
}

const CHECKS: Record<string, Check> = {
  async 'a value is read, replaced and removed'(store) {
    const key = bytes(1);
    for (const value of [undefined, bytes(1, 2, 3), bytes(0), undefined]) {
      await store.write([{ key, value }]);
      assert.equal(hex(await store.get(key)), hex(value));
      assert.equal((await store.scan(LOWEST, HIGHEST, 9)).length, value ? 1 : 0);
    }
  },

  async 'keys are any bytes, in unsigned order'(store) {
    const changes = AWKWARD_KEYS.map((key, i) => ({ key, value: bytes(i, 0, 255) }));
    await store.write(changes.toReversed());
    for (const { key, value } of changes) assert.equal(hex(await store.get(key)), hex(value));
    assert.deepEqual(await scanned(store, LOWEST, HIGHEST, 100), shown(changes));
  },

  async 'a scan includes its start, leaves out its end, and stops at its limit'(store) {
    const changes = [1, 2, 3, 4, 5].map((n) => ({ key: bytes(n), value: bytes(n) }));
    await store.write(changes);
    assert.deepEqual(await scanned(store, bytes(2), bytes(4), 100), shown(changes.slice(1, 3)));
    assert.deepEqual(await scanned(store, bytes(2, 0), HIGHEST, 2), shown(changes.slice(2, 4)));
    assert.deepEqual(await scanned(store, bytes(6), HIGHEST, 2), []);
  },

  async 'long keys, large values and parts of arrays come back whole'(store) {
    const large = Uint8Array.from({ length: 2 ** 21 }, (_, i) => i % 251);
    const changes = [1, 2].map((n) => ({
      key: Uint8Array.of(...large.subarray(0, 599), n),
      value: large.subarray(n, -n),
    }));
    await store.write(changes);
    for (const { key, value } of changes) assert.ok(hex(await store.get(key)) === hex(value), 'A value has changed.');
  },

  async 'it opens empty, even if it was not closed'(store, reopen) {
    await store.write([{ key: bytes(1), value: bytes(1) }]);
    const next = await reopen();
    assert.equal(await next.get(bytes(1)), undefined);
    assert.deepEqual(await scanned(next, LOWEST, HIGHEST, 9), []);
  },

  async 'a close that comes late leaves the entries of the next open'(store, reopen) {
    const next = await reopen();
    const changes = [{ key: bytes(1), value: bytes(1) }];
    await next.write(changes);
    await store.close();
    assert.deepEqual(await scanned(next, LOWEST, HIGHEST, 9), shown(changes));
  },

  async 'several callers at once each find what they have written'(store) {
    const results = await Promise.allSettled([1, 2, 3].map((caller) => followModel(store, caller)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  },
};

async function followModel(store: OpenStateStore, caller: number): Promise<void> {
  const random = new Random(caller);
  const anyKey = (): Uint8Array => bytes(caller, random.below(256), random.below(3));
  const model = new Map<string | undefined, StateChange>();
  for (let round = 0; round < 20; round++) {
    const keys = new Map(Array.from({ length: 1 + random.below(256) }, anyKey).map((key) => [hex(key), key]));
    const changes = [...keys.values()].map((key) => ({
      key,
      value: random.below(4) ? bytes(round, ...key) : undefined,
    }));
    await store.write(changes);
    for (const change of changes) model.set(hex(change.key), change);
    const from = anyKey();
    assert.equal(hex(await store.get(from)), hex(model.get(hex(from))?.value));
    const expected = shown([...model.values()].filter(({ key, value }) => value && hex(key)! >= hex(from)!)).sort();
    assert.deepEqual(await scanned(store, from, bytes(caller + 1), 256), expected.slice(0, 256));
  }
}

function closingOnce(store: OpenStateStore): OpenStateStore {
  let closing: Promise<void> | undefined;
  return {
    get: (key) => store.get(key),
    scan: (from, to, limit) => store.scan(from, to, limit),
    write: (changes) => store.write(changes),
    close: () => (closing ??= store.close()),
  };
}

/** Returns the tests of a state store. They empty the store, so give them one that no job uses. */
export function stateStoreTests(store: StateStore): StateStoreTest[] {
  return Object.entries(CHECKS).map(([name, check]) => ({
    name,
    async run() {
      const opened: OpenStateStore[] = [];
      const open = async (): Promise<OpenStateStore> => {
        opened.push(closingOnce(await store.open(new AbortController().signal)));
        return opened.at(-1)!;
      };
      try {
        await check(await open(), open);
      } finally {
        for (const each of opened) await each.close();
      }
    },
  }));
}
