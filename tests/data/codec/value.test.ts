import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MillraceError } from '../../../src/base/errors.js';
import { decodeValue, encodeValue } from '../../../src/data/stored/value.js';
import {
  assertSame,
  HOSTILE_NAMES,
  LOSSY_VALUES,
  nested,
  Point,
  SEED,
  supportedValue,
  UNSUPPORTED_TYPES,
} from './values.js';

/** Decodes from a plain Uint8Array at an offset, and then overwrites it, as a caller that reuses its buffer would. */
function roundTrip(value: unknown, offset = 3): unknown {
  const encoded = encodeValue(value);
  const input = new Uint8Array(offset + encoded.length + 5).subarray(offset, -5);
  input.set(encoded);
  const decoded = decodeValue(input);
  input.fill(0xaa);
  decodeValue(encodeValue('x'.repeat(100)));
  return decoded;
}

describe('a supported value', () => {
  test('comes back equal from any offset, sharing no memory', () => {
    const property = fc.property(supportedValue, fc.nat(8), (value, offset) =>
      assertSame(roundTrip(value, offset), value),
    );
    fc.assert(property, { seed: SEED, numRuns: 3000 });
  });

  test.each(HOSTILE_NAMES)('with a field named %j keeps it', (name) => {
    const value = [{}, { a: 1 }, ...[1, 2, 3, 4, 5].map((n) => ({ [name]: { n } })), { a: 1, [name]: 2 }, { a: 2 }];
    assertSame(roundTrip(value), value);
  });

  test.each<[string, unknown]>([
    ['a RegExp match', 'ab'.match(/b/)],
    ['as many holes as named properties', Object.assign(new Array(1), { a: 1 })],
    ['a huge BigInt', -(7n ** 30_000n)],
    ['hundreds of shapes', Array.from({ length: 600 }, (_, n) => ({ [`k${n % 150}`]: { [`j${n % 70}`]: n }, n }))],
    ['5,000 fields', Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`k${n}`, n]))],
    ['one object twice', new Array(2).fill({ a: 1 })],
    ['200 levels', nested(200)],
    ['200 levels that V8 must encode', nested(200, -0)],
  ])('with %s comes back equal', (_, value) => assertSame(roundTrip(value), value));

  test('that is a small integer is not taken for a shape of the value before it', () => {
    for (let integer = 0; integer < 256; integer++) {
      roundTrip({ a: { b: 1 } });
      expect(roundTrip(integer)).toBe(integer);
    }
  });

  test('that is an invalid Date stays one', () => {
    expect(roundTrip(new Date(Number.NaN))).toStrictEqual(new Date(Number.NaN));
  });

  test.each([0, -0])('with a typed array beside %d gives the array a buffer of its own', (zero) => {
    const { array } = roundTrip({ zero, array: new Int32Array(16_384) }) as { array: Int32Array };
    expect(array.buffer.byteLength).toBe(65_536);
  });

  test('that is huge leaves no huge buffer behind', () => {
    const huge = new Uint8Array(2 ** 23).fill(7);
    expect(Buffer.compare(roundTrip(huge) as Uint8Array, huge)).toBe(0);
    expect(encodeValue(1).buffer.byteLength).toBeLessThan(2 ** 20);
  });
});

describe('a refusal', () => {
  test.each([...UNSUPPORTED_TYPES, ...LOSSY_VALUES])('names %s, its path and the remedy', (what, value) => {
    expect(() => encodeValue(value)).toThrow(MillraceError);
    expect(() => encodeValue({ zero: -0, a: [1, value] })).toThrow(
      `${what}, found at value.a[1]. Turn it into plain data`,
    );
  });

  test.each<[string, unknown]>([
    ["value.get('k')['a b']", new Map([['k', { 'a b': new Point() }]])],
    ['value.keys()[0]', new Map([[new Point(), 1]])],
    ['value.keys()[1]', new Set([1, new Point()])],
    ['value.extra', Object.assign([1], { extra: new Point() })],
  ])('gives the path %s', (path, value) => {
    expect(() => encodeValue(value)).toThrow(`found at ${path}.`);
  });

  test('of a cycle says where it closes', () => {
    const parent = { children: [] as unknown[] };
    parent.children.push({ parent });
    expect(() => encodeValue({ parent })).toThrow('a cycle, found at value.parent.children[0].parent.');
  });

  test('of deep nesting states the limit', () => {
    expect(() => encodeValue(nested(201))).toThrow('nesting more than 200 levels deep');
  });

  test('of an unknown encoding names it', () => {
    expect(() => decodeValue(Uint8Array.of(99, 0))).toThrow(/unknown encoding 99.*Upgrade Millrace/);
  });
});
