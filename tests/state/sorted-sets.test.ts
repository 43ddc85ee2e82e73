import { expect, it } from 'vitest';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import { KEY_GROUPS } from '../../src/data/stored/key.js';
import { FolderStore } from '../../src/objects/folder.js';
import { SortedSets } from '../../src/state/collections/sorted-sets.js';
import { keyOf, seeded, TestPartition, temporaryFolder } from './support.js';

type Value = { n: number; text: string };

const compare = (a: Value, b: Value) => a.n - b.n;

it.each([
  ['ranks that tell all', 1, 100_000, 4_000_000],
  ['ranks that often tie', 40, 3000, 4_000_000],
  ['one rank', Infinity, 3000, 4_000_000],
  ['many equal values', 4, 12, 4_000_000],
  ['a small cache', 40, 3000, 30_000],
])(
  'a sorted set equals a sorted array as it grows to three levels and empties, with %s',
  async (_, step, range, cacheBytes) => {
    const groups = { from: 0, to: KEY_GROUPS };
    const files = await FolderStore.open(temporaryFolder());
    const changeLog = new SegmentLog({ files, compresses: false }, { step: 'step', ...groups }, []);
    const partition = await TestPartition.open({ changeLog, groups, cacheBytes, states: [] });
    const sets = new SortedSets(partition.state, 'values', { rankOf: ({ n }: Value) => Math.floor(n / step), compare });
    const [key, random] = [keyOf('key'), seeded(range)];
    const valueFor = (n: number): Value => ({ n, text: 'x'.repeat(n & 7) });
    const model: number[] = [];
    let lastRemoved = 0;
    for (let turn = 0; turn < 3000 || model.length > 0; turn++) {
      if (random(10) < (turn < 3000 ? 8 : 3)) {
        const n = turn < 3000 ? random(range) : lastRemoved - random(3);
        const place = sets.add(key, valueFor(n));
        expect(place).toBe(model.findLastIndex((other) => other <= n) + 1);
        model.splice(place, 0, n);
      } else {
        // Taking runs of values empties whole nodes, and later values come into their gaps.
        const n = random(20) === 0 ? random(range) : (model.find((other) => other >= lastRemoved) ?? model[0] ?? 0);
        lastRemoved = n;
        const place = sets.remove(key, valueFor(n));
        expect(place < 0 ? undefined : model.splice(place, 1)[0]).toBe(place < 0 && !model.includes(n) ? undefined : n);
      }
      if (turn % 16 > 0) continue;
      const from = random(model.length + 1);
      expect([sets.size(key), sets.slice(key, from, from + 40)]).toEqual([
        model.length,
        model.slice(from, from + 40).map(valueFor),
      ]);
      await partition.settle();
    }
    expect([partition.state.count('entries'), partition.storeWrites > 0]).toEqual([0, cacheBytes === 30_000]);
  },
);
