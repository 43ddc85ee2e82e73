import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Merger } from '../../src/checkpoint/store/merge.js';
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
const parts = fc.array(changes, { maxLength: 4 });
const merger = new Merger();

/** Both the parts and the result are oldest first. */
async function merged(log: Change[][], isWhole: boolean) {
  const newestFirst = log.map((part, i) => ({ words: runsOf(part), isOldest: i === 0 })).reverse();
  const result = { changes: [] as Change[], weight: 0 };
  for await (const { runs, weight } of merger.merge(newestFirst, isWhole)) {
    result.changes.unshift(...changesIn(runs));
    result.weight += weight;
  }
  return result;
}

it('a merge of the whole log is its live entries, once each, however it is cut into parts', async () => {
  const property = fc.asyncProperty(parts, async (log) => {
    const live = applied(log.flat());
    const { changes } = await merged(log, true);
    expect(applied(changes)).toEqual(live);
    expect(changes).toHaveLength(live.size);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it('a merge of a later stretch has the same effect on what came before', async () => {
  const property = fc.asyncProperty(changes, parts, async (older, newer) => {
    const { changes } = await merged(newer, false);
    expect(applied([...older, ...changes])).toEqual(applied([...older, ...newer.flat()]));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it('weighs a value as one, and what may be removed as two', async () => {
  const log: Change[][] = [[{ drop: 0, entries: 10 }, [0, 'a', 1], [0, 'a', 2], [0, 'b']]];
  expect([(await merged(log, false)).weight, (await merged(log, true)).weight]).toEqual([23, 1]);
});
