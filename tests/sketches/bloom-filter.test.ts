import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeyReader, type Scalar } from '../../src/data/stored/key.js';
import { addKey } from '../../src/sketches/bloom-filter.js';
import { seal } from '../../src/sketches/envelope.js';
import { BloomFilter } from '../../src/sketches/index.js';
import { hex, SEED, unhex } from './ids.js';

const members = fc.array(fc.oneof(fc.nat(30), fc.string(), fc.bigInt(), fc.boolean()), { maxLength: 40 });

test('no member is ever missed, add says what has said, and a merge equals adding both sides', () => {
  const property = fc.property(members, members, (a, b) => {
    const [left, right, both] = [a, b, [...a, ...b]].map((some) => {
      const filter = new BloomFilter({ expected: 20, error: 0.05 });
      expect(some.every((member) => filter.has(member) !== filter.add(member))).toBe(true);
      return filter;
    });
    const before = hex(right!.toBytes());
    const merged = BloomFilter.fromBytes(left!.toBytes()).merge(right!);
    expect([...a, ...b].every((member) => merged.has(member))).toBe(true);
    expect([hex(merged.toBytes()), hex(right!.toBytes())]).toEqual([hex(both!.toBytes()), before]);
  });
  fc.assert(property, { seed: SEED, numRuns: 200 });
});

test.each<[number, number, (n: number) => Scalar]>([
  [100_000, 0.01, (n) => n],
  [50_000, 0.001, (n) => `user-${n}`],
  [10_000, 0.3, (n) => n * 2 ** 32],
  [10_000, 0.5, (n) => n],
  [10, 1e-9, (n) => n],
])('with the %i members expected, at most about %d of others seem present', (expected, error, memberOf) => {
  const filter = new BloomFilter({ expected, error });
  for (let n = 0; n < expected; n++) filter.add(memberOf(n));
  const trials = 200_000;
  let wrong = 0;
  for (let n = 0; n < trials; n++) if (filter.has(memberOf(expected + n))) wrong++;
  expect(wrong).toBeLessThanOrEqual(trials * error * 1.02 + 3 * Math.sqrt(trials * error));
  expect(filter.sizeBytes).toBeLessThan(300 + (expected * -Math.log2(error) * 1.46) / 8);
});

test('addKey adds a key of one field as that member, and tells keys of several fields apart', () => {
  const filter = new BloomFilter({ expected: 100, error: 1e-6 });
  const add = (record: object): boolean => {
    const { read, key } = new KeyReader(Object.keys(record));
    read(record);
    return addKey(filter, key);
  };
  const records = [{ a: 'x' }, { a: 'x' }, { a: 'x', b: 1 }, { a: 'x', b: 2 }, { a: 'x', b: 1 }];
  expect(records.map(add)).toEqual([true, false, true, true, false]);
  expect([filter.has('x'), filter.has(1)]).toEqual([true, false]);
});

test.each([
  [undefined, 'Give them as an object'],
  [{ error: 0.01 }, '`expected` of a BloomFilter is undefined'],
  [{ expected: 0, error: 0.01 }, 'whole number, 1 or more'],
  [{ expected: 1.5, error: 0.01 }, 'whole number, 1 or more'],
  [{ expected: 10 }, 'from 1e-9 to 0.5'],
  [{ expected: 10, error: 1 }, 'from 1e-9 to 0.5'],
  [{ expected: 10, error: 0.1, hashes: 3 }, "no option 'hashes'"],
  [{ expected: 1e9, error: 0.01 }, 'needs 1144 MiB, and the limit is 256 MiB'],
])('the options %j are refused', (options, message) => {
  expect(() => new BloomFilter(options as never)).toThrow(message);
});

test('a merge across options is refused', () => {
  const other = new BloomFilter({ expected: 200, error: 0.01 });
  expect(() => new BloomFilter({ expected: 100, error: 0.01 }).merge(other)).toThrow(/100.*cannot merge.*200/);
});

test.each([
  ['07', 'end too soon'],
  ['00 00000000', 'a member 0 bits'],
  ['07 0000000000', 'no filter has their length'],
])('a body that ends with %j is refused in spite of a right checksum', (text, reason) => {
  const body = unhex(`01000000 000000000000e03f ${text}`);
  const bytes = seal({ name: '', magic: 'MRBF', version: 1 }, body.length, (target) => target.set(body));
  expect(() => BloomFilter.fromBytes(bytes)).toThrow(reason);
});
