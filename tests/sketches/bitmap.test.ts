import fc from 'fast-check';
import { RoaringBitmap32, roaringLibraryInitialize } from 'roaring-wasm';
import { beforeAll, describe, expect, test } from 'vitest';
import { MillraceError } from '../../src/base/errors.js';
import { Bitmap, Bitmap64 } from '../../src/sketches/index.js';
import { hex, ids32, range, SEED, unhex } from './ids.js';

beforeAll(roaringLibraryInitialize);

/** As text, which compares far faster than a long array does. */
const sorted = (ids: Iterable<number>): string => Uint32Array.from(new Set(ids)).sort().join();

function oracleBytes(ids: number[], hasRuns: boolean): Uint8Array {
  const oracle = new RoaringBitmap32(ids);
  if (hasRuns) oracle.optimize();
  const bytes = oracle.serialize('portable');
  oracle.dispose();
  return bytes;
}

function oracleIds(bytes: Uint8Array): string {
  const oracle = RoaringBitmap32.deserialize(bytes, 'portable');
  const ids = oracle.toArray().join();
  oracle.dispose();
  return ids;
}

const step = fc.record({
  method: fc.constantFrom('add', 'delete', 'merge', 'intersect'),
  ids: ids32,
  isReread: fc.boolean(),
  isOtherReread: fc.boolean(),
});

test('after any changes, a Bitmap has what a Set has, and shares nothing with its arguments', () => {
  const property = fc.property(ids32, fc.array(step, { maxLength: 5 }), (first, steps) => {
    let bitmap = new Bitmap(first);
    let model = new Set(first);
    const others: [Bitmap, string][] = [];
    for (const { method, ids, isReread, isOtherReread } of steps) {
      if (isReread) bitmap = Bitmap.fromBytes(bitmap.toBytes());
      if (method === 'add') {
        expect(ids.every((id) => bitmap.add(id) === model.size < model.add(id).size)).toBe(true);
      } else if (method === 'delete') {
        expect(ids.every((id) => bitmap.delete(id) === model.delete(id))).toBe(true);
      } else {
        const other = isOtherReread ? Bitmap.fromBytes(new Bitmap(ids).toBytes()) : new Bitmap(ids);
        others.push([other, hex(other.toBytes())]);
        expect(bitmap[method](other) === bitmap).toBe(true);
        model = new Set(method === 'merge' ? [...model, ...ids] : ids.filter((id) => model.has(id)));
      }
      expect(bitmap.size).toBe(model.size);
      expect(
        ids.every((id) => bitmap.has(id) === model.has(id) && bitmap.has((id + 1) >>> 0) === model.has((id + 1) >>> 0)),
      ).toBe(true);
    }
    expect([...bitmap].join()).toBe(sorted(model));
    expect(hex(bitmap.toBytes())).toBe(hex(new Bitmap(model).toBytes()));
    for (const id of bitmap) bitmap.delete(id);
    expect(bitmap.size).toBe(0);
    expect(bitmap.sizeBytes).toBeLessThanOrEqual(200);
    for (const [other, bytes] of others) expect(hex(other.toBytes())).toBe(bytes);
  });
  fc.assert(property, { seed: SEED, numRuns: 200 });
});

test('every pair of kinds of chunk merges and intersects', () => {
  const kinds = [
    [9],
    range(20, 0, 3),
    range(3000, 1, 2),
    range(5000, 0, 9),
    range(5000, 1, 9),
    range(9000, 5),
    range(65_536),
  ];
  const bytesOf = (ids: number[]): Uint8Array => new Bitmap([...ids, ...range(17, 2 ** 20)]).toBytes();
  const cases = kinds.map((ids) => ({ ids, bytes: bytesOf(ids), set: new Set(ids) }));
  for (const a of cases) {
    for (const b of cases) {
      const other = Bitmap.fromBytes(b.bytes);
      const union = bytesOf([...a.ids, ...b.ids]);
      const common = bytesOf(a.ids.filter((id) => b.set.has(id)));
      expect(hex(Bitmap.fromBytes(a.bytes).merge(other).toBytes())).toBe(hex(union));
      expect(hex(Bitmap.fromBytes(a.bytes).intersect(other).toBytes())).toBe(hex(common));
      expect(hex(other.merge(other).intersect(other).toBytes())).toBe(hex(b.bytes));
    }
  }
});

test('CRoaring reads our bytes, and we read its bytes with and without runs', () => {
  const property = fc.property(ids32, (ids) => {
    const ours = new Bitmap(ids).toBytes();
    expect(oracleIds(ours)).toBe(sorted(ids));
    // Where runs and an array are the same size, CRoaring takes runs and we do not.
    if (ours[0] === 0x3a) expect(hex(ours)).toBe(hex(oracleBytes(ids, false)));
    else expect(ours.length).toBeLessThanOrEqual(oracleBytes(ids, true).length);
    for (const hasRuns of [false, true])
      expect(hex(Bitmap.fromBytes(oracleBytes(ids, hasRuns)).toBytes())).toBe(hex(ours));
  });
  fc.assert(property, { seed: SEED, numRuns: 100 });
});

test('runs that touch are read as one', () => {
  const touching = unhex('3b300000 01 00002700 0200 00001300 14001300');
  expect(hex(Bitmap.fromBytes(touching).toBytes())).toBe(hex(new Bitmap(range(40)).toBytes()));
});

test('a billion ids in runs are read without being expanded', () => {
  const oracle = RoaringBitmap32.fromRange(0, 2 ** 30);
  oracle.optimize();
  const bytes = oracle.serialize('portable');
  oracle.dispose();
  const bitmap = Bitmap.fromBytes(bytes);
  expect([bitmap.size, bitmap.has(2 ** 30 - 1), bitmap.has(2 ** 30)]).toEqual([2 ** 30, true, false]);
  expect(bitmap.sizeBytes).toBeLessThan(5e6);
  expect(hex(bitmap.toBytes())).toBe(hex(bytes));
});

test('sizeBytes is small for a few ids, and near a bit an id for dense ones', () => {
  expect(new Bitmap([1, 2 ** 20, 2 ** 30]).sizeBytes).toBeLessThan(200);
  expect(new Bitmap(range(2 ** 18)).sizeBytes / 2 ** 15).toBeCloseTo(1.03, 1);
});

describe('Bitmap64', () => {
  const top = fc.constantFrom(0n, 1n, 2n ** 21n - 1n, 2n ** 31n, 2n ** 32n - 1n);
  const ids64 = fc
    .tuple(fc.array(fc.tuple(top, ids32), { maxLength: 2 }), fc.array(fc.bigInt(0n, 2n ** 64n - 1n)))
    .map(([buckets, loose]) => [
      ...buckets.flatMap(([word, ids]) => ids.map((id) => (word << 32n) + BigInt(id))),
      ...loose,
    ]);
  const sorted64 = (ids: Iterable<bigint>): BigUint64Array => BigUint64Array.from(new Set(ids)).sort();
  const narrowed = (id: bigint): number | bigint => (id < 2n ** 53n ? Number(id) : id);

  test('has what a Set has, whether ids come as numbers or bigints', () => {
    const property = fc.property(ids64, ids64, (a, b) => {
      const model = new Set(a);
      const other = new Bitmap64(b);
      expect([...new Bitmap64(a).merge(other)].join()).toBe(sorted64([...a, ...b]).join());
      expect([...new Bitmap64(a).intersect(other)].join()).toBe(sorted64(b.filter((id) => model.has(id))).join());
      const bitmap = new Bitmap64(a.map(narrowed));
      expect(a.every((id) => bitmap.has(id) && !bitmap.add(id))).toBe(true);
      expect(b.every((id) => bitmap.delete(narrowed(id)) === model.delete(id))).toBe(true);
      expect(bitmap.size).toBe(model.size);
    });
    fc.assert(property, { seed: SEED, numRuns: 30 });
  });

  test("reads the specified frame around CRoaring's 32-bit bitmaps, and its own bytes", () => {
    const u32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
    const property = fc.property(ids64, (ids) => {
      const tops = [...sorted64(ids.map((id) => id >> 32n))];
      const lowsOf = (word: bigint): number[] =>
        ids.filter((id) => id >> 32n === word).map((id) => Number(id % 2n ** 32n));
      const framed = (bytesOf: (lows: number[]) => Uint8Array): Buffer =>
        Buffer.concat([
          u32(tops.length),
          u32(0),
          ...tops.flatMap((word) => [u32(Number(word)), bytesOf(lowsOf(word))]),
        ]);
      const ours = new Bitmap64(ids).toBytes();
      expect(hex(ours)).toBe(hex(framed((lows) => new Bitmap(lows).toBytes())));
      expect(hex(Bitmap64.fromBytes(framed((lows) => oracleBytes(lows, true))).toBytes())).toBe(hex(ours));
      expect([...Bitmap64.fromBytes(ours)].join()).toBe(sorted64(ids).join());
    });
    fc.assert(property, { seed: SEED, numRuns: 25 });
  });

  test('reads an empty bucket, which other libraries may write', () => {
    expect(Bitmap64.fromBytes(unhex('0100000000000000 05000000 3a300000 00000000')).size).toBe(0);
  });
});

test.each([-1, 1.5, 2 ** 32, Number.NaN, Infinity, '7', 7n, null, undefined])('a Bitmap refuses the id %s', (id) => {
  for (const method of ['add', 'has', 'delete'] as const) {
    expect(() => new Bitmap()[method](id as number)).toThrow(/cannot be an id in a Bitmap\. Give it a whole number/);
  }
});

test.each([-1, 1.5, 2 ** 53, Number.NaN, '7', -1n, 2n ** 64n, null])('a Bitmap64 refuses the id %s', (id) => {
  for (const method of ['add', 'has', 'delete'] as const) {
    expect(() => new Bitmap64()[method](id as number)).toThrow(/cannot be an id in a Bitmap64/);
  }
});

test('-0 is the id 0, and a lone number is not a list of ids', () => {
  expect([[...new Bitmap([-0, 0])], [...new Bitmap64([-0, 0n])]]).toEqual([[0], [0n]]);
  expect(() => new Bitmap(7 as never)).toThrow(MillraceError);
  expect(() => new Bitmap().intersect(new Bitmap64() as never)).toThrow('Give it another Bitmap.');
  expect(() => new Bitmap64().intersect(new Bitmap() as never)).toThrow('Give it another Bitmap64.');
});

test.each([
  ['3a300000 ffffffff', 'end too soon'],
  ['3a300000 01000000 00000100 10000000 02000100', 'ids are out of order'],
  ['3a300000 01000000 00000000 11000000 0100', 'offset is wrong'],
  ['3a300000 02000000 01000000 01000000 18000000 1a000000 0100 0200', 'containers are out of order'],
  ['3b300000 01 00000100 0100 ffff0100', 'overlap or overflow'],
  ['3b300000 01 00000300 0200 00000100 01000100', 'overlap or overflow'],
  ['3b300000 01 00000000 0000', 'stated size'],
  [`3a300000 01000000 00000010 10000000 ${'00'.repeat(8192)}`, 'stated size'],
  ['3a300000 00000000 00', 'more follows'],
])('bytes that contradict themselves are refused (%#)', (bytes, reason) => {
  expect(() => Bitmap.fromBytes(unhex(bytes))).toThrow(reason);
});

test('a Bitmap64 refuses a huge count of buckets, and a bucket that comes twice', () => {
  expect(() => Bitmap64.fromBytes(unhex('ffffffff00000000'))).toThrow('end too soon');
  const twice = unhex(`0200000000000000 ${'05000000 3a300000 00000000'.repeat(2)}`);
  expect(() => Bitmap64.fromBytes(twice)).toThrow('out of order');
});
