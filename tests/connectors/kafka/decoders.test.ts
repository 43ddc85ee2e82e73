import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeKeyText, jsonDecoder } from '../../../src/connectors/kafka/source/decoders.js';
import { recordAdder } from '../../../src/connectors/kafka/source/messages.js';
import { zoneNamed } from '../../../src/formats/cells/zone.js';
import { Chunk } from '../../../src/formats/chunk.js';
import { Numeral } from '../../../src/formats/json/columns.js';
import { largeIntegersAs } from '../../../src/formats/json/text.js';
import { typedRowReader } from '../../../src/sql/script/formats/avro.js';
import { INT, STRING } from '../../../src/sql/types.js';
import { decoded } from './messages.js';

const read = (values: readonly Buffer[]) =>
  decoded(
    recordAdder(jsonDecoder(largeIntegersAs('number')), decodeKeyText),
    values.map((value) => ({ value })),
  );

test('a message of a known shape that is cut short, changed or not UTF-8 reads as JSON.parse would have it', async () => {
  const row = fc.record({
    a: fc.string({ unit: 'grapheme', maxLength: 20 }),
    b: fc.jsonValue({ maxDepth: 1 }),
    c: fc.integer(),
  });
  const message = fc
    .tuple(row, fc.constantFrom(0, 0, 2), fc.nat(), fc.nat(255), fc.nat(3))
    .map(([value, indent, place, byte, harm]) => {
      const bytes = Buffer.from(JSON.stringify(value, null, indent));
      const at = place % bytes.length;
      if (harm === 0) return [bytes.subarray(0, at), bytes.subarray(at)];
      if (harm === 1) bytes[at] = byte;
      return [bytes];
    });
  const strictly = (bytes: Buffer): unknown[] => {
    try {
      return [JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes))];
    } catch {
      return [];
    }
  };
  const agrees = fc.asyncProperty(fc.array(message, { minLength: 10, maxLength: 30 }), async (messages) => {
    const { records, rejects } = await read(messages.flat());
    expect(records.map(({ value }) => value)).toEqual(messages.flat().flatMap(strictly));
    expect(records.length + rejects!.length).toBe(messages.flat().length);
  });
  await fc.assert(agrees, { seed: 1, numRuns: 100 });
});

test("a registry's framing is named, and no reject has a control character", async () => {
  const { rejects } = await read([Buffer.from([0, 0, 0, 0, 7, 2, 65]), Buffer.from([1, 27, 7])]);
  expect(rejects!.map(({ message }) => message)).toEqual([
    expect.stringContaining('`registry`'),
    expect.stringContaining('\\x01'),
  ]);
  expect(rejects!.map(({ message }) => message).join()).not.toMatch(/\p{Cc}/u);
});

test('every key is text, and no two are the same text', () => {
  const keys = Array.from({ length: 2 ** 16 }, (_, n) => Buffer.from([0, n >> 8, n & 255]));
  const chunk = new Chunk(Buffer.concat(keys));
  const texts = keys.map((_, n) => decodeKeyText(chunk, 3 * n, 3 * n + 3));
  expect(new Set(texts).size).toBe(keys.length);
  expect([texts[127], texts[128], texts[0xc3a9]]).toEqual(['\0\0\x7f', '\0\0\udc80', '\0é']);
});

test.each([
  { kind: 'ROW', fields: [{ name: 'n', type: INT }] },
  { kind: 'MAP', key: STRING, value: STRING },
] as const)("in SQL, Avro's bytes and long numbers are no $kind", (type) => {
  const rowOf = typedRowReader([{ name: 'a', type }], { zone: zoneNamed(undefined) });
  for (const a of [new Uint8Array([1]), new Numeral('9007199254740993')])
    expect(() => rowOf({ a })).toThrow(`is no ${type.kind}`);
});
