import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fileSource } from '../../src/connectors/files/file-source.js';
import { jsonl } from '../../src/connectors/files/index.js';
import { jsonlFormat } from '../../src/connectors/files/jsonl.js';
import { fileWith, lineOf, readAll } from '../connectors/drive.js';

test('any lines give what JSON.parse gives for each, at any block size', () => {
  const path = fileWith('');
  const broken = ['{"a":[{}', '{}]}', '{},{}', '{} , {}', '{"a":"', '"}', '{"a":1', '"b":2}', '{},1', '{}]', '[{}', ''];
  const line = fc.oneof(fc.constant('{"a":"é"}'), fc.constantFrom(...broken), fc.json({ maxDepth: 2 }));
  const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
  fc.assert(
    fc.property(fc.array(line), lineEnd, fc.integer({ min: 1, max: 200 }), (rest, end, sizeBytes) => {
      // A file's first line says whether it is JSON Lines.
      const lines = ['{}', ...rest];
      writeFileSync(path, lines.join(end));
      const expected = { records: [] as unknown[], lines: [] as number[], rejects: [] as [number, string][] };
      lines.forEach((text, index) => {
        try {
          expected.records.push(JSON.parse(text));
          expected.lines.push(index + 1);
        } catch {
          if (text !== '') expected.rejects.push([index + 1, text]);
        }
      });
      const outcome = readAll(
        fileSource(path, jsonlFormat({ largeIntegers: 'number', parse: (json) => json }), sizeBytes),
      );
      const rejects = outcome.rejects.map(({ position, record }) => [lineOf(position), record]);
      expect({ ...outcome, rejects }).toEqual(expected);
    }),
    { seed: 7, numRuns: 1000 },
  );
});

test.each([
  '{"a":[{}\n{}]}\n{},{}\n',
  '{"a":[{}\n{}]}\n{}\t, {}\n',
  '{"a":[{}\n{}]}\n{},1\n',
  '{"a":[{}\n{}]}\n{},[]\n',
  '{"a":"}\n{"}\n{},{}\n',
  '{"a":1\n"b":2\n"c":3}\n',
])('the lines of %j, which would be valid JSON if joined, are all rejects', (text) => {
  const { records, rejects } = readAll(jsonl(fileWith(text)));
  expect(records).toEqual([]);
  expect(rejects.map(({ position }) => lineOf(position))).toEqual([1, 2, 3]);
});

test('blank lines and byte order marks, also of files that were joined, are skipped', () => {
  const outcome = readAll(jsonl(fileWith('\ufeff{"a":1}\r\n \r\n\ufeff{"a":2}')));
  expect(outcome).toEqual({ records: [{ a: 1 }, { a: 2 }], lines: [1, 3], rejects: [] });
});

test('a line of invalid UTF-8 is a reject, and a real replacement character is not', () => {
  const bytes = Buffer.concat([Buffer.from('{"a":"\xf6"}\n', 'latin1'), Buffer.from('{"a":"\ufffd"}\n')]);
  expect(readAll(jsonl(fileWith(bytes)))).toMatchObject({
    records: [{ a: '\ufffd' }],
    lines: [2],
    rejects: [{ message: expect.stringContaining('UTF-8'), position: expect.stringMatching(/:1$/) }],
  });
});

test('a throw in the parse option is a reject', () => {
  const parse = (json: unknown): number => {
    const { n } = json as { n?: number };
    if (n === undefined) throw new TypeError('n is missing');
    return n;
  };
  expect(readAll(jsonl(fileWith('{"n":1}\n{}\n{"n":3}\n'), { parse }))).toMatchObject({
    records: [1, 3],
    lines: [1, 3],
    rejects: [
      { record: '{}', message: expect.stringContaining('n is missing'), position: expect.stringMatching(/:2$/) },
    ],
  });
});

test('an async parse option is refused', () => {
  expect(() => readAll(jsonl(fileWith('{}\n'), { parse: async (json) => json }))).toThrow('synchronous');
});

test.each(['1e400', '-1.8E+308', `${'9'.repeat(309)}.5`, `[{"b":${'9'.repeat(250)}e60}]`])(
  'a number too large for a float is a reject, with and without a shape: %#',
  (number) => {
    const lines = [number, '1.7e308', number, '"1e400"'].map((value) => `{"a":${value}}`);
    const { records, rejects } = readAll(jsonl(fileWith(lines.join('\n')), { largeIntegers: 'number' }));
    expect(records).toEqual([{ a: 1.7e308 }, { a: '1e400' }]);
    expect(rejects.map(({ position }) => lineOf(position))).toEqual([1, 3]);
    expect(rejects[1]?.message).toMatch(/too large for a float.*quotes/);
  },
);

describe('an integer beyond 2^53', () => {
  // The first line teaches the shape that reads the others.
  const TEXT = '{"id":9007199254740991}\n{"id":9007199254740993}\n{"id":[-12345678901234567890]}\n9007199254740992\n';

  test('is a reject that names the option', () => {
    const { records, rejects } = readAll(jsonl(fileWith(TEXT)));
    expect(records).toEqual([{ id: Number.MAX_SAFE_INTEGER }]);
    expect(rejects.map(({ position }) => lineOf(position))).toEqual([2, 3, 4]);
    expect(rejects[0]?.message).toMatch(/integer 9007199254740993, .* largeIntegers: 'string'/);
  });

  test.each([
    ['bigint', BigInt],
    ['string', String],
    ['number', Number],
  ] as const)('becomes a %s if the option says so', (largeIntegers, convert) => {
    expect(readAll(jsonl(fileWith(TEXT), { largeIntegers })).records).toEqual([
      { id: Number.MAX_SAFE_INTEGER },
      { id: convert('9007199254740993') },
      { id: [convert('-12345678901234567890')] },
      convert('9007199254740992'),
    ]);
  });

  test('is not seen in text, in a fraction or before an exponent', () => {
    const line = String.raw`{"a":"\": 12345678901234567","b":0.12345678901234567,"c":12345678901234567e2}`;
    expect(readAll(jsonl(fileWith(`${line}\n${line}`))).records).toEqual([JSON.parse(line), JSON.parse(line)]);
  });
});
