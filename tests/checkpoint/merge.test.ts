import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Merger } from '../../src/checkpoint/store/merge.js';
import { orderOf } from '../../src/state/spill/store-order.js';
import { MemoryFiles } from '../../src/testing/memory-storage.js';
import { keyOf } from '../state/support.js';
import { applied, type Change, changesIn, runsOf } from './support.js';

const namespaces = fc.constantFrom(0, -1000, 1.7e12);
const keys = fc.constantFrom(1, 2, 'a', 'a key too long to be inline');
const changes = fc.array(
  fc.oneof(
    { arbitrary: fc.tuple(namespaces, keys, fc.string()), weight: 6 },
    { arbitrary: fc.tuple(namespaces, keys), weight: 2 },
    fc.record({ drop: namespaces, entries: fc.nat(3) }),
  ) as fc.Arbitrary<Change>,
  { maxLength: 40, size: 'max' },
);
const parts = fc.array(changes, { maxLength: 7 });

/** Both the parts and the result are oldest first. */
async function merged(log: Change[][], isWhole: boolean, merger = new Merger()) {
  const newestFirst = log.map((part, i) => ({ words: runsOf(part), isOldest: i === 0 })).reverse();
  const result = { changes: [] as Change[], weight: 0 };
  for await (const { runs, weight } of merger.merge(newestFirst, isWhole)) {
    result.changes.unshift(...changesIn(runs));
    result.weight += weight;
  }
  return result;
}

/** A merger with no memory for keys, which counts the files of piles that it has made. */
function withPiles() {
  const files = new MemoryFiles(new Map(), async () => {});
  const piles = { made: 0, files };
  const scratch = async () => {
    piles.made++;
    return files;
  };
  return { piles, merger: new Merger({ scratch, keyBytes: 0 }) };
}

const MERGERS = { 'in memory': () => new Merger(), 'in piles': () => withPiles().merger };

it.each(Object.entries(MERGERS))('a merge of the whole log %s is its live entries, once each', async (_, made) => {
  const merger = made();
  const property = fc.asyncProperty(parts, async (log) => {
    const live = applied(log.flat());
    const { changes } = await merged(log, true, merger);
    expect(applied(changes)).toEqual(live);
    expect(changes).toHaveLength(live.size);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it.each(Object.entries(MERGERS))('a merge of a later stretch %s has the same effect on older ones', async (_, made) => {
  const merger = made();
  const property = fc.asyncProperty(changes, parts, async (older, newer) => {
    const { changes } = await merged(newer, false, merger);
    expect(applied([...older, ...changes])).toEqual(applied([...older, ...newer.flat()]));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it('piles are split again, weigh the same, and leave no file, even if the merge is abandoned', async () => {
  // These keys all fall into one pile, which is then too large for one part.
  const keys = Array.from({ length: 8000 }, (_, n) => n).filter((n) => orderOf(keyOf(n).hash) % 2 ** 22 < 2 ** 17);
  const log = Array.from({ length: 6 }, (_, part): Change[] => [
    ...(part === 1 ? [{ drop: 0, entries: 10 }] : []),
    ...keys.slice(part * 25, part * 25 + 100).map((key): Change => [0, key, `${part}`.repeat(30_000)]),
  ]);
  const { piles, merger } = withPiles();
  const [plain, piled] = [await merged(log, false), await merged(log, false, merger)];
  expect([applied(piled.changes), piled.weight]).toEqual([applied(plain.changes), plain.weight]);
  expect(piles.made).toBeGreaterThan(1);

  const parts = log.map((part) => ({ words: runsOf(part), isOldest: false }));
  for (let wanted of [3, 8]) for await (const _ of merger.merge(parts, true)) if (--wanted === 0) break;
  expect(await piles.files.list()).toEqual([]);
});

it('weighs a value as one, and what may be removed as two', async () => {
  const log: Change[][] = [[{ drop: 0, entries: 10 }, [0, 'a', 1], [0, 'a', 2], [0, 'b']]];
  expect([(await merged(log, false)).weight, (await merged(log, true)).weight]).toEqual([23, 1]);
});
