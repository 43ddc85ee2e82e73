import { appendFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, expectTypeOf, test } from 'vitest';
import { jsonl } from '../../src/connectors/files/index.js';
import { jsonlFormat } from '../../src/connectors/files/jsonl.js';
import { findStart } from '../../src/formats/text/blocks.js';
import { fileWith, parseAll, readAll, readsOf } from '../connectors/drive.js';
import { readBytes } from './in-memory.js';

const read = (text, options = {}, cutting = {}) => readBytes(jsonlFormat(options), Buffer.from(text), cutting);
const positionsOf = ({ rejects }) => rejects.map((reject) => reject.position);

describe('layouts', () => {
  const spellings = {
    'an array on one line': (records) => JSON.stringify(records),
    'an indented array': (records) => `${JSON.stringify(records, null, 2)}\n`,
    'an array with an element on each line': (records) =>
      `[${records.map((r) => JSON.stringify(r)).join(',\r\n')}]\r\n`,
    'an array with commas first': (records) => `[ ${records.map((r) => JSON.stringify(r)).join('\n, ')}\n]`,
    'indented arrays, one after another': (records) => records.map((r) => JSON.stringify([r], null, '\t')).join('\n'),
    'indented objects': (records) => records.map((r) => `${JSON.stringify(r, null, 4)}\n`).join(''),
    'objects with nothing between them': (records) => records.map((r) => JSON.stringify(r)).join(''),
  };
  const value = fc.jsonValue({ maxDepth: 2 }).map((json) => JSON.parse(JSON.stringify(json)));
  const text = fc.string({ unit: fc.constantFrom(...'a"\\,[]{}\né') });
  const records = fc.array(fc.record({ text, value }, { noNullPrototype: true }), { minLength: 1, maxLength: 12 });

  test.each(Object.keys(spellings))('%s gives its records and their lines, however it is cut', (name) => {
    const property = fc.property(records, fc.integer({ min: 1, max: 200 }), (given, blockBytes) => {
      const numbered = given.map((record, nth) => ({ nth, ...record }));
      const json = spellings[name](numbered);
      const lines = [...json.matchAll(/\{\s*"nth"/g)].map(({ index }) => json.slice(0, index).split('\n').length);
      const outcome = read(json, { largeIntegers: 'number' }, { blockBytes, resumes: true });
      expect(outcome).toEqual({ records: numbered, lines, rejects: [] });
    });
    fc.assert(property, { seed: 23, numRuns: 100 });
  });

  test.each([
    ['[1,2]\n[3]\n', {}, [[1, 2], [3]]],
    ['[1,2]\n', {}, [[1, 2]]],
    ['[{"a":1}]\n[{"a":2}]\n', {}, [[{ a: 1 }], [{ a: 2 }]]],
    ['[{"a":1}]\n[{"a":2}]\n', { spread: true }, [{ a: 1 }, { a: 2 }]],
    ['[{"a":1}]\n', { spread: false }, [[{ a: 1 }]]],
    ['[\n  1\n]\n', { spread: false }, [[1]]],
    ['[\n  1,\n  "a",\n  [2],\n  null\n]', {}, [1, 'a', [2], null]],
    ['[]\n', {}, []],
  ])('%j with %j', (json, options, records) => {
    for (const blockBytes of [1, 100])
      expect(read(json, options, { blockBytes })).toMatchObject({ records, rejects: [] });
  });

  test.each(['{"a":1,', '{"a":{', '{', '{"a":"b', '[1,2', '[INFO] started'])(
    'a first line %j is one reject',
    (first) => {
      const outcome = read(`${first}\n{"a":2}\n{"a":3}\n`);
      expect([outcome.records, positionsOf(outcome)]).toEqual([[{ a: 2 }, { a: 3 }], ['in:1']]);
    },
  );

  test('a broken value does not take those after it along', () => {
    const outcome = read('{\n  "a": 1\n}\n{\n  "a": "cut\n{\n  "a": 3\n}\n');
    expect([outcome.records, positionsOf(outcome)]).toEqual([[{ a: 1 }, { a: 3 }], ['in:4']]);
  });

  test.each([
    ['{\n "a": 1\n}\n "b": 2,\n "c": {"d": 3}\n}\n{\n "a": 4\n}\n', {}],
    ['{\n "a": 1\n}\n "x",\n 2\n ]\n}\n{\n "a": 4\n}\n', {}],
    ['[\n {"a": 1},\n "b" : 2,\n "c": {"d": 3}\n },\n {"a": 4}\n]\n', {}],
    ['{"a":1}{"a"\n2026 started\n{"a":2,\n{"a":4}\n', {}],
    ['[{"a":1},{"a"\n[{"a":4}]\n', { spread: true }],
    ['[\n {"a": 1}\n[\n {"a": 4}\n]\n', {}],
  ])('the pieces of a damaged value in %j are no records', (json, options) => {
    for (const blockBytes of [1, 7, 100]) {
      const { records, rejects } = read(json, options, { blockBytes, resumes: true });
      expect([records, rejects.length > 0]).toEqual([[{ a: 1 }, { a: 4 }], true]);
    }
  });

  test.each(['utf-8', 'utf-16le'])('a pipe in %s has the same layout, wherever it pauses', (encoding) => {
    const format = jsonlFormat({ encoding });
    for (const spell of Object.values(spellings)) {
      const bytes = Buffer.from(`\ufeff${spell([{ a: 'é😀' }, { a: [{}] }])}`, encoding);
      const whole = findStart(format, bytes, true, 'in');
      for (let end = 0; end <= bytes.length; end++)
        expect(findStart(format, bytes.subarray(0, end), false, 'in') ?? whole).toEqual(whole);
    }
  });

  test('a hole of NUL bytes does not hide the layout', () => {
    expect(read('\0\0\0{\n "a": 1\n}\n')).toMatchObject({ records: [{ a: 1 }], rejects: [] });
  });

  test.each(['shift_jis', 'gbk', 'big5'])('a second byte in %s is no backslash', (encoding) => {
    const character = encoding === 'big5' ? '\xb3\\' : '\x95\\';
    const element = `{"a":"${character}","b":"},{"}`;
    const bytes = Buffer.from(`[${element},${element},${element}]`, 'latin1');
    const records = JSON.parse(new TextDecoder(encoding).decode(bytes));
    expect(readBytes(jsonlFormat({ encoding }), bytes, { blockBytes: 25 })).toMatchObject({ records, rejects: [] });
  });

  test('the only line of a file that is named as JSON Lines is a record, as it would be beside others', () => {
    const recordsOf = (json, ending, options = {}) => {
      const path = fileWith('') + ending;
      writeFileSync(path, json);
      return readAll(jsonl(path, options)).records;
    };
    expect(recordsOf('[{"a":1}]\n', '.jsonl')).toEqual([[{ a: 1 }]]);
    expect(recordsOf('[]\n', '.ndjson.1')).toEqual([[]]);
    expect(recordsOf('[{"a":1}]\n', '.json')).toEqual([{ a: 1 }]);
    expect(recordsOf('[{"a":1}]', '.jsonl')).toEqual([{ a: 1 }]);
    expect(recordsOf('[{"a":1}]\n', '.jsonl', { spread: true })).toEqual([{ a: 1 }]);
    expect(recordsOf('[{"a":1}]\n', '.jsonl', { columns: { a: 'int' } })).toEqual([{ a: 1 }]);
  });

  test.each(['[\n{"a":1},\n', '[\n{"a":1}', '[\n{"a":1},\n{"a"'])('%j was cut short, which is a reject', (json) => {
    for (const blockBytes of [1, 100]) {
      const { records, rejects } = read(json, {}, { blockBytes });
      expect([records, rejects.length]).toEqual([[{ a: 1 }], 1]);
    }
  });

  test('an array that is appended to the only line of a file is spread, as that line was', () => {
    const path = fileWith('[{"a":1}]\n');
    const first = [...readsOf(jsonl(path), path)];
    appendFileSync(path, '[{"a":2}]\n');
    const reads = [...first, ...readsOf(jsonl(path), path, first.at(-1).position)];
    expect(parseAll(jsonl(path), reads).records).toEqual([{ a: 1 }, { a: 2 }]);
  });

  test('an array on one line is read in small blocks, and resumes after any of them', () => {
    const records = Array.from({ length: 60_000 }, (_, id) => ({ id, text: 'x'.repeat(80) }));
    const path = fileWith(JSON.stringify(records));
    const source = jsonl(path);
    const reads = [...readsOf(source, path)];
    expect(Math.max(...reads.map(({ block }) => block.bytes.length))).toBeLessThanOrEqual(65_536);
    const resumed = [...reads.slice(0, 3), ...readsOf(jsonl(path), path, reads[2].position)];
    expect(parseAll(source, resumed).records.map(({ id }) => id)).toEqual(records.map(({ id }) => id));
  });
});

test("Python's NaN and infinities are numbers, and stay words within text", () => {
  const line = '{"a": NaN, "b": [-Infinity, Infinity, "NaN", 0], "id": 12345678901234567890}\n';
  const record = { a: Number.NaN, b: [-Infinity, Infinity, 'NaN', 0], id: 12345678901234567890n };
  expect(read(line.repeat(3), { largeIntegers: 'bigint' }).records).toEqual([record, record, record]);
  expect(read('{"a":NaNa}\n{"a":1NaN}\n{NaN:1}\n{"a":NaN,"b":1e999}\n').rejects).toHaveLength(4);
});

test('a hole of NUL bytes is skipped, also one that is longer than a record may be', () => {
  const bytes = Buffer.concat([Buffer.alloc(65 * 2 ** 20), Buffer.from('{"n":4}\n\0\0{"n":5}\n\0')]);
  expect(readBytes(jsonlFormat({}), bytes)).toEqual({ records: [{ n: 4 }, { n: 5 }], lines: [1, 2], rejects: [] });
});

describe('declared columns', () => {
  const fieldAs = (type, json, options = {}) => {
    const { records, rejects } = readAll(
      jsonl(fileWith(`{"other":[1],${json}}\n`), { columns: { unitPrice: type }, ...options }),
    );
    return records.length > 0 ? records[0].unitPrice : { reject: rejects[0].message };
  };
  const rejecting = (text) => ({ reject: expect.stringContaining(text) });

  test.each([
    ['int', '10', 10],
    ['int', '" 10"', 10],
    ['int', '1.5', rejecting('not a whole number')],
    ['int', '12345678901234567890', rejecting("'bigint'")],
    ['bigint', '12345678901234567890', 12345678901234567890n],
    ['bigint', '7', 7n],
    ['float', '"$1,234.50"', 1234.5],
    ['float', '"NaN"', Number.NaN],
    ['float', '0.30000000000000004', 0.30000000000000004],
    ['decimal(20,2)', '123456789012345678.91', '123456789012345678.91'],
    ['decimal(6,2)', '1.5', '1.50'],
    ['string', '12345678901234567890', '12345678901234567890'],
    ['string', '{}', rejecting('not a single value')],
    ['boolean', '"yes"', true],
    ['time', '"10/Mar/2026:04:00:05 -0500"', 1773133205000],
    ['time', '1773133205', rejecting("'time:s'")],
    ['time:ns', '1773133205000999999', 1773133205000],
    ['int?', '"n/a"', null],
    ['string?', '""', ''],
    ['int?', 'null', null],
    ['string?', 'NaN', null],
    ['int?', 'NaN', null],
    ['float?', 'NaN', Number.NaN],
    ['string', 'NaN', rejecting("'string?'")],
    ['int', 'null', rejecting("'int?'")],
  ])('%s reads %s', (type, json, value) => expect(fieldAs(type, `"unitPrice":${json}`)).toEqual(value));

  test('names match loosely, and the options apply to text alone', () => {
    expect(fieldAs('int?', '"Unit_Price":3')).toBe(3);
    expect(fieldAs('int?', '"Unit_Price":3,"unitPrice":4')).toBe(4);
    expect(fieldAs('int', '"price":3')).toEqual(rejecting("no field 'unitPrice'"));
    expect(fieldAs('decimal(8,3)', '"unitPrice":1.234', { decimal: ',' })).toBe('1.234');
    expect(fieldAs('decimal(8,3)', '"unitPrice":"1.234"', { decimal: ',' })).toBe('1234.000');
    expect(fieldAs('time', '"unitPrice":"2026-01-01 01:00:00"', { zone: 'Europe/Berlin' })).toBe(Date.UTC(2026, 0));
  });

  test('the refusal of an array names the option', () => {
    const { rejects } = readAll(jsonl(fileWith('[{"a":1}]\n[{"a":2}]\n'), { columns: { a: 'int' } }));
    expect(rejects[0].message).toContain('spread: true');
  });

  test('a value that is no object is a reject, and a row has the type of its columns', () => {
    const outcome = readAll(jsonl(fileWith('null\n{"a":1}\n'), { columns: { a: 'int', constructor: 'string?' } }));
    expect([outcome.records, outcome.rejects.length]).toEqual([[{ a: 1, constructor: null }], 1]);
    expectTypeOf(outcome.records[0].a).toEqualTypeOf<number>();
  });
});
