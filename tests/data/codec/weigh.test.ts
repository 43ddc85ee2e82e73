import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { weighValue } from '../../../src/data/codec/weigh.js';
import { nested, Point, SEED, supportedValue, UNSUPPORTED_TYPES } from './values.js';

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

describe('a weight', () => {
  test('is a whole number of bytes for any supported value', () => {
    const property = fc.property(supportedValue, (value) => {
      const sizeBytes = weighValue(value);
      return Number.isInteger(sizeBytes) && sizeBytes >= 0;
    });
    fc.assert(property, { seed: SEED, numRuns: 1000 });
  });

  const kilobyte = 'x'.repeat(1000);
  test.each<[string, unknown]>([
    ['a string', { text: 'x'.repeat(1e6) }],
    ['a typed array', new Float64Array(125_000)],
    ['an array', range(1000).map(() => ({ kilobyte }))],
    ['an array of doubles', range(125_000).map((n) => n + 0.5)],
    ['a Map', new Map(range(1000).map((n) => [n, kilobyte]))],
    ['a Set', new Set(range(1000).map((n) => kilobyte + n))],
    ['a dictionary', Object.fromEntries(range(1000).map((n) => [`k${n}`, kilobyte]))],
  ])('is about a megabyte for %s of that size', (_, value) => {
    expect(weighValue(value)).toBeGreaterThan(1e6);
    expect(weighValue(value)).toBeLessThan(1.2e6);
  });

  test('follows a dictionary that grows in place', () => {
    const dictionary: Record<string, string> = {};
    let sizeBytes = 0;
    for (const n of range(1000)) {
      dictionary[`k${n}`] = kilobyte;
      sizeBytes = weighValue(dictionary);
    }
    expect(sizeBytes / weighValue({ ...dictionary })).toBeGreaterThan(0.85);
  });

  test('of a huge value takes few visits', () => {
    let visits = 0;
    let value: unknown = Object.defineProperty({}, 'leaf', { enumerable: true, get: () => ++visits });
    for (let level = 0; level < 6; level++) value = new Array(100).fill(value);
    expect(weighValue(value)).toBeGreaterThan(1e12);
    expect(visits).toBeLessThanOrEqual(256);
  });
});

describe('weighing refuses', () => {
  test.each(UNSUPPORTED_TYPES)('%s, alone or as a field', (what, value) => {
    expect(() => weighValue(value)).toThrow(`${what}, found at value.`);
    expect(() => weighValue({ count: 1, last: value })).toThrow(`${what}, found at value.last.`);
  });

  test('an instance just pushed onto a long array', () => {
    expect(() => weighValue([...range(1000), new Point()])).toThrow('found at value[1000].');
  });

  test('a cycle, and nesting past the limit', () => {
    const parent = { a: 1, b: 2, children: [] as unknown[] };
    parent.children.push({ c: 3, parent });
    expect(() => weighValue(parent)).toThrow('a cycle');
    expect(() => weighValue(nested(200))).not.toThrow();
    expect(() => weighValue(nested(201))).toThrow('200 levels');
  });
});
