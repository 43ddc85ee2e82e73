import type { OpenStateStore, StateChange, StateEntry, StateStore } from 'millrace';
import { stateStoreTests } from 'millrace/testing';
import { expect, test } from 'vitest';
import { evictedBytes, expectSameRows, Scene, settled, until } from '../e2e/scene.js';
import spilling from './jobs/spilling.js';
import { range, SPILLED, Tally } from './runs.js';

const hex = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex');

function mapStore(flaw: (sound: OpenStateStore) => Partial<OpenStateStore> = () => ({})) {
  const calls = { get: 0, scan: 0, write: 0, removed: 0, open: 0 };
  const store: StateStore = {
    location: 'a map',
    async open() {
      calls.open++;
      const entries = new Map<string, StateEntry>();
      const sound: OpenStateStore = {
        async get(key) {
          calls.get++;
          return entries.get(hex(key))?.value;
        },
        async scan(from, to, limit) {
          calls.scan++;
          const [start, end] = [hex(from), hex(to)];
          const names = [...entries.keys()].filter((name) => name >= start && name < end).sort();
          return names.slice(0, limit).map((name) => entries.get(name)!);
        },
        async write(changes) {
          calls.write++;
          for (const { key, value } of changes) {
            if (value === undefined) calls.removed += Number(entries.delete(hex(key)));
            // As a client's would, it lies within a larger buffer, at an odd place.
            else entries.set(hex(key), { key, value: Buffer.concat([Buffer.of(0), value]).subarray(1) });
          }
        },
        close: async () => void calls.open--,
      };
      return { ...sound, ...flaw(sound) };
    },
  };
  return { store, calls };
}

test('lists, maps, timers and windows spill into a store of your own, and move between stores', async () => {
  const keys = range(600).map((n) => `key ${n} `.padEnd(n % 100 === 0 ? 2000 : 400));
  const times = [1, 2, 1001, 1002];
  const scene = new Scene(spilling, {});
  const push = (at: number) => scene.feed.push(keys.map((key) => ({ key, at })));
  push(times[0]!);
  const first = await scene.start({ workers: 1, memory: '1MB' });
  await settled(first, keys.length);
  await first.stop();
  expect(evictedBytes(scene.dir)).not.toEqual([]);

  const { store, calls } = mapStore();
  for (const at of times.slice(1)) push(at);
  const second = await scene.start({ workers: 2, memory: '1MB', stateStore: store });
  await settled(second, 3 * keys.length);
  expect(evictedBytes(scene.dir)).toEqual([]);
  scene.feed.end();
  await second.done;
  expectSameRows(
    scene.rows(),
    keys.map((key) => [key, times, times]),
  );
  expectSameRows(
    scene.rows('counts'),
    keys.flatMap((key) => [
      [key, 0, 2],
      [key, 1000, 2],
    ]),
  );
  expect(Math.min(calls.get, calls.scan, calls.removed)).toBeGreaterThan(0);
  expect(calls.open).toBe(0);
});

test('a store that fails restarts the job, and is named', async () => {
  let failures = 1;
  const { store, calls } = mapStore(({ get }) => ({
    get: (key) => (failures-- > 0 ? Promise.reject(new Error('down')) : get(key)),
  }));
  const tally = new Tally(SPILLED).round();
  const app = await tally.start({ workers: 1, memory: '1MB', stateStore: store });
  // The second round reads from the store only if the first has been evicted by then.
  await tally.committed(app);
  await until(() => calls.write > 0);
  tally.round().end();
  await app.done;
  const { restarts, warnings } = app.status();
  tally.expectCounts();
  expect([restarts, calls.open]).toEqual([1, 0]);
  expect(warnings.join()).toContain('The state store a map could not be read. Error: down');
});

test('a write that lands after the restart that gave up on it changes no state', async () => {
  const table = await mapStore().store.open(new AbortController().signal);
  const stalled: StateChange[] = [];
  let opens = 0;
  const store: StateStore = {
    location: 'a table',
    async open() {
      // They land at the worst moment for every key.
      const get: OpenStateStore['get'] = (key) =>
        table.write(stalled.filter((change) => Buffer.compare(change.key, key) === 0)).then(() => table.get(key));
      if (opens++ > 0) return { ...table, get };
      const write: OpenStateStore['write'] = async (changes) => {
        stalled.push(...changes);
        throw new Error('No answer came.');
      };
      return { ...table, write };
    },
  };
  const tally = new Tally(SPILLED).round().round().round().end();
  await tally.finish({ workers: 1, memory: '1MB', checkpoint: false, stateStore: store });
  tally.expectCounts();
});

test('state that outgrows a memory store fails the job at once, which resumes with more memory', async () => {
  const tally = new Tally(SPILLED).round().round().end();
  const error = await tally.failure({ workers: 1, memory: '1MB', stateStore: 'memory' });
  expect(error).toMatchObject({ problem: expect.stringContaining('outgrown `memory`'), place: { step: 'tally' } });
  expect(error.cause).toBeUndefined();
  await tally.finish({ workers: 1, stateStore: 'memory' });
  tally.expectCounts();
});

test.each<[string, Parameters<typeof mapStore>[0], boolean]>([
  ['nothing wrong', undefined, true],
  ['no removals', ({ write }) => ({ write: (changes) => write(changes.filter(({ value }) => value)) }), false],
  ['no limit', ({ scan }) => ({ scan: (from, to) => scan(from, to, Infinity) }), false],
  [
    'an inclusive end',
    ({ scan }) => ({ scan: (from, to, limit) => scan(from, Uint8Array.of(...to, 0), limit) }),
    false,
  ],
  ['short pages', ({ scan }) => ({ scan: (from, to, limit) => scan(from, to, Math.min(limit, 100)) }), false],
])('the tests of a store pass only a sound one: %s', async (_, flaw, passes) => {
  const results = await Promise.allSettled(stateStoreTests(mapStore(flaw).store).map(({ run }) => run()));
  expect(results.every(({ status }) => status === 'fulfilled')).toBe(passes);
});

test('the tests of a store refuse one whose close empties what a later open uses', async () => {
  const table = await mapStore().store.open(new AbortController().signal);
  const empty = async (): Promise<void> => {
    const entries = await table.scan(Uint8Array.of(), Uint8Array.of(255), Infinity);
    await table.write(entries.map(({ key }) => ({ key, value: undefined })));
  };
  const tests = stateStoreTests({ location: 'a table', open: () => empty().then(() => ({ ...table, close: empty })) });
  await expect(tests.find(({ name }) => name.includes('close that comes late'))!.run()).rejects.toThrow('01 01');
});
