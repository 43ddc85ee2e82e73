import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { serializeRow } from '../../../src/connectors/paimon/format/binary-row.js';
import type { Tuple } from '../../../src/connectors/paimon/format/cells.js';
import { orderBy } from '../../../src/connectors/paimon/format/schema.js';
import { walkByKey } from '../../../src/connectors/paimon/merge/by-key.js';
import { oneByOne } from '../../../src/connectors/paimon/read/one-by-one.js';
import { PackedTuples, type Page } from '../../../src/connectors/paimon/write/packed-tuples.js';
import { type Cell, integerOf, parseType } from '../../../src/formats/parquet/cells.js';
import { FetchedFile } from '../../../src/formats/parquet/read/fetched-file.js';
import { Scan } from '../../../src/formats/parquet/read/scan.js';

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

test('a walk over files that overlap or not visits each key once, in order, with all its records', () => {
  const key = [{ place: 0, type: parseType('INT', 'id') }];
  const files = fc.array(fc.tuple(fc.nat(40), fc.array(fc.nat(20), { minLength: 1, maxLength: 12 })), { maxLength: 4 });
  const property = fc.asyncProperty(files, fc.integer({ min: 1, max: 12 }), async (all, batchRows) => {
    const entries = all.map(([base, ids], sequence) => {
      const tuples = ids.toSorted((a, b) => a - b).map((id) => [base + id, 0, sequence]);
      return { tuples, _FILE: { _MIN_KEY: serializeRow(key, tuples[0]!) } };
    });
    async function* tuplesOf({ tuples }: (typeof entries)[number]) {
      for (let at = 0; at < tuples.length; at += batchRows) yield tuples.slice(at, at + batchRows);
    }
    const table = { schema: { key, compareKeys: orderBy(key) }, tuplesOf };
    const visits: Tuple[] = [];
    const walk = walkByKey(table as never, entries as never, (records, _, out) => out.push(records.flat()));
    for await (const batch of walk) visits.push(...batch);
    const records = entries.flatMap(({ tuples }) => tuples).sort(orderBy(key));
    const ids = [...new Set(records.map(([id]) => id))];
    expect(visits).toEqual(ids.map((id) => records.filter((record) => record[0] === id).flat()));
  });
  return fc.assert(property, { seed: 23, numRuns: 200 });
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

test.each([
  ['small row groups share their requests', 2000, 3],
  ['each column of a large row group has its own', 120_000, 3],
])('of a file in an object store, %s', async (_, groupRows, mostRequests) => {
  const numbers = Array.from({ length: 120_000 }, (_, n) => n);
  const columnData = [1, -1].map((sign) => ({ name: `c${sign}`, data: numbers.map((n) => sign * n + 0.5) }));
  const options = { columnData, codec: 'UNCOMPRESSED', rowGroupSize: groupRows, pageSize: 100_000 } as const;
  const bytes = new Uint8Array(parquetWriteBuffer(options));
  let requests = 0;
  const file = new FetchedFile(async (start, end) => {
    requests++;
    return bytes.subarray(start, end);
  }, bytes.length);
  const footer = await file.footer();
  const decoder = { decode: Number, shortcut: undefined };
  const scan = new Scan(
    footer,
    footer.fields.map(({ element }) => ({ element, decoder })),
  );
  const read: unknown[][] = [[], []];
  while (read[0]!.length < footer.rows) {
    for (const [i, values] of (await file.next(scan, read[0]!.length, 1024)).entries()) read[i]!.push(...values);
  }
  expect(read.join() === columnData.map(({ data }) => data).join()).toBe(true);
  expect(requests).toBeLessThanOrEqual(mostRequests);
});
