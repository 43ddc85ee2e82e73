import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tableLines } from '../../../src/cli/sql/table-text.js';
import { zoneNamed } from '../../../src/formats/cells/zone.js';
import { jsonText } from '../../../src/formats/json/lines.js';
import { parseJson } from '../../../src/formats/json/text.js';
import { jsonRowReader, jsonRowWriter, NUMERALS } from '../../../src/sql/script/formats/json.js';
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
