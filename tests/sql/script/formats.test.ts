import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tableLines } from '../../../src/cli/sql/table-text.js';
import { zoneNamed } from '../../../src/formats/cells/zone.js';
import { jsonText } from '../../../src/formats/json/lines.js';
import { parseJson } from '../../../src/formats/json/text.js';
import { jsonRowReader, jsonRowWriter, NUMERALS } from '../../../src/sql/script/formats/json.js';
import { textReaderOf } from '../../../src/sql/script/formats/text-values.js';
import { parseType } from '../../../src/sql/syntax/parse.js';
import { BIGINT, type Column, STRING } from '../../../src/sql/types.js';
import { narrowed } from '../../../src/sql/values.js';

const time = fc.integer({ min: -1e12, max: 1e13 });
const VALUES = {
  BIGINT: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(narrowed),
  DOUBLE: fc.double().map((value) => value + 0),
  FLOAT: fc.float().map((value) => value + 0),
  'DECIMAL(30, 2)': fc.bigInt(1n, 10n ** 27n).map((whole) => `${whole}.50`),
  DATE: fc.integer({ min: -9999, max: 99_999 }).map((day) => day * 86_400_000),
  'TIME(3)': fc.nat(86_399_999),
  'TIMESTAMP(3)': time,
  'TIMESTAMP_LTZ(3)': time,
  BYTES: fc.uint8Array(),
  'ARRAY<ROW<t TIMESTAMP(3)>>': fc.array(fc.option(time).map((t) => ({ t }))),
  'MAP<INT, STRING>': fc.array(fc.tuple(fc.integer(), fc.option(fc.string()))).map((entries) => new Map(entries)),
};

test.each(Object.entries(VALUES))('a %s comes back from JSON as it was', (type, values) => {
  const columns = [{ name: 'v', type: parseType(type) }];
  const [write, read] = [jsonRowWriter(columns), jsonRowReader(columns, { zone: zoneNamed('Asia/Tokyo') })];
  const comesBack = (v: unknown) => void expect(read(parseJson(jsonText(write({ v })), NUMERALS))).toEqual({ v });
  fc.assert(fc.property(fc.option(values as fc.Arbitrary<unknown>), comesBack), { seed: 1 });
});

const COLUMNS: Column[] = [
  { name: 'name', type: STRING },
  { name: 'n', type: BIGINT },
];

test('a table aligns wide characters, and escapes control characters', () => {
  const rows = [
    { name: '東京', n: 5 },
    { name: '\x1b[2J\n', n: null },
  ];
  expect(tableLines(COLUMNS, rows, 7, 80)).toEqual([
    'name            n',
    '───────────  ────',
    '東京            5',
    '\\u001b[2J\\n  NULL',
    '(2 of 7 rows)',
  ]);
});

test('a table cuts text to fit the terminal, and then leaves out columns', () => {
  const rows = [{ name: 'x'.repeat(500), n: 123_456 }];
  expect(tableLines(COLUMNS, rows, 1, 40)[2]).toBe(`${'x'.repeat(31)}…  123456`);
  expect(tableLines(COLUMNS, rows, 1, 30).at(-1)).toBe('(1 row, 1 of 2 columns)');
});

test.each([
  ['BOOLEAN', 'yes', true],
  ['INT', ' 1,234,567 ', 1_234_567],
  ['TINYINT', '128', undefined],
  ['BIGINT', '9007199254740993', 9_007_199_254_740_993n],
  ['DOUBLE', '-inf', -Infinity],
  ['DOUBLE', '1,234', undefined],
  ['DECIMAL(5, 2)', '$12.5051', '12.51'],
  ['DATE', 'Feb 3, 2026', Date.UTC(2026, 1, 3)],
  ['DATE', '2026-02-30', undefined],
  ['TIME(3)', '4:05 PM', 57_900_000],
  ['TIME(3)', '24:00', undefined],
  ['TIMESTAMP(3)', '2026-02-03 16:05:00', Date.UTC(2026, 1, 3, 16, 5)],
  ['TIMESTAMP_LTZ(3)', '2026-02-03 16:05:00', Date.UTC(2026, 1, 3, 7, 5)],
])('a %s reads the text %j as a column of csv() does', (type, text, value) => {
  expect(textReaderOf(parseType(type), { zone: zoneNamed('Asia/Tokyo') })(text)).toBe(value);
});
