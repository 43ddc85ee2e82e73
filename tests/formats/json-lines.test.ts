import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonLines } from '../../src/formats/json/lines.js';

class Point {
  x = 1n;
}

test.each<[unknown, string]>([
  [{ id: 2n ** 70n }, '{"id":1180591620717411303424}'],
  [
    new Map<unknown, unknown>([
      ['a', new Set([1])],
      [2, null],
    ]),
    '{"a":[1],"2":null}',
  ],
  [[Buffer.from([1, 2]), new Float64Array([0.5]), new BigInt64Array([3n])], '[[1,2],[0.5],[3]]'],
  [{ a: [Number.NaN, Infinity, -Infinity] }, '{"a":["NaN","Infinity","-Infinity"]}'],
  [{ a: undefined, b: [undefined], at: new Date(0) }, '{"b":[null],"at":"1970-01-01T00:00:00.000Z"}'],
  [{ toJSON: () => 5n }, '5'],
  [new Point(), '{"x":1}'],
  ['a\nb', '"a\\nb"'],
])('%o is written as %s', (record, text) => {
  expect(jsonLines([record])).toBe(`${text}\n`);
});

const cycle: Record<string, unknown> = {};
cycle.self = cycle;

test.each<[string, unknown]>([
  ['undefined', undefined],
  ['a function', { f() {} }],
  ['a symbol', [Symbol()]],
  ['an invalid Date', { at: new Date(Number.NaN) }],
  ['a value of the type Error', { error: new Error('lost') }],
  ['a value of the type Promise', Promise.resolve(1)],
  ['a Map with the key', new Map([[{}, 1]])],
  [
    'a Map with two keys',
    new Map<unknown, number>([
      [1, 1],
      ['1', 2],
    ]),
  ],
  ['a record that holds itself', cycle],
  ['a record of more than 128 MiB', Array(129).fill('x'.repeat(2 ** 20))],
  ['a record of more than 128 MiB', [1n, new Array(2 ** 30)]],
  ['a record of more than 128 MiB', Array.from({ length: 50 }).reduce((half) => [half, half], 'x'.repeat(1000))],
])('%s is refused', (what, record) => {
  expect(() => jsonLines([record])).toThrow(`Cannot write ${what}`);
});

test('plain data is written as JSON.stringify writes it, alone and beside a bigint', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value);
      expect(jsonLines([value, [value, 1n]])).toBe(`${text}\n[${text},1]\n`);
    }),
    { seed: 7, numRuns: 500 },
  );
});
