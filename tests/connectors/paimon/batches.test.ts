import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Tuple } from '../../../src/connectors/paimon/format/cells.js';
import { orderBy } from '../../../src/connectors/paimon/format/schema.js';
import { oneByOne } from '../../../src/connectors/paimon/read/one-by-one.js';
import { PackedTuples, type Page } from '../../../src/connectors/paimon/write/packed-tuples.js';
import { type Cell, integerOf, parseType } from '../../../src/formats/parquet/cells.js';

const KEYS: [type: string, cells: fc.Arbitrary<Cell>][] = [
  ['INT', fc.integer({ min: -40, max: 40 })],
  ['BIGINT', fc.integer({ min: -(2 ** 45), max: 2 ** 45 })],
  ['BIGINT', fc.maxSafeInteger()],
  ['BIGINT', fc.bigInt(-(2n ** 55n), 2n ** 55n).map(integerOf)],
  ['DOUBLE', fc.constantFrom(0, -0, 1, -3)],
  ['DOUBLE', fc.double()],
  ['STRING', fc.string({ unit: fc.constantFrom('a', '\uffff', '𝄞'), maxLength: 12 })],
];

test.each(KEYS)('packed tuples with a key of %s come back equal, in the order of a stable sort', (type, cells) => {
  const others = fc.oneof(fc.constantFrom(null, true, -0, Number.NaN, 2n ** 60n, Uint8Array.of(1)), fc.string());
  const spares: Page[] = [];
  for (const count of [30, 4200, 4300]) {
    const tuples: Tuple[] = fc.sample(fc.tuple(fc.nat(2), cells, others), { seed: count, numRuns: count });
    const packed = new PackedTuples(3, spares);
    for (const tuple of tuples) packed.add(tuple);
    const both = [
      { place: 1, type: parseType(type, 'a') },
      { place: 0, type: parseType('INT', 'b') },
    ];
    for (const key of [both.slice(0, 1), both])
      expect(packed.tuplesAt(packed.orderBy(key))).toEqual(tuples.toSorted(orderBy(key)));
    packed.release();
  }
});

test('calls for rows that do not wait for each other get them in order, and then the error and the end', async () => {
  const rows = oneByOne(
    (async function* () {
      yield* [[1, 2], [], [3]];
      throw new Error('damaged');
    })(),
  );
  const calls = Array.from({ length: 5 }, () => rows.next().then(({ value }) => value, String));
  expect(await Promise.all(calls)).toEqual([1, 2, 3, 'Error: damaged', undefined]);
});

test('a loop over rows that is left early ends the reading', async () => {
  let isEnded = false;
  const rows = oneByOne(
    (async function* () {
      try {
        yield [1, 2];
      } finally {
        isEnded = true;
      }
    })(),
  );
  for await (const _ of rows) break;
  expect([isEnded, await rows.next()]).toEqual([true, { done: true, value: undefined }]);
});
