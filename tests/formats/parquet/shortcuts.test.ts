/** Each quick way of reading a page is held to the plain one. */
import fc from 'fast-check';
import type { SchemaTree } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer';
import { writeRleBitPackedHybrid } from 'hyparquet-writer/src/encoding.js';
import { expect, test } from 'vitest';
import { zoneNamed } from '../../../src/formats/cells/zone.js';
import { columnOf } from '../../../src/formats/parquet/columns.js';
import { decoderOf } from '../../../src/formats/parquet/read/decoders.js';
import { readHybrid } from '../../../src/formats/parquet/read/hybrid.js';
import { binaryValues, storedValues } from '../../../src/formats/parquet/read/values.js';
import { texts } from './arbitraries.js';

const SEEDED = { seed: 23, numRuns: 200 };

function decoderFor(declared: string, element: object, zone?: string) {
  const field = { element: { name: 'v', ...element }, children: [] } as unknown as SchemaTree;
  const rules = { zone: zone === undefined ? undefined : zoneNamed(zone), gregorianFromMs: zone ? -1e13 : -Infinity };
  return decoderOf(columnOf('v', declared), field, rules, 'file');
}

const timestamp = (unit: string, isAdjustedToUTC: boolean) => ({
  logical_type: { type: 'TIMESTAMP', unit, isAdjustedToUTC },
});
const decimal = (scale: number) => ({ converted_type: 'DECIMAL', precision: 18, scale });
const INTEGERS = ['int', 'int32', 'int8', 'float', 'time:s', 'time:ms', 'decimal(4,0)'];
const CASES: [declared: string, annotation: object, zone?: string][] = [
  ...INTEGERS.flatMap((type): [string, object][] => [
    [type, {}],
    [type, { converted_type: 'UINT_64' }],
  ]),
  ...['MILLIS', 'MICROS', 'NANOS'].flatMap((unit): [string, object, string?][] => [
    ['time', timestamp(unit, false)],
    ['time', timestamp(unit, false), '+08:00'],
    ['time', timestamp(unit, true), '+08:00'],
  ]),
  ['float', decimal(2)],
  ['float', decimal(15)],
  ['decimal(6,2)', decimal(2)],
  ['decimal(18,2)', decimal(2)],
];

const EDGES = [
  0,
  128,
  1e3,
  1e4,
  1e6,
  2 ** 31,
  2 ** 32,
  2 ** 53,
  1e13,
  8.64e15 - 3 * 864e5,
  Date.UTC(10_000, 0),
  253_402_300_800,
];
const nearEdges = fc
  .tuple(fc.constantFrom(...EDGES), fc.constantFrom(1n, -1n, 1000n, -1000n, 1_000_000n), fc.bigInt(-1n, 1n))
  .map(([edge, factor, step]) => BigInt(edge) * factor + step);
const longs = fc.oneof(
  nearEdges,
  fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n), fc.bigInt(0n, 63n)).map(([n, shift]) => n >> shift),
);

test.each(CASES)(
  'integers for %s, stored with %j, are what their decoder gives (zone %s)',
  (declared, annotation, zone) => {
    for (const type of 'logical_type' in annotation ? ['INT64'] : ['INT64', 'INT32']) {
      const decoder = decoderFor(declared, { type, ...annotation }, zone);
      expect(decoder.shortcut).toBeDefined();
      const property = fc.property(fc.array(longs, { minLength: 2, maxLength: 3 }), (all) => {
        const stored =
          type === 'INT64' ? BigInt64Array.from(all) : Int32Array.from(all, (n) => Number(BigInt.asIntN(32, n)));
        expect([...storedValues(stored, decoder)(1, all.length - 1)]).toEqual([...stored].slice(1).map(decoder.decode));
      });
      fc.assert(property, SEEDED);
    }
  },
);

test('text is what its decoder gives, and a page that is cut short is refused', () => {
  const decoder = decoderFor('string', { type: 'BYTE_ARRAY' });
  const values = fc.oneof(
    texts.map((text) => new TextEncoder().encode(text)),
    fc.uint8Array({ maxLength: 3 }),
  );
  const property = fc.property(fc.array(values, { minLength: 2, maxLength: 4 }), (all) => {
    const page = new Uint8Array(
      Buffer.concat(all.flatMap((bytes) => [new Uint8Array(Int32Array.of(bytes.length).buffer), bytes])),
    );
    expect(binaryValues(page, all.length, decoder)!(1, all.length - 1)).toEqual(all.slice(1).map(decoder.decode));
    expect(binaryValues(page.subarray(0, -1), all.length, decoder)).toBeUndefined();
  });
  fc.assert(property, SEEDED);
});

test('runs and packed bits are read as the library wrote them, and refused if they end early', () => {
  const runs = fc.array(fc.tuple(fc.nat(), fc.constantFrom(1, 1, 1, 20)), { minLength: 1, maxLength: 30 });
  const property = fc.property(runs, fc.integer({ min: 1, max: 24 }), (all, width) => {
    const numbers = all.flatMap(([n, count]) => new Array(count).fill(n % 2 ** width));
    const writer = new ByteWriter();
    writeRleBitPackedHybrid(writer, numbers, width);
    const out = new Int32Array(numbers.length);
    expect([readHybrid(writer.getBytes(), width, out), [...out]]).toEqual([true, numbers]);
    expect(readHybrid(writer.getBytes(), width, new Int32Array(numbers.length + 8))).toBe(false);
  });
  fc.assert(property, SEEDED);
});

test('packed numbers of more than 24 bits are read', () => {
  const numbers = [1, 2 ** 29, 3, 2 ** 30 - 1, 5, 6, 7, 8];
  const packed = numbers.reduceRight((all, n) => (all << 30n) | BigInt(n), 0n);
  const bytes = Uint8Array.of(3, ...Buffer.from(packed.toString(16).padStart(60, '0'), 'hex').reverse());
  const out = new Int32Array(8);
  expect([readHybrid(bytes, 30, out), [...out]]).toEqual([true, numbers]);
});
