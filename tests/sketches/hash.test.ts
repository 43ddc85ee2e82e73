import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Key, KeyReader, type Scalar } from '../../src/data/stored/key.js';
import { hashKey, hashMember } from '../../src/sketches/hash.js';
import { BloomFilter, HyperLogLog } from '../../src/sketches/index.js';
import { hex, SEED } from './ids.js';

const shown = (hash: Int32Array): string => hex(new Uint8Array(hash.buffer));
const hashOf = (member: Scalar): string => shown(hashMember(member));

// Stored sketches depend on these. Never change one.
test.each<[Scalar, string]>([
  [0, 'f3200655401b885e'],
  [7, 'cb8c1215604ca13e'],
  [-1, '5ca7804dae22bf44'],
  [2 ** 32, '73eb768f81d1493f'],
  [1.5, '868a22bb7fd4abcb'],
  [7n, 'c9bfa62c008730a3'],
  [-(2n ** 70n), '41262e005b2da652'],
  [true, 'ba4c3465a0a6f081'],
  [false, '8ee9328074b2e2a6'],
  ['', '45c8b4a9c9729e99'],
  ['7', '0421a364c2697b9f'],
  ['café au lait', 'a82bc8a64363b835'],
  ['€\ud800x', '4773938a80c54da6'],
])('the hash of %o is pinned', (member, hash) => {
  expect(hashOf(member)).toBe(hash);
});

test('a member hashes as its key does, wherever that key lies', () => {
  const { read, key } = new KeyReader(['id']);
  const text = fc
    .array(fc.oneof(fc.nat(0xff), fc.nat(0xffff)), { maxLength: 300, size: 'max' })
    .map((codes) => String.fromCharCode(...codes));
  const member = fc.oneof(
    fc.integer(),
    fc.double({ noNaN: true }),
    fc.bigInt(),
    fc.boolean(),
    fc.string({ maxLength: 600, size: 'max' }),
    text,
  );
  const property = fc.property(member, (id) => {
    read({ id });
    const moved = new Key().pointAt(Int32Array.of(9, ...key.words.subarray(0, key.length), 9), 1, key.length, 0);
    expect(hashOf(id)).toBe(shown(hashKey(moved)));
  });
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});

test('members differ as keys do, at any length', () => {
  const long = 'x'.repeat(200_000);
  const members = [
    7,
    '7',
    7n,
    1,
    true,
    'true',
    '',
    '\0',
    '\ud800',
    '\ud801',
    '\ufffd',
    `${long}a`,
    `${long}b`,
    `${long}€`,
  ];
  expect(new Set(members.map(hashOf)).size).toBe(members.length);
  expect(hashOf(-0)).toBe(hashOf(0));
});

test.each([[Number.NaN], [null], [undefined], [{}], [[1]], [Symbol.iterator]])(
  '%o is refused as a member',
  (member) => {
    const filter = new BloomFilter({ expected: 10, error: 0.1 });
    expect(() => new HyperLogLog().add(member as Scalar)).toThrow('cannot be a member of a sketch');
    expect(() => filter.add(member as Scalar)).toThrow('cannot be a member of a sketch');
    expect(() => filter.has(member as Scalar)).toThrow('cannot be a member of a sketch');
  },
);
