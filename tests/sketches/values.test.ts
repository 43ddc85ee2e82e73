/** What all four classes promise as values: to be stored, weighed and shown, and to refuse bytes that are not theirs. */
import { inspect } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { registerCodec } from '../../src/api/codec.js';
import { MillraceError } from '../../src/base/errors.js';
import { weighValue } from '../../src/data/codec/weigh.js';
import { decodeValue, encodeValue } from '../../src/data/stored/value.js';
import * as sketches from '../../src/sketches/index.js';
import { hex, range, unhex } from './ids.js';

const { Bitmap, Bitmap64, BloomFilter, HyperLogLog } = sketches;

interface Sketch {
  readonly sizeBytes: number;
  add(member: number): unknown;
  merge(other: never): unknown;
  toBytes(): Uint8Array;
}

function filled<T extends Sketch>(sketch: T, members: number[]): T {
  for (const member of members) sketch.add(member);
  return sketch;
}

const ids = [1, 5, ...range(100, 70_000)];

/** Checkpoints hold bytes like `stored`, so every later release must open them. Never change one. */
const CASES = [
  {
    type: Bitmap,
    create: () => new Bitmap(ids),
    shown: 'Bitmap { size: 102 }',
    stored: '3b30010002000001000100630001000500010070116300',
  },
  {
    type: Bitmap64,
    create: () => new Bitmap64([...ids, 2n ** 64n - 1n]),
    shown: 'Bitmap64 { size: 103 }',
    stored:
      '0200000000000000000000003b30010002000001000100630001000500010070116300ffffffff3a30000001000000ffff000010000000ffff',
  },
  {
    type: HyperLogLog,
    create: () => filled(new HyperLogLog(), [1, 2, 3]),
    shown: 'HyperLogLog { size: 3, error: 0.0081 }',
    stored: '4d52484c010e00419eef3707f89554613bd86f0c93813f',
  },
  {
    type: HyperLogLog,
    create: () => filled(new HyperLogLog({ error: 0.1 }), range(1000)),
    shown: 'HyperLogLog { size: 1001, error: 0.092 }',
    stored:
      '4d52484c010701c20c32c2206290534829230d334839c68441cc18c79043d0116310538c10c490724619248d634821870c628628a39c22c21a84a0714a21678c830629c70c618c18c690510212898c21c420a394210429e456b1d8',
  },
  {
    type: BloomFilter,
    create: () => filled(new BloomFilter({ expected: 10, error: 0.01 }), range(5)),
    shown: 'BloomFilter { expected: 10, error: 0.01 }',
    stored: '4d524246010a0000007b14ae47e17a843f0718406511301010bc84006a058000ac080c79d906',
  },
];

describe.each(CASES)('$shown', ({ type, create, shown, stored }) => {
  test('its stored bytes open, and are what it writes', () => {
    const opened = type.fromBytes(unhex(stored));
    expect([inspect(opened), hex(opened.toBytes()), hex(create().toBytes())]).toEqual([shown, stored, stored]);
  });

  test('it comes back from inside a stored value, under its own name', () => {
    const bytes = Buffer.from(encodeValue({ list: [create()] }));
    const [back] = (decodeValue(bytes) as { list: [Sketch] }).list;
    expect([back instanceof type, hex(back.toBytes())]).toEqual([true, stored]);
    expect(bytes.includes(Buffer.concat([Buffer.from(`millrace.${type.name}`), unhex(stored)]))).toBe(true);
  });

  test('it is weighed without being encoded', () => {
    const sketch: Sketch = create();
    const toBytes = vi.spyOn(sketch, 'toBytes');
    expect(weighValue(sketch)).toBe(sketch.sizeBytes);
    expect(toBytes).not.toHaveBeenCalled();
  });

  test('frozen, it still grows, and shares no memory with bytes on either side', () => {
    const sketch: Sketch = Object.freeze(create());
    const members = range(5000, 2 ** 20, 3);
    const expected = hex(filled(create(), members).toBytes());
    const written = filled(sketch, members).toBytes();
    const unaligned = Buffer.concat([Buffer.of(0), written]).subarray(1);
    const read = type.fromBytes(unaligned);
    written.fill(0);
    unaligned.fill(0);
    expect([hex(sketch.toBytes()), hex(read.toBytes())]).toEqual([expected, expected]);
  });

  test('JSON, and a merge with something else, are refused', () => {
    expect(() => JSON.stringify({ sketch: create() })).toThrow(/cannot be written as JSON\. Emit .*toBytes/);
    expect(() => create().merge(new Set() as never)).toThrow(`Give it another ${type.name}.`);
  });

  test('bytes that are cut short, too long or foreign are refused', () => {
    const bytes = unhex(stored);
    const wrong = [
      ...range(bytes.length).map((length) => bytes.subarray(0, length)),
      ...CASES.filter((other) => other.type !== type).map((other) => unhex(other.stored)),
      ...[unhex(`${stored}00`), stored, [...bytes], undefined],
    ];
    for (const input of wrong) expect(() => type.fromBytes(input as Uint8Array)).toThrow(MillraceError);
  });

  test('a flipped bit is refused, unless the portable format reads it as another bitmap', () => {
    for (const bit of range(stored.length * 4)) {
      const bytes = unhex(stored);
      bytes[bit >> 3]! ^= 1 << (bit & 7);
      let outcome: unknown;
      try {
        outcome = type.fromBytes(bytes);
      } catch (error) {
        outcome = error;
      }
      if (outcome instanceof Bitmap || outcome instanceof Bitmap64)
        expect(new Set<unknown>(outcome).size).toBe(outcome.size);
      else expect(outcome).toBeInstanceOf(MillraceError);
    }
  });
});

test('bytes of a later format say that they need a newer release', () => {
  expect(() => HyperLogLog.fromBytes(new HyperLogLog().toBytes().fill(2, 4, 5))).toThrow(/version 2.*Upgrade Millrace/);
  const filter = new BloomFilter({ expected: 1, error: 0.1 });
  expect(() => BloomFilter.fromBytes(filter.toBytes().fill(2, 4, 5))).toThrow(/version 2.*Upgrade Millrace/);
});

test("a user's codec cannot take one of Millrace's names", () => {
  class Own {}
  const codec = { encode: () => new Uint8Array(), decode: () => new Own() };
  expect(() => registerCodec('millrace.Bitmap', Own, codec)).toThrow("start with 'millrace.' are Millrace's own");
});

test('the module exports the four classes and nothing else', () => {
  expect(Object.keys(sketches).sort()).toEqual(['Bitmap', 'Bitmap64', 'BloomFilter', 'HyperLogLog']);
});
