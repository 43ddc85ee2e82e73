import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Merger } from '../../src/checkpoint/merge.js';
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
const merger = new Merger();
const merged = (each: Change[], isWhole: boolean): Change[] => changesIn(merger.merge(runsOf(each), isWhole).runs);

it('a merge of the whole log is its live entries, once each', () => {
  const property = fc.property(changes, (log) => {
    const live = applied(log);
    expect(applied(merged(log, true))).toEqual(live);
    expect(merged(log, true)).toHaveLength(live.size);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('a merge of a later part has the same effect on what came before', () => {
  const property = fc.property(changes, changes, (older, newer) => {
    expect(applied([...older, ...merged(newer, false)])).toEqual(applied([...older, ...newer]));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('weighs a value as one, and what may be removed as two', () => {
  const runs = runsOf([{ drop: 0, entries: 10 }, [0, 'a', 1], [0, 'a', 2], [0, 'b']]);
  expect([merger.merge(runs, false).weight, merger.merge(runs, true).weight]).toEqual([23, 1]);
});
