import fc from 'fast-check';
import { pack, unpack } from 'msgpackr';
import { describe, expect, test, vi } from 'vitest';
import { registerCodec } from '../../../src/api/codec.js';
import { MillraceError } from '../../../src/base/errors.js';
import { checkPlainValue } from '../../../src/data/codec/check.js';
import { weighValue } from '../../../src/data/codec/weigh.js';
import { copyValue } from '../../../src/data/rows/copy.js';
import { decodeValue, encodeValue, storedCopyOf } from '../../../src/data/stored/value.js';
import { channelOf } from '../../mailbox/sending.js';
import { assertSame, HOSTILE_NAMES, nested, Point, SEED, supportedValue } from './values.js';

/** Its codec calls ours, and so returns a buffer that the next call overwrites. */
class Box {
  constructor(readonly content: unknown) {}
}
registerCodec('box', Box, {
  encode: (box) => encodeValue(box.content),
  decode: (bytes) => new Box(decodeValue(bytes)),
});

let classes = 0;

/** A new class, which keeps its bytes in a private field. */
function registered(overrides: object = {}, name = `class ${classes++}`) {
  class Opaque {
    readonly #bytes: Uint8Array;
    constructor(bytes: Uint8Array = Uint8Array.of(7)) {
      this.#bytes = bytes;
    }
    bytes(): Uint8Array {
      return this.#bytes;
    }
  }
  registerCodec(name, Opaque, { encode: (value) => value.bytes(), decode: (bytes) => new Opaque(bytes), ...overrides });
  return Opaque;
}

function send(records: unknown[]): unknown[] {
  return channelOf().carry(records);
}

function faultOf(action: () => unknown): MillraceError {
  try {
    action();
  } catch (error) {
    expect(error).toBeInstanceOf(MillraceError);
    return error as MillraceError;
  }
  return expect.unreachable();
}

describe('a registered instance', () => {
  test('comes back equal from any place in any value, stored or sent', () => {
    const property = fc.property(supportedValue, supportedValue, fc.constantFrom(...HOSTILE_NAMES), (a, b, name) => {
      const box = new Box(a);
      const values = [
        { content: b },
        box,
        new Box([box, b]),
        { b, [name]: box },
        [b, [box]],
        new Map([[box, new Set([b, box])]]),
        Object.defineProperty(Object.assign(new Array(3), { 1: box }), '__proto__', { value: box, enumerable: true }),
      ];
      for (const value of values) for (const copy of [storedCopyOf, copyValue]) assertSame(copy(value), value);
      assertSame(send(values), values);
    });
    fc.assert(property, { seed: SEED, numRuns: 500 });
  });

  test('is stored under its name, in bytes that never change', () => {
    const stored: [string, unknown][] = [
      ['0301c40603626f780105', new Box(5)],
      ['030192c40603626f780105c4020009', [new Box(5), Buffer.of(9)]],
      ['0302ff0f41024e00000000000000805c0a0603626f780105240002', [-0, new Box(5)]],
    ];
    for (const [hex, value] of stored) assertSame(decodeValue(Buffer.from(hex, 'hex')), value);
    expect(Buffer.from(encodeValue(new Box(5))).toString('hex')).toBe(stored[0]![0]);
    expect(Buffer.from(encodeValue([Buffer.of(9)])).toString('hex')).toBe('0191c40109');
  });

  test('counts as one level of nesting', () => {
    assertSame(storedCopyOf(nested(199, new Box(1))), nested(199, new Box(1)));
    expect(() => encodeValue(nested(200, new Box(1)))).toThrow('nesting more than 200');
  });

  test('of a subclass of a built-in keeps its class', () => {
    class Row extends Array<number> {}
    class Blob extends Uint8Array {}
    registerCodec('row', Row, { encode: (row) => Uint8Array.from(row), decode: (bytes) => Row.from(bytes) });
    registerCodec('blob', Blob, { encode: (blob) => blob, decode: (bytes) => Blob.from(bytes) });
    const values = [Row.of(1, 2), Blob.of(3)];
    assertSame(send(values), values);
  });

  test('is refused by name where only plain data may go', () => {
    expect(() => checkPlainValue({ a: [new Box(1)] })).toThrow(/instance of Box, found at value\.a\[0\].*do not apply/);
    checkPlainValue({ a: [new Date(0), -0] });
    assertSame(storedCopyOf(new Box(1)), new Box(1));
  });
});

describe('a codec', () => {
  test('may call msgpackr', () => {
    class Packed extends Box {}
    registerCodec('packed', Packed, { encode: (x) => pack(x.content), decode: (bytes) => new Packed(unpack(bytes)) });
    const value = [{ a: 1 }, new Packed({ b: 'x'.repeat(20_000) }), { a: 2 }, new Packed({ c: 3 }), { a: 4 }];
    assertSame(storedCopyOf(value), value);
    assertSame(send([value, new Set(value)]), [value, new Set(value)]);
  });

  test.each([0, -0])('may reuse what it returns and keep what it is given, beside %d', (zero) => {
    const scratch = new Uint8Array(8);
    const Opaque = registered({ encode: (value: { bytes(): Uint8Array }) => scratch.fill(value.bytes()[0]!) });
    const input = Buffer.from(encodeValue([zero, new Opaque(Uint8Array.of(1)), new Opaque(Uint8Array.of(2))]));
    const [, ...copies] = decodeValue(input) as InstanceType<typeof Opaque>[];
    input.fill(0);
    expect(copies.map((copy) => new Uint8Array(copy.bytes().buffer))).toEqual(
      [1, 2].map((byte) => new Uint8Array(8).fill(byte)),
    );
  });

  test('may write no bytes, under the longest name', () => {
    const Opaque = registered({}, '東'.repeat(85));
    expect(storedCopyOf(new Opaque(new Uint8Array(0))).bytes()).toHaveLength(0);
  });

  test('that is registered again takes over the instances of both classes', () => {
    const [First, Second] = [registered({}, 'twice'), registered({}, 'twice')];
    for (const copy of storedCopyOf([new First(), new Second()])) expect(copy).toBeInstanceOf(Second);
  });

  test('is known to a second copy of the package', async () => {
    vi.resetModules();
    const second = await import('../../../src/data/stored/value.js');
    expect(second.storedCopyOf).not.toBe(storedCopyOf);
    assertSame(second.storedCopyOf(new Box(1)), new Box(1));
  });
});

describe('the error says what to do', () => {
  test.each([new Point(), new (class Crate extends Box {})(1)])('for the unregistered %o', (instance) => {
    for (const action of [encodeValue, weighValue, send]) {
      expect(faultOf(() => action([new Box(1), instance])).problem).toMatch(/value(\[1\])?\. .*call registerCodec/);
    }
  });

  test('for a stored name that is not registered', () => {
    const bytes = Buffer.from('0301c40603666f780105', 'hex');
    expect(faultOf(() => decodeValue(bytes)).problem).toMatch(/'fox', which is not registered\. Call registerCodec/);
  });

  test.each(['encode', 'decode'])('for a throw in %s, which is its cause', (method) => {
    const cause = new RangeError('no');
    const fail = () => {
      throw cause;
    };
    const Opaque = registered({ [method]: fail }, 'thrower');
    const fault = faultOf(() => send([{ a: new Opaque() }]));
    expect(fault.problem).toMatch(new RegExp(`^The ${method} of the codec 'thrower' failed. Make it .*RangeError: no`));
    expect(fault.cause).toBe(cause);
  });

  test.each<[string, () => unknown]>([
    ['encode', () => 'text'],
    ['encode', () => new Uint16Array(1)],
    ['encode', () => Promise.reject(new Error())],
    ['decode', () => undefined],
    ['decode', async () => ({})],
  ])('for the wrong result of %s: %s', (method, wrong) => {
    const Opaque = registered({ [method]: wrong });
    expect(faultOf(() => storedCopyOf(new Opaque())).problem).toMatch(
      new RegExp(`^The ${method} .*Make it return`, 's'),
    );
  });

  const codec = { encode() {}, decode() {} };
  test.each<[string, ...unknown[]]>([
    ["already registered as 'box'", 'crate', Box, codec],
    ['1 to 255 bytes', '', Point, codec],
    ['1 to 255 bytes', '東'.repeat(86), Point, codec],
    ['1 to 255 bytes', '\ud800', Point, codec],
    ['1 to 255 bytes', Point, codec],
    ['Give it a class.', 'point', new Point(), codec],
    ['Give it a class.', 'point', () => new Point(), codec],
    ...[Object, Array, Date, Buffer].map((type): [string, ...unknown[]] => ['needs no codec', 'point', type, codec]),
    ["`encode` of the codec 'point' is undefined", 'point', Point],
    ["`decode` of the codec 'point' is 1", 'point', Point, { ...codec, decode: 1 }],
  ])('for bad arguments: %s', (words, ...args) => {
    expect(faultOf(() => Reflect.apply(registerCodec, undefined, args)).problem).toContain(words);
  });
});

describe('the weight of an instance', () => {
  test('follows its own public fields', () => {
    expect(weighValue(new Box('x'.repeat(50_000)))).toBeGreaterThan(50_000);
    expect(weighValue(new Box('x'))).toBeLessThan(200);
  });

  test('allows for private fields, and seldom encodes', () => {
    const encode = vi.fn((value: { bytes(): Uint8Array }) => value.bytes());
    const Opaque = registered({ encode });
    const bytes = new Uint8Array(100_000);
    for (let n = 0; n < 1000; n++) expect(weighValue(new Opaque(bytes))).toBe(100_000);
    expect(encode).toHaveBeenCalledTimes(3);
  });

  test('stays sane when it holds a graph, and what plain data may not', () => {
    const nodes = Array.from({ length: 100 }, () => ({ edges: [] as unknown[] }));
    for (const [n, node] of nodes.entries()) node.edges.push(...nodes.slice(0, n), ...nodes.slice(n + 1));
    const instance = Object.assign(new (registered())(), { call() {}, point: new Point(), self: {}, nodes });
    instance.self = instance;
    expect(weighValue(instance)).toBeLessThan(2_000_000);
    expect(() => weighValue([() => {}, instance])).toThrow('a function');
  });

  test('seldom reads all of a great many fields', () => {
    const instance = new (registered())();
    for (let n = 0; n < 8000; n++) Reflect.set(instance, `k${n}`, n);
    const get = vi.fn();
    Object.defineProperty(instance, 'last', { get, enumerable: true });
    for (let n = 0; n < 100; n++) weighValue(instance);
    expect(get).toHaveBeenCalledTimes(1);
  });
});
