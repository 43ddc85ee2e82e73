import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  decodeKey,
  groupsOf,
  hashWords,
  KEY_GROUPS,
  Key,
  KeyReader,
  keyGroupOf,
  partitionOf,
  type Scalar,
} from '../../src/data/stored/key.js';

const readers = [[], ['0'], ['0', '1'], ['0', '1', '2']].map((fields) => new KeyReader(fields));

function formOf(fields: readonly unknown[]): Int32Array | undefined {
  const { read, key } = readers[fields.length]!;
  return read(fields) ? key.words.slice(0, key.length) : undefined;
}

const hexOf = (fields: readonly Scalar[]): string => Buffer.from(formOf(fields)!.buffer).toString('hex');

/** Decodes from the middle of an array, as tables and runs do. */
function roundTrip(fields: readonly Scalar[]): Scalar[] {
  const form = formOf(fields)!;
  return decodeKey(new Key().pointAt(Int32Array.from([-1, ...form, -1]), 1, form.length, 0), []);
}

const textOf = (codes: fc.Arbitrary<number>): fc.Arbitrary<string> =>
  fc.array(codes).map((each) => String.fromCharCode(...each));
const scalars = fc.oneof(
  fc.integer(),
  fc.double({ noNaN: true }),
  fc.bigInt(),
  fc.boolean(),
  textOf(fc.nat(0xff)),
  textOf(fc.nat(0xffff)),
  textOf(fc.constantFrom(0, 0x61, 0xff, 0x100, 0xd800, 0xdc00)),
);
const SEEDED = { seed: 1, numRuns: 1000 };

describe("a key's form", () => {
  it('decodes to the same fields', () => {
    const property = fc.property(fc.array(scalars, { minLength: 1, maxLength: 3 }), (fields) => {
      expect(roundTrip(fields)).toEqual(fields.map((field) => (field === 0 ? 0 : field)));
    });
    fc.assert(property, SEEDED);
  });

  it('is its fields in a row, whatever was read before, so that a leading field is a prefix', () => {
    const property = fc.property(scalars, scalars, (first, second) => {
      expect(hexOf([first, second])).toBe(hexOf([first]) + hexOf([second]));
    });
    fc.assert(property, SEEDED);
  });

  it('is never the start of the form of another value', () => {
    const numbers = [7, 7n, 0, 1, true, false, 2 ** 31, -(2 ** 31), 2 ** 32, Infinity, -Infinity];
    const texts = ['7', '', '\0', 'a', 'a\0', 'abcd', 'abcde', '\u6261', 'ab', '\ud800', '\ud801', '\ufffd', 'true'];
    const forms = [...numbers, ...texts].map((value) => hexOf([value]));
    for (const form of forms) expect(forms.filter((other) => other.startsWith(form))).toEqual([form]);
  });

  it('tells pairs apart, and not the two zeros', () => {
    expect(hexOf(['a', 'bc'])).not.toBe(hexOf(['ab', 'c']));
    expect(hexOf([-0])).toBe(hexOf([0]));
  });

  it.each([null, undefined, Number.NaN, {}, new Date(0), Symbol.iterator])('is refused for %o, by field', (value) => {
    expect(formOf(['fine', value])).toBeUndefined();
    expect(readers[2]!.explain(['fine', value])).toMatch(/^The key field '1' is /);
  });

  it('is refused for a record that has no fields', () => {
    expect([null, undefined, 7].map(readers[1]!.read)).toEqual([false, false, false]);
  });

  it.each([
    ['x', 65_532],
    ['東', 32_766],
  ])('holds %s up to %i times', (character, limit) => {
    const longest = character.repeat(limit);
    expect(roundTrip([longest])).toEqual([longest]);
    for (const fields of [[longest + character], [longest, 1], [1, longest]]) {
      expect(formOf(fields)).toBeUndefined();
      expect(readers[fields.length]!.explain(fields)).toMatch(/over the limit of 64 KiB/);
    }
  });

  it('comes from a field of any name', () => {
    const field = '"]; `\\\n';
    const reader = new KeyReader([field]);
    expect(reader.read({ [field]: 7 })).toBe(true);
    expect(decodeKey(reader.key, [])).toEqual([7]);
  });
});

// Existing checkpoints depend on every figure here.
describe('the stored format', () => {
  it.each([
    ['', 0],
    ['00000000', 0x2362f9de],
    ['ffffffff', 0x76293b50],
    ['21436587', 0xf55b516b],
    ['74657374', 0xba6bd213],
  ])('hashes the bytes "%s" as MurmurHash3 x86_32 does', (hex, hash) => {
    const words = new Int32Array(Uint8Array.from(Buffer.from(hex, 'hex')).buffer);
    expect(hashWords(words, 0, words.length)).toBe(hash | 0);
  });

  it.each<[Scalar[], string, number, number]>([
    [[7], '0100000007000000', 0xd9bef0e2, 217],
    [[-1], '01000000ffffffff', 0xf5a18022, 245],
    [[2 ** 31], '02000000000000000000e041', 0x1dd151ff, 29],
    [[0.5], '02000000000000000000e03f', 0xa8764ddc, 168],
    [[false], '03000000', 0x32850971, 50],
    [[true], '0b000000', 0xc223b81a, 194],
    [[''], '04000000', 0x70a3c107, 112],
    [['7'], '0c00000037000000', 0x5e00499a, 94],
    [['crème'], '2c0000006372e86d65000000', 0x0770ebfb, 7],
    [['東京都'], '1d0000007167ac4efd900000', 0xd71790af, 215],
    [[-7n], '160000002d370000', 0x8118932f, 129],
    [['a', 7], '0c000000610000000100000007000000', 0x29f4ebfe, 41],
  ])('gives %o its form, hash and key group', (fields, hex, hash, group) => {
    const form = formOf(fields)!;
    expect(hexOf(fields)).toBe(hex);
    expect(hashWords(form, 0, form.length)).toBe(hash | 0);
    expect(keyGroupOf(hash | 0)).toBe(group);
  });
});

it('gives each partition the key groups that are routed to it, and at least one, for any worker count', () => {
  for (let partitions = 1; partitions <= KEY_GROUPS; partitions++) {
    const ranges = Array.from({ length: partitions }, (_, partition) => groupsOf(partition, partitions));
    const owners = ranges.flatMap(({ from, to }, partition) => new Array(to - from).fill(partition));
    const routed = Array.from({ length: KEY_GROUPS }, (_, group) => partitionOf((group << 24) | 0xffffff, partitions));
    expect(owners).toEqual(routed);
    expect(ranges.map(({ from }) => from)).toEqual(ranges.map((_, partition) => routed.indexOf(partition)));
  }
});
