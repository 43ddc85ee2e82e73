import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fileSource } from '../../../src/connectors/files/file-source.js';
import { jsonl } from '../../../src/connectors/files/index.js';
import { jsonlFormat } from '../../../src/connectors/files/jsonl.js';
import { fileWith, lineOf, readAll } from '../drive.js';

test('any lines give what JSON.parse gives for each, at any block size', () => {
  const path = fileWith('');
  const broken = ['{"a":[{}', '{}]}', '{},{}', '{} , {}', '{"a":"', '"}', '{"a":1', '"b":2}', '{},1', '{}]', '[{}', ''];
  const line = fc.oneof(fc.constant('{"a":"é"}'), fc.constantFrom(...broken), fc.json({ maxDepth: 2 }));
  const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
  fc.assert(
    fc.property(fc.array(line), lineEnd, fc.integer({ min: 1, max: 200 }), (lines, end, sizeBytes) => {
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
      const outcome = readAll(fileSource(path, jsonlFormat({}), sizeBytes));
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

test('a byte order mark and blank lines are skipped', () => {
  const outcome = readAll(jsonl(fileWith('\ufeff{"a":1}\r\n \r\n{"a":2}')));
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

test('an indented array is rejected with the way to convert it', () => {
  expect(readAll(jsonl(fileWith('[\n  {"a":1},\n]\n'))).rejects[0]?.message).toContain('jq -c');
});
