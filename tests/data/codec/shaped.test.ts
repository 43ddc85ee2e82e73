import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SHAPED } from '../../../src/data/stored/shaped-value.js';
import { decodeValue, encodeState } from '../../../src/data/stored/value.js';
import { assertSame, HOSTILE_NAMES, LOSSY_VALUES, nested, SEED, supportedValue, UNSUPPORTED_TYPES } from './values.js';

const roundTrip = (value: unknown) => decodeValue(encodeState(value).slice());

// The thread's shapes are limited, so the tests that use them up come last.
test('plain data has this encoding, and comes back equal', () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string({ maxLength: 200, size: 'max' }),
    fc.constant('\ud800'),
  );
  const { plain } = fc.letrec<{ plain: unknown }>((tie) => ({
    plain: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.integer(), fc.double(), text, fc.constantFrom(null, undefined, true, false, -0)),
      fc.array(tie('plain'), { maxLength: 5 }),
      fc.dictionary(fc.constantFrom('a', 'é東', '__proto__', '"'), tie('plain'), { noNullPrototype: true }),
    ),
  }));
  const property = fc.property(plain, (value) => {
    expect(encodeState(value)[0]).toBe(SHAPED);
    assertSame(roundTrip(value), value);
  });
  fc.assert(property, { seed: SEED, numRuns: 3000 });
});

test.each([...UNSUPPORTED_TYPES, ...LOSSY_VALUES])('%s is refused as in any other value', (what, value) => {
  encodeState({ a: [1, { b: 1 }] });
  expect(() => encodeState({ a: [1, value] })).toThrow(`${what}, found at value.a[1].`);
});

test('a cycle, and a symbol in a known shape, are refused', () => {
  const parent = { a: [] as unknown[] };
  parent.a.push(parent, parent);
  expect(() => encodeState(parent)).toThrow('a cycle');
  expect(() => encodeState([{ a: 1 }, { a: 1, [Symbol('b')]: 2 }])).toThrow('a property named by Symbol(b)');
});

test('a getter that encodes another value does not change this one', () => {
  const inner = Object.defineProperty({}, 'a', { enumerable: true, get: () => encodeState({ b: 7 }).length && 1 });
  expect(roundTrip({ b: 'text', a: inner })).toEqual({ b: 'text', a: { a: 1 } });
});

test.each<[string, unknown]>([
  ...[4090, 131_060, 131_080, 300_000].map((length): [string, unknown] => [
    `${length} characters`,
    { a: 'x'.repeat(length), b: 1 },
  ]),
  ['more numbers than fit', Array.from({ length: 30_000 }, (_, n) => ({ a: n + 0.5 }))],
  ['very long names', Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`${n}${'東'.repeat(250)}`, n]))],
  ['200 levels', nested(200)],
  ['hostile names', HOSTILE_NAMES.map((name) => ({ [name]: 1 }))],
  ['more shapes than a value may have', Array.from({ length: 120 }, (_, n) => ({ [`k${n}`]: n }))],
])('a value with %s comes back equal', (_, value) => assertSame(roundTrip(value), value));

test('so does any supported value', () => {
  fc.assert(
    fc.property(supportedValue, (value) => assertSame(roundTrip(value), value)),
    { seed: SEED, numRuns: 1500 },
  );
});

test('dictionaries do not keep later shapes out for good', () => {
  for (let n = 0; n < 600; n++) encodeState({ [`user ${n}`]: 1 });
  expect(encodeState({ late: 1 })[0]).not.toBe(SHAPED);
  for (let n = 0; n < 1_000_000; n++) encodeState(null);
  expect(encodeState({ late: 1 })[0]).toBe(SHAPED);
  expect(roundTrip({ late: 1 })).toEqual({ late: 1 });
});
