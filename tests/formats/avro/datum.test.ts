/** avsc is the other reader and writer. */
import avro from 'avsc';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { datumReader } from '../../../src/formats/avro/datum-reader.js';
import { datumWriter } from '../../../src/formats/avro/datum-writer.js';
import { parseAvroSchema } from '../../../src/formats/avro/schema.js';
import { Chunk } from '../../../src/formats/chunk.js';
import { BadJson, type LargeIntegers, largeIntegersAs } from '../../../src/formats/json/text.js';
import { ByteBuffer } from '../../../src/formats/write/byte-buffer.js';

function write(schema: unknown, value: unknown): Buffer {
  const out = new ByteBuffer();
  datumWriter(parseAvroSchema(schema))(out, value);
  return Buffer.from(out.written);
}

/** Other bytes stand on both sides of the value. */
function read(schema: unknown, bytes: Buffer, as?: unknown, largeIntegers?: LargeIntegers): unknown {
  const writer = parseAvroSchema(schema);
  const reader = datumReader(writer, as === undefined ? writer : parseAvroSchema(as), largeIntegersAs(largeIntegers));
  return reader(new Chunk(Buffer.concat([Buffer.from([2]), bytes, Buffer.alloc(16)])), 1, 1 + bytes.length);
}

const record = (name: string, ...fields: object[]) => ({ type: 'record', name, fields });

const NODE = {
  ...record(
    'Node',
    ...['boolean', 'int', 'long', 'float', 'double', 'string', 'bytes'].map((type) => ({ name: type, type })),
    { name: 'either', type: ['null', 'string', 'double', { type: 'array', items: 'int' }] },
    { name: 'tags', type: { type: 'map', values: { type: 'enum', name: 'Tag', symbols: ['A', 'B'] } } },
    { name: 'pair', type: { type: 'fixed', name: 'other.Pair', size: 2 } },
    { name: 'next', type: ['tree.Node', 'null'] },
  ),
  namespace: 'tree',
};

const bytesOf = (minLength: number, maxLength: number) =>
  fc.uint8Array({ minLength, maxLength }).map((it) => Buffer.from(it));
const { node } = fc.letrec((tie) => ({
  node: fc.record(
    {
      ...{ boolean: fc.boolean(), int: fc.integer(), long: fc.integer({ min: -(2 ** 51), max: 2 ** 51 }) },
      ...{ float: fc.float({ noNaN: true }), double: fc.double({ noNaN: true }) },
      ...{ string: fc.string({ unit: 'grapheme', maxLength: 70 }), bytes: bytesOf(0, 70), pair: bytesOf(2, 2) },
      either: fc.oneof(fc.constant(null), fc.string(), fc.integer(), fc.array(fc.integer())),
      tags: fc.dictionary(fc.stringMatching(/^[a-z]{0,5}$/), fc.constantFrom('A', 'B'), { noNullPrototype: true }),
      next: fc.option(tie('node'), { maxDepth: 2 }),
    },
    { noNullPrototype: true },
  ),
}));

test("values have avsc's bytes, and come back as plain data", () => {
  const theirs = avro.Type.forSchema(NODE as avro.Schema);
  const plain = (value: Record<string, never> | null): unknown =>
    value && {
      ...value,
      bytes: new Uint8Array(value.bytes!),
      pair: new Uint8Array(value.pair!),
      next: plain(value.next!),
    };
  const agrees = fc.property(node, (value) => {
    const bytes = theirs.toBuffer(value);
    expect(write(NODE, value)).toEqual(bytes);
    expect(read(NODE, bytes)).toStrictEqual(plain(value as never));
  });
  fc.assert(agrees, { seed: 1, numRuns: 100 });
});

test('bytes that are cut short or damaged give a value or a complaint', () => {
  const isSafe = fc.property(node, fc.nat(), fc.nat(255), (value, place, byte) => {
    const bytes = write(NODE, value);
    expect(() => read(NODE, bytes.subarray(0, place % bytes.length))).toThrow(RangeError);
    bytes[place % bytes.length] = byte;
    try {
      read(NODE, bytes);
    } catch (error) {
      expect(error instanceof RangeError || error instanceof BadJson).toBe(true);
    }
  });
  fc.assert(isSafe, { seed: 1, numRuns: 100 });
  expect(() => read({ type: 'array', items: 'null' }, write('long', 2 ** 40))).toThrow('more items than bytes');
});

test('an array may come in blocks that give their size', () => {
  expect(read({ type: 'array', items: 'int' }, Buffer.from([3, 4, 2, 4, 2, 6, 0]))).toEqual([1, 2, 3]);
});

test('a long keeps all its digits, or is refused', () => {
  const edges = [53n, 63n].flatMap((bits) => [2n ** bits - 1n, -(2n ** bits), 1n - 2n ** bits]);
  for (const value of [...edges, 2n ** 53n, 2n ** 53n + 1n]) {
    const isSafe = Number.isSafeInteger(Number(value));
    expect(read('long', write('long', value), undefined, 'bigint')).toBe(isSafe ? Number(value) : value);
    if (isSafe) expect(write('long', Number(value))).toEqual(write('long', value));
    else expect(() => read('long', write('long', value))).toThrow();
  }
  expect(write('long', -(2n ** 63n)).toString('hex')).toBe('ffffffffffffffffff01');
});

test.each([
  [{ type: 'bytes', logicalType: 'decimal', precision: 5, scale: 2 }, '-1.28', Buffer.from([0x80])],
  [{ type: 'bytes', logicalType: 'decimal', precision: 5, scale: 2 }, '1.28', Buffer.from([0, 0x80])],
  [{ type: 'fixed', name: 'F', size: 3, logicalType: 'decimal', precision: 6 }, '-2', Buffer.from([255, 255, 254])],
  [{ type: 'int', logicalType: 'date' }, '2024-02-29', 19_782],
  [{ type: 'int', logicalType: 'time-millis' }, '00:01:01.500', 61_500],
  [{ type: 'long', logicalType: 'time-micros' }, '23:59:59.000001', 86_399_000_001],
  [{ type: 'long', logicalType: 'timestamp-millis' }, 1_700_000_000_001, 1_700_000_000_001],
  [{ type: 'long', logicalType: 'timestamp-micros' }, '1969-12-31T23:59:59.999999Z', -1],
  [{ type: 'long', logicalType: 'local-timestamp-millis' }, '1970-01-01T00:00:01', 1000],
  [{ type: 'string', logicalType: 'date' }, 'as it is', 'as it is'],
  [{ type: 'int', logicalType: 'constructor' }, 5, 5],
])('%j holds %j', (schema, value, stored) => {
  const bytes = avro.Type.forSchema(schema as avro.Schema).toBuffer(stored);
  expect([write(schema, value), read(schema, bytes)]).toEqual([bytes, value]);
});

test("a reader's schema adds, drops, renames and widens fields", () => {
  const colour = (...symbols: string[]) => ({ type: 'enum', name: 'Colour', symbols });
  const writer = record(
    'Old',
    ...Object.entries({ gone: 'long', a: 'int', b: 'string', c: colour('RED', 'PINK'), d: decimal(2) }).map(
      ([name, type]) => ({ name, type }),
    ),
  );
  const reader = record(
    'New',
    { name: 'c', type: { ...colour('OTHER', 'RED'), default: 'OTHER' } },
    { name: 'wide', aliases: ['a'], type: ['null', 'double'] },
    { name: 'b', type: 'bytes' },
    { name: 'd', type: decimal(3) },
    { name: '__proto__', type: { type: 'array', items: { type: 'int', logicalType: 'date' } }, default: [0] },
  );
  const bytes = write(writer, { gone: 2n ** 60n, a: 1, b: 'x', c: 'PINK', d: 1.5 });
  expect(Object.entries(read(writer, bytes, reader) as object)).toEqual(
    Object.entries({ c: 'OTHER', wide: 1, b: new Uint8Array([120]), d: '1.500', ['__proto__']: ['1970-01-01'] }),
  );
  expect(() => read(writer, bytes, record('New', { name: 'c', type: colour('RED') }))).toThrow("holds 'PINK'");
  expect(() => read(writer, bytes, record('New', { name: 'b', type: 'int' }))).toThrow("'b' was written as string");
  expect(read(['null', 'int'], write(['null', 'int'], 3), 'long')).toBe(3);
});

const timed = (logicalType: string) => ({
  type: /^(date|time-millis)$/.test(logicalType) ? 'int' : 'long',
  logicalType,
});
const debezium = (name: string) => ({ type: 'long', 'connect.name': `io.debezium.time.${name}` });
const decimal = (scale: number) => ({ type: 'bytes', logicalType: 'decimal', precision: 9, scale });

test.each([
  [timed('timestamp-millis'), 1500, timed('timestamp-micros'), '1970-01-01T00:00:01.500Z'],
  [timed('timestamp-micros'), '1970-01-01T00:00:01.500999Z', timed('timestamp-millis'), 1500],
  [timed('timestamp-micros'), '1969-12-31T23:59:59.999999Z', timed('timestamp-millis'), -1],
  [
    timed('timestamp-nanos'),
    '2026-01-31T09:30:00.123456789Z',
    timed('timestamp-micros'),
    '2026-01-31T09:30:00.123456Z',
  ],
  [timed('timestamp-millis'), 1500, timed('local-timestamp-millis'), '1970-01-01T00:00:01.500'],
  [debezium('MicroTimestamp'), 1500, timed('timestamp-millis'), 1500],
  [timed('time-millis'), '09:30:00.250', timed('time-micros'), '09:30:00.250'],
  [debezium('NanoTime'), '09:30:00.123456789', timed('time-micros'), '09:30:00.123456'],
  ['long', 1500, timed('timestamp-micros'), '1970-01-01T00:00:00.001500Z'],
  [decimal(0), '-7', decimal(2), '-7.00'],
  [decimal(4), '1.5', decimal(2), '1.50'],
  [decimal(4), '1.234', decimal(2), '1.234'],
])("%j with %j is read as %j in the reader's form", (writer, value, reader, expected) => {
  expect(read(writer, write(writer, value), ['null', reader])).toBe(expected);
});

test.each([
  ['date', '2026-01-31'],
  ['time-micros', '09:30:00'],
])('a %s is not read as a timestamp', (name, value) => {
  expect(() => read(timed(name), write(timed(name), value), timed('timestamp-millis'))).toThrow('read as timestamp(3)');
});

test.each([
  [timed('time-millis'), '24:00:00', 'no time(3)'],
  [timed('time-micros'), '-00:00:01', 'no time(6)'],
  ['int', 2 ** 31, 'The value holds 2147483648, which is no int'],
  ['long', 2 ** 53, 'which is no long'],
  ['float', 1e39, 'which is no float'],
  ['string', '\ud83d', 'which is no string'],
  [{ type: 'bytes', logicalType: 'decimal', precision: 4, scale: 2 }, '1.234', 'no decimal(4,2)'],
  [{ type: 'bytes', logicalType: 'decimal', precision: 4, scale: 2 }, 100, 'no decimal(4,2)'],
  [{ type: 'long', logicalType: 'timestamp-millis' }, '2024-01-01T00:00:00.0001Z', 'no timestamp(3)'],
  [record('R', { name: 'a', type: 'int' }), {}, "The field 'a' is missing"],
  [record('R', { name: 'a', type: 'int' }), { a: 1, b: 2 }, "The field 'b' is not in the schema of R"],
  [
    record('R', { name: 'a', type: ['null', { type: 'array', items: 'int' }] }),
    { a: [1, 'x'] },
    "The field 'a.1' holds 'x'",
  ],
  [['int', 'string'], null, 'holds null, which is no int or string'],
])('%j does not take %j', (schema, value, message) => {
  expect(() => write(schema, value)).toThrow(message);
});

test('a union takes a record in the branch that has its fields, and a number in one that keeps it', () => {
  const schema = [
    record('A', { name: 'a', type: 'int' }),
    record('B', { name: 'a', type: 'int' }, { name: 'b', type: 'int' }),
    'float',
    'double',
  ];
  for (const value of [{ a: 1 }, { a: 1, b: 2 }, 0.1]) expect(read(schema, write(schema, value))).toEqual(value);
});
