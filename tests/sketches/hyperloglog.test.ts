import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Scalar } from '../../src/data/stored/key.js';
import { seal } from '../../src/sketches/envelope.js';
import { estimate } from '../../src/sketches/hyperloglog/estimate.js';
import { HyperLogLog } from '../../src/sketches/index.js';
import { hex, range, SEED, unhex } from './ids.js';

function sketchOf(members: Iterable<Scalar>, error?: number): HyperLogLog {
  const sketch = new HyperLogLog({ error });
  for (const member of members) sketch.add(member);
  return sketch;
}

test.each<[string, (n: number) => Scalar]>([
  ['sequential integers', (n) => n],
  ['timestamps', (n) => 1_700_000_000_000 + n * 1000],
  ['similar strings', (n) => `user-${n}`],
])('%s are counted exactly while few, and within three standard errors up to a million', (_, memberOf) => {
  const sketch = new HyperLogLog();
  let added = 0;
  for (const count of [0, 10, 100, 1000, 1536, 1537, 5000, 20_000, 40_000, 80_000, 300_000, 1_000_000]) {
    while (added < count) sketch.add(memberOf(added++));
    expect(Math.abs(sketch.size - count)).toBeLessThanOrEqual(count <= 1536 ? 0 : 3 * sketch.error * count);
    expect(Math.max(sketch.sizeBytes, sketch.toBytes().length)).toBeLessThanOrEqual(Math.min(12_288, 400 + count * 11));
  }
});

test.each([200, 2500, 8000])('over many sets of %i, the error is as stated and has no bias', (count) => {
  const errors = range(100).map((set) => sketchOf(range(count, set * count), 0.0325).size / count - 1);
  expect(Math.abs(errors.reduce((sum, error) => sum + error) / errors.length)).toBeLessThan(0.01);
  expect(Math.hypot(...errors) / Math.sqrt(errors.length)).toBeLessThan(0.0325 * 1.15);
});

test.each([1e9, 1e12, 1e13])('the registers that %d members would leave are estimated well', (count) => {
  const atMost = (rank: number): number =>
    rank < 0 ? 0 : Math.round(16_384 * (rank === 31 ? 1 : Math.exp(-count / 16_384 / 2 ** rank)));
  const histogram = Int32Array.from(range(32), (rank) => atMost(rank) - atMost(rank - 1));
  expect(estimate(histogram, 16_384) / count).toBeCloseTo(1, 2);
});

test('the result depends on the set alone: not on order, repeats, splitting, merging or bytes', () => {
  const part = fc.record({ first: fc.nat(150), length: fc.nat(130), isReread: fc.boolean(), isSwapped: fc.boolean() });
  const property = fc.property(fc.constantFrom(0.1, 0.04, 0.02), fc.array(part, { maxLength: 5 }), (error, parts) => {
    const members = new Set<number>();
    let merged = new HyperLogLog({ error });
    for (const { first, length, isReread, isSwapped } of parts) {
      const some = range(length, first + length, -1);
      for (const member of some) members.add(member);
      const [into, from] = isSwapped ? [sketchOf(some, error), merged] : [merged, sketchOf(some, error)];
      const before = hex(from.toBytes());
      merged = into.merge(from).merge(into);
      if (isReread) merged = HyperLogLog.fromBytes(merged.toBytes());
      expect(hex(from.toBytes())).toBe(before);
      from.add('only in the argument');
      const direct = sketchOf([...members].sort(), error);
      expect([merged.size, hex(merged.toBytes())]).toEqual([direct.size, hex(direct.toBytes())]);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});

test('read after every add, size never falls', () => {
  for (const first of range(10, 0, 10_000)) {
    const sketch = new HyperLogLog();
    const sizes = range(2000, first).map((member) => {
      sketch.add(member);
      return sketch.size;
    });
    expect(sizes.join()).toBe(sizes.toSorted((a, b) => a - b).join());
    expect(sizes.at(-1)).toBe(sketchOf(range(2000, first)).size);
  }
});

test.each([
  [undefined, 14],
  [0.008125, 14],
  [0.008, 15],
  [0.1, 7],
  [0.001, 21],
])('an error of %s takes 2^%i registers', (error, precision) => {
  expect(HyperLogLog.fromBytes(new HyperLogLog({ error }).toBytes()).error).toBe(1.04 / Math.sqrt(2 ** precision));
});

test('wrong options, and a merge across errors, are refused', () => {
  for (const error of [0, 0.0009, 0.11, Number.NaN, '0.01', null]) {
    expect(() => new HyperLogLog({ error: error as number })).toThrow('Give it a number from 0.001 to 0.1.');
  }
  expect(() => new HyperLogLog({ precision: 12 } as never)).toThrow("no option 'precision'");
  expect(() => new HyperLogLog(0.01 as never)).toThrow('Give them as an object');
  expect(() => new HyperLogLog().merge(new HyperLogLog({ error: 0.02 }))).toThrow(/0\.0081 cannot merge .* 0\.016/);
});

test.each([
  ['', 'end too soon'],
  ['ff01', 'precision is 255'],
  ['0e02', 'neither sparse nor dense'],
  ['1501 00', 'length does not fit'],
  ['0e00 010000', 'length does not fit'],
  ['0e00 02000000 01000000', 'out of order'],
  ['0e00 20000000', 'invalid'],
])('the body %j is refused in spite of a right checksum', (text, reason) => {
  const body = unhex(text);
  const bytes = seal({ name: '', magic: 'MRHL', version: 1 }, body.length, (target) => target.set(body));
  expect(() => HyperLogLog.fromBytes(bytes)).toThrow(reason);
});
