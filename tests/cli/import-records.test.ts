import { expect, test } from 'vitest';
import { inTermsOfFlags } from '../../src/cli/table/import/advice.js';
import { csvRecords } from '../../src/cli/table/import/csv-records.js';
import { jsonlRecords } from '../../src/cli/table/import/jsonl-records.js';
import { Declaration } from '../../src/connectors/paimon/declaration.js';
import { type Format, findStart } from '../../src/formats/text/blocks.js';

/** The value of the column `v` in the first record, or the problem. */
function read(
  format: 'csv' | 'jsonl',
  type: string,
  text: string | Buffer,
  { ignoresUnknown = false, ...options } = {},
) {
  const declared = { columns: { id: 'int32', v: type }, key: ['id'] } as never;
  const target = { columns: new Declaration('unused', declared).schema!.columns, ignoresUnknown };
  const reader: Format<Record<string, unknown>, unknown> = format === 'csv'
    ? csvRecords(target, options)
    : jsonlRecords(target, options);
  const bytes = Buffer.from(text);
  const { layout, offset, line } = findStart(reader, bytes, true, 'in')!;
  const { records, rejects = [] } = reader.parse({ bytes: bytes.subarray(offset), file: 'in', line, layout });
  if (rejects[0]) throw new Error(`${rejects[0].position} ${inTermsOfFlags(rejects[0].message)}`);
  return records[0]!.v;
}

test.each([
  ['bigint', '9007199254740993', 9007199254740993n],
  ['bigint', '7', 7n],
  ['decimal(38,20)', '0.10000000000000000001', '0.10000000000000000001'],
  ['decimal(10,8)', '1e-7', '0.0000001'],
  ['float', '0.12345678901234567', 0.12345678901234566],
  ['date', '"Jan 31, 2024"', '2024-01-31'],
  ['timestamp(9)', '"2024/1/31 01:00:00.123456789+01:00"', '2024-01-31T00:00:00.123456789'],
  ['timestamp(6)', '"+010000-01-01T00:00:00"', '+010000-01-01T00:00:00'],
  ['time', '1706659200000', 1706659200000],
  ['time', '"2024-01-31T01:00+01:00"', 1706659200000],
  ['string', '"{\\"v\\":12345678901234567}"', '{"v":12345678901234567}'],
])('JSON for a %s, %s, is read exactly', (type, json, value) => {
  expect(read('jsonl', type, `{"id": 1, "v": ${json}}`)).toBe(value);
});

test.each([
  ['bigint', '{"id":1,"v":1.5}', 'needs a whole number within BIGINT, but the value is 1.5'],
  ['bigint', '{"id":1,"v":9.007199254740993e15}', 'needs a whole number'],
  ['decimal(38,0)', '{"id":1,"v":1.2345678901234567e30}', 'written in full'],
  ['string', '{"id":1,"v":12345678901234567}', 'needs'],
  ['date', '{"id":1,"v":"01/02/2026"}', 'Add --date-order dmy'],
  ['float', '{"id":1,"v":"1e400"}', 'fits a float'],
  ['float', `{"id":1,"v":-${'9'.repeat(309)}}`, 'fits a float'],
  ['bytes', '{"id":1,"v":"0g"}', 'hexadecimal'],
  ['string', '{"id":1}', 'the record lacks it'],
  ['string?', '{"id":1,"w":"x"}', "has 'w', which is none of the table's columns: id, v"],
  ['string?', '[[1]]', 'must be a JSON object'],
])('for a %s, the line %s is refused, before a later bad line', (type, json, problem) => {
  expect(() => read('jsonl', type, `\n${json}\nbad`)).toThrow(new RegExp(`^in:2 .*${problem}`));
});

test.each([
  ['decimal(30,2)', '1.234.567.890.123.456.789,01', {}, '1234567890123456789.01'],
  ['decimal(9,3)', '1.234', { decimal: ',' }, '1234'],
  ['decimal(9,3)', '1,234', { decimal: ',' }, '1.234'],
  ['decimal(9,2)?', ' ', {}, null],
  ['date', '01/02/2026', { dateOrder: 'dmy', zone: '+08:00' }, '2026-02-01'],
  ['timestamp(6)', '2026-02-01 08:00:00.123456', { zone: '+08:00' }, '2026-02-01T08:00:00.123456'],
  ['timestamp(6)', '20260201T080000.123456', {}, '2026-02-01T08:00:00.123456'],
  ['date', '2026-02-01T00:00:00+01:00', {}, '2026-02-01'],
  ['decimal(9,2)', '1,2345E+03', {}, '1234.5'],
  ['decimal(9,2)', '-8.5E-01', {}, '-0.85'],
  ['decimal(9,2)', '0.012E+3', {}, '12'],
  ['decimal(9,8)', '0E-8', {}, '0.00000000'],
  ['time', '2026-02-01 08:00', { zone: '+08:00' }, Date.UTC(2026, 1, 1)],
])('a CSV cell for a %s, %j, with %j is read exactly', (type, cell, options, value) => {
  expect(read('csv', type, `Report\n\nid;V\n1;${cell}\n`, options)).toBe(value);
});

test.each([
  ['decimal(9,3)', '1.234', /Add --decimal \. or --decimal , to say which\.$/],
  ['decimal(20,0)', '1.2E+17', /Write it in full\.$/],
  ['decimal(9,3)', 'n/a', /is not a number\. Mend the cell\.$/],
  ['int', '1.5', /is not a whole number\.$/],
  ['int', '', /is empty, and the column cannot be null\.$/],
  ['date', '01/02/2026', /Add --date-order dmy or --date-order mdy\.$/],
  ['date', '2026-02-01 08:00', /has a time of day/],
  ['date', '2026-01-31T19:00:00-05:00', /has a time of day/],
  ['decimal(9,0)', '1.23E+03', /Write it in full\.$/],
  ['date', '46054', /is a bare number\. Write it as 2026-01-31/],
])('a CSV cell for a %s, %j, is refused in terms of the flags', (type, cell, advice) => {
  expect(() => read('csv', type, `id;v\n1;${cell}\n`)).toThrow(advice);
});

test.each([
  ['csv', 'id,v\n1,K\xf6ln\n'],
  ['jsonl', '{"id":1,"v":"K\xf6ln"}\n'],
] as const)('%s that is not UTF-8 needs --encoding', (format, text) => {
  const bytes = Buffer.from(text, 'latin1');
  expect(() => read(format, 'string', bytes)).toThrow('Add --encoding with the one');
  expect(read(format, 'string', bytes, { encoding: 'windows-1252' })).toBe('Köln');
});

test('a header that is not UTF-8 may hide a column, so --ignore-unknown does not excuse it', () => {
  const bytes = Buffer.from('id,v\xa0\n1,a\n', 'latin1');
  expect(() => read('csv', 'string?', bytes, { ignoresUnknown: true })).toThrow('header is not valid UTF-8');
});

test('a field that is no column is dropped only with --ignore-unknown', () => {
  expect(() => read('csv', 'int?', 'id,w\n1,2\n')).toThrow("The header of in has 'w'");
  expect(read('csv', 'int32', 'id,w,v\n1,2,3\n', { ignoresUnknown: true })).toBe(3);
  expect(read('jsonl', 'int32', '{"id":1,"w":2,"v":3}', { ignoresUnknown: true })).toBe(3);
});
