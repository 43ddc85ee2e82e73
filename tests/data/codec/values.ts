import { deepStrictEqual } from 'node:assert';
import { inspect } from 'node:util';
import fc from 'fast-check';

export const SEED = 20240611;

export const HOSTILE_NAMES: readonly string[] = [
  '__proto__',
  '__proto_',
  '__keys__',
  'constructor',
  'hasOwnProperty',
  'toJSON',
  'length',
  '',
  '0',
  '4294967295',
  'a"b',
  "a'b",
  'a\\',
  'a\nb',
  '\u2028',
  '\ud800',
  '\ufeffa',
  '*/ //',
  '"]; throw 1; //',
  'field0',
  'a,b',
];

const codeUnit = fc.oneof(fc.integer({ min: 0, max: 0xff }), fc.integer({ min: 0, max: 0xffff }), fc.constant(0xd800));
const text = fc.oneof(
  fc.string(),
  fc.string({ maxLength: 100, size: 'max' }),
  fc.string({ unit: 'binary', maxLength: 100, size: 'max' }),
  fc
    .array(fc.integer({ min: 0, max: 0xff }), { maxLength: 50, size: 'max' })
    .map((codes) => String.fromCharCode(...codes)),
  fc.array(codeUnit).map((codes) => String.fromCharCode(...codes)),
  fc.string({ minLength: 70 }).map((rest) => `\ufeff${rest}`),
);
const name = fc.oneof(fc.constantFrom('a', 'b', 'c'), fc.constantFrom(...HOSTILE_NAMES), text);

const primitive = fc.oneof(
  fc.constantFrom(undefined, null, true, false, 0, -0, Number.NaN, Infinity, 2 ** 31, -(2 ** 31), 2 ** 32),
  fc.integer(),
  fc.integer({ min: -200, max: 200 }),
  fc.double(),
  fc.bigInt(),
  fc.bigInt({ min: -(2n ** 65n), max: 2n ** 65n }),
  text,
);

const builtIn = fc.oneof(
  fc.date({ noInvalidDate: true }),
  fc.date({ min: new Date(-1e10), max: new Date(2e13), noInvalidDate: true }),
  fc.constantFrom(/a+/gi, /\//u, new RegExp(String.fromCharCode(0xd800))),
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  fc.uint8Array().map((bytes) => bytes.buffer),
  fc.uint8Array().map((bytes) => new DataView(bytes.buffer)),
  fc.int32Array().map((array) => array.subarray(1)),
  fc.uint8Array(),
  fc.uint8ClampedArray(),
  fc.int8Array(),
  fc.int16Array(),
  fc.uint16Array(),
  fc.uint32Array(),
  fc.float32Array(),
  fc.float64Array(),
  fc.bigInt64Array(),
  fc.bigUint64Array(),
);

/** Any value that the codecs promise to bring back. */
export const supportedValue: fc.Arbitrary<unknown> = fc.letrec<{ value: unknown; object: object }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: primitive, weight: 6 },
    { arbitrary: builtIn, weight: 2 },
    { arbitrary: tie('object'), weight: 4 },
    fc.array(tie('value'), { maxLength: 4 }),
    fc.sparseArray(tie('value'), { maxLength: 4 }),
    fc.array(fc.tuple(primitive, tie('value')), { maxLength: 3 }).map((entries) => new Map(entries)),
    fc.array(tie('value'), { maxLength: 3 }).map((members) => new Set(members)),
  ),
  object: fc.array(fc.tuple(name, tie('value')), { maxLength: 4 }).map((entries) => Object.fromEntries(entries)),
})).value;

/** Node's comparison sees prototypes, holes and -0. The printed forms add the order of fields and members. */
export function assertSame(actual: unknown, expected: unknown): void {
  deepStrictEqual(actual, expected);
  deepStrictEqual(inspect(actual, { depth: 10 }), inspect(expected, { depth: 10 }));
}

export function nested(levels: number, innermost: unknown = 1): unknown {
  let value = innermost;
  for (let level = 0; level < levels; level++) value = { next: value };
  return value;
}

export class Point {
  x = 1;
}
class Tags extends Set<string> {}
class Row extends Array<number> {}
class Bytes extends Uint8Array {}

/** Each with the words that must name it. */
export const UNSUPPORTED_TYPES: readonly [string, unknown][] = [
  ['a function', () => 1],
  ['a symbol', Symbol('s')],
  ['a Promise', Promise.resolve()],
  ['an instance of Point', new Point()],
  ['an instance of Tags', new Tags()],
  ['an instance of Row', new Row()],
  ['an instance of Bytes', new Bytes(1)],
  ['an instance of Error', new Error('e')],
  ['an instance of WeakMap', new WeakMap()],
  ['an instance of Number', Object(1)],
  ['an instance of SharedArrayBuffer', new SharedArrayBuffer(1)],
  ['an object with a null prototype', Object.create(null)],
  ['an object with a custom prototype', Object.create({ x: 1 })],
];

/** Supported types, holding something that would be lost. */
export const LOSSY_VALUES: readonly [string, unknown][] = [
  ['a property named by Symbol(s)', { y: 1, [Symbol('s')]: 1 }],
  ["a Map with the extra property 'x'", Object.assign(new Map(), { x: 1 })],
  ['a RegExp in mid-search', Object.assign(/a/g, { lastIndex: 1 })],
];
