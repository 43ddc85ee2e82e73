import fc from 'fast-check';
import { describe, expect, expectTypeOf, test } from 'vitest';
import { type CsvColumnType, type CsvOptions, csv } from '../../src/connectors/files/index.js';
import { fileWith, lineOf, readAll } from '../connectors/drive.js';

const ORDERS = { shop: 'string', unitPrice: 'float' } as const;
const CLEAN = [
  { shop: 'Köln', unitPrice: 2.5 },
  { shop: 'Oslo', unitPrice: 10 },
];

describe('a file as people save it gives the clean rows', () => {
  test.each<[string, string, number[]]>([
    ['clean', 'shop,unitPrice\nKöln,2.5\nOslo,10\n', [2, 3]],
    ['a byte order mark', '\ufeff"shop",unitPrice\nKöln,2.5\nOslo,10\n', [2, 3]],
    ['CRLF', 'shop,unitPrice\r\nKöln,2.5\r\nOslo,10\r\n', [2, 3]],
    ['CR', 'shop,unitPrice\rKöln,2.5\rOslo,10\r', [2, 3]],
    ['no final newline', 'shop,unitPrice\nKöln,2.5\nOslo,10', [2, 3]],
    ['empty rows', '\n,\nshop,unitPrice\n\nKöln,2.5\n,,,\n \nOslo,10\n"",""\n', [5, 8]],
    ['a title', 'Orders, by shop\nExported;today\n\nshop,unitPrice\nKöln,2.5\nOslo,10\n', [5, 6]],
    ["Excel's sep line", 'sep=^\r\nshop^unitPrice\r\nKöln^2.5\r\nOslo^10\r\n', [3, 4]],
    ['semicolons and decimal commas', 'shop;unitPrice\nKöln;2,50\nOslo;10\n', [2, 3]],
    ['tabs', 'shop\tunitPrice\nKöln\t2.5\nOslo\t10\n', [2, 3]],
    ['bars', 'shop|unitPrice\nKöln|2.5\nOslo|10\n', [2, 3]],
    ['other spellings of the names', ' SHOP,Unit Price \nKöln,2.5\nOslo,10\n', [2, 3]],
    ['a space after each separator', 'unitPrice, shop\n2.5, "Köln"\n10, Oslo\n', [2, 3]],
    ['aligned columns', 'shop  | unitPrice\nKöln  |   2.5\nOslo  |  10\n', [2, 3]],
    ['other columns, with quoted newlines', 'note,unitPrice,shop\n"a\r\nb\nc",2.5,Köln\n5" nail,10,Oslo\n', [2, 5]],
  ])('%s', (_, text, lines) => {
    expect(readAll(csv(fileWith(text), ORDERS))).toEqual({ records: CLEAN, lines, rejects: [] });
  });

  test('a separator that is named', () => {
    const path = fileWith('shop:unitPrice\nKöln:2.5\nOslo:10\n');
    expect(() => readAll(csv(path, ORDERS))).toThrow('separator option');
    expect(readAll(csv(path, ORDERS, { separator: ':' })).records).toEqual(CLEAN);
  });

  test.each(['', '\n\n', 'shop,unitPrice', 'shop,unitPrice\n'])('%j has no rows', (text) => {
    expect(readAll(csv(fileWith(text), ORDERS))).toEqual({ records: [], lines: [], rejects: [] });
  });
});

function readCell(type: CsvColumnType, text: string, options?: CsvOptions) {
  return readAll(csv(fileWith(`id|value\n1|${text}\n`), { value: type }, options));
}

const AT = Date.UTC(2026, 1, 3, 16, 5);

test.each<[CsvColumnType, string, unknown, CsvOptions?]>([
  ['string', ' a ', ' a '],
  ['string', '', ''],
  ['string', '"say ""hi"""', 'say "hi"'],
  ['string?', '', null],
  ['int?', ' ', null],
  ['int?', '-7', -7],
  ['int', '+007', 7],
  ['int', '-0', 0],
  ['int', '12.0', 12],
  ['int', '1,234,567', 1_234_567],
  ['int', '1\u00a0234', 1234],
  ['int', '1,234', 1234, { decimal: '.' }],
  ['int', '9007199254740991', Number.MAX_SAFE_INTEGER],
  ['bigint', '9007199254740993', 9007199254740993n],
  ['bigint', '-5', -5n],
  ['float', '1.234', 1.234],
  ['float', '1.234', 1234, { decimal: ',' }],
  ['float', '1,234', 1.234, { decimal: ',' }],
  ['float', '0,125', 0.125],
  ['float', '1.234,5', 1234.5],
  ['float', '1,234.5', 1234.5],
  ['float', '\u2212.5E2', -50],
  ['decimal(10,2)', '12.50', '12.50'],
  ['decimal(10, 2)', '12.5', '12.50'],
  ['decimal(10,2)', '012.50', '12.50'],
  ['decimal(10,2)', '-.50', '-0.50'],
  ['decimal(10,2)', '-0.00', '0.00'],
  ['decimal(10,2)', '+12.5000', '12.50'],
  ['decimal(10,2)', '1.234,5', '1234.50'],
  ['decimal(10,2)', '12,50', '12.50', { decimal: ',' }],
  ['decimal(10,2)', '1,234', '1234.00', { decimal: '.' }],
  ['decimal(10,2)', '125e-2', '1.25'],
  ['decimal(4,0)', '12.0', '12'],
  ['decimal(2,2)', '0.99', '0.99'],
  ['decimal(38,2)', '123456789012345678901234567890.1', '123456789012345678901234567890.10'],
  ['decimal(38,20)', '0.1', '0.10000000000000000000'],
  ['decimal(10,2)?', ' ', null],
  ['boolean', 'TRUE', true],
  ['boolean', 'no', false],
  ['time:s', '1767225600', 1767225600000],
  ['time:s', '1767225600.1239', 1767225600123],
  ['time:ms', '1767225600123', 1767225600123],
  ['time', '2026-02-03 16:05:00', AT],
  ['time', '2026-02-03', Date.UTC(2026, 1, 3)],
  ['time', '2024-02-29T00:00:00,5', Date.UTC(2024, 1, 29) + 500],
  ['time', '2026/2/3 16:05', AT],
  ['time', '2026-02-03 17:05:00+01', AT],
  ['time', '2026-02-03 16:05:00 UTC', AT],
  ['time', '20260203T160500Z', AT],
  ['time', 'Tue, 03 Feb 2026 11:05:00 -0500', AT],
  ['time', 'February 3, 2026 4:05 PM', AT],
  ['time', '3-Feb-26 12:00 am', Date.UTC(2026, 1, 3)],
  ['time', '03/Feb/2026:16:05:00 +0000', AT],
  ['time', 'Tue Feb  3 16:05:00 UTC 2026', AT],
  ['time', 'Tue Feb 03 17:05:00 +0100 2026', AT],
  ['time', 'Feb-03-2026 16:05', AT],
  ['time', '2026年2月3日 16:05', AT],
  ['time', '2026年02月03日', Date.UTC(2026, 1, 3)],
  ['time', '03.02.2026 16:05', AT, { dateOrder: 'dmy' }],
  ['time', '2/3/26 16:05', AT, { dateOrder: 'mdy' }],
  ['time', '2026-02-04 00:05:00', AT, { zone: 'Asia/Shanghai' }],
  ['time', '4 Feb 2026 00:05', AT, { zone: 'Asia/Shanghai' }],
  ['time', '2026-02-03T16:05:00Z', AT, { zone: 'Asia/Shanghai' }],
])('as %s, %j is %s', (type, text, value, options) => {
  expect(readCell(type, text, options)).toEqual({ records: [{ value }], lines: [2], rejects: [] });
});

test.each<[CsvColumnType, string, string, CsvOptions?]>([
  ['int', '', "'int?'"],
  ['int', '-', 'not a number'],
  ['int', '0x10', 'not a number'],
  ['int?', 'n.a', 'not a number'],
  ['int', '1.5', "'float'"],
  ['int', '1.000', "decimal: ','"],
  ['int', '1.23E+15', 'lost digits'],
  ['int', '9007199254740992', "'bigint'"],
  ['float', '1,234', "decimal: ','"],
  ['float', '1.5', "decimal: ','", { decimal: ',' }],
  ['float', '1.2.3', 'not a number'],
  ['float', '.', 'not a number'],
  ['float', '1e999', 'too large'],
  ['decimal(10,2)', '1.005', 'never rounded'],
  ['decimal(10,2)', '1.0000000000000000001', 'never rounded'],
  ['decimal(4,2)', '100', 'larger precision'],
  ['decimal(4,2)', '-100.00', 'larger precision'],
  ['decimal(10,3)', '1,234', "decimal: ','"],
  ['decimal(20,2)', '1.23E+15', 'lost digits'],
  ['decimal(10,2)', '', 'is empty'],
  ['boolean', 'maybe', 'true or false'],
  ['time', '1767225600', "'time:s', 'time:ms'"],
  ['time', '2026-02-29T00:00:00Z', 'does not exist'],
  ['time', '2026-13-01 00:00:00', 'does not exist'],
  ['time', '2026-01-01T25:00:00Z', 'does not exist'],
  ['time', '20x6-01-01T00:00:00Z', 'not a date'],
  ['time', '2026-01-01T00:00:00Zulu', 'not a date'],
  ['time', '2026-01-01 00:00:00 CST', 'abbreviation'],
  ['time', 'Tue Feb  3 16:05:00 CST 2026', 'abbreviation'],
  ['time', '01/02/2026', "dateOrder: 'dmy'"],
  ['time', '01/13/2026', 'does not exist', { dateOrder: 'dmy' }],
  ['time:s', '1767225600000', "'time:ms'"],
  ['time:ms', '1.76723E+12', 'lost digits'],
  ['time:ms', '2026-01-01', "'time'"],
])('as %s, %j is a reject that says %s', (type, text, fix, options) => {
  const { records, rejects } = readCell(type, text, options);
  expect(records).toEqual([]);
  expect(rejects).toEqual([
    { record: `1|${text}`, position: expect.stringMatching(/input:2$/), message: expect.stringContaining(fix) },
  ]);
  expect(rejects[0]?.message).toContain(`The column 'value' holds '${text}'`);
});

test('a decimal is read as whole numbers would count it, by the fast path and by the slow one', () => {
  const digits = (maxLength: number) => fc.stringMatching(new RegExp(`^[0019]{1,${maxLength}}$`));
  const cell = fc.tuple(fc.constantFrom('', '-'), digits(16), fc.option(digits(6), { nil: '' }));
  const sizes = fc.constantFrom([4, 2], [3, 3], [9, 0], [15, 2], [18, 4], [38, 16]);
  const property = fc.property(sizes, fc.array(cell, { minLength: 50, maxLength: 50 }), ([precision, scale], cells) => {
    const expected = cells.flatMap(([sign, whole, fraction]) => {
      const units = BigInt(whole + fraction.padEnd(scale, '0').slice(0, scale));
      if (/[1-9]/.test(fraction.slice(scale)) || units >= 10n ** BigInt(precision)) return [];
      const one = 10n ** BigInt(scale);
      return `${units === 0n ? '' : sign}${units / one}${scale === 0 ? '' : `.${String(one + (units % one)).slice(1)}`}`;
    });
    const lines = cells.map(([sign, whole, fraction]) => `1,${sign}${whole}${fraction && '.'}${fraction}\n`);
    const { records } = readAll(csv(fileWith(`id,v\n${lines.join('')}`), { v: `decimal(${precision},${scale})` }));
    expect(records.map(({ v }) => v)).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a decimal is typed as text, and its sizes are checked', () => {
  const { records } = readAll(csv(fileWith('a,b\n1,\n'), { a: 'decimal(10,2)', b: 'decimal(10,2)?' }));
  expectTypeOf(records[0]!).toEqualTypeOf<{ a: string; b: string | null }>();
  for (const a of ['decimal(2,3)', 'decimal(39,0)', 'decimal(0,0)'] as const)
    expect(() => csv('f', { a })).toThrow('decimal(1 to 38,scale)');
});

test('between semicolons, a point before three digits needs the decimal option', () => {
  const path = fileWith('shop;unitPrice\na;1.234\n');
  expect(readAll(csv(path, ORDERS)).rejects[0]?.message).toContain('thousands mark');
  expect(readAll(csv(path, ORDERS, { decimal: '.' })).records).toEqual([{ shop: 'a', unitPrice: 1.234 }]);
});

test('each malformed row is a reject, and the rows around it are read', () => {
  const text = 'shop,unitPrice\na,1\nb\nc,1,5\n"d"x,1\nK\xf6ln,1\ne,2\n"f,3\ng,4\n';
  const { records, rejects } = readAll(csv(fileWith(Buffer.from(text, 'latin1')), ORDERS));
  expect(records.map(({ shop }) => shop)).toEqual(['a', 'e']);
  expect(rejects.map(({ position, record, message }) => [lineOf(position), record, message])).toEqual([
    [3, 'b', expect.stringContaining('has 1 cell, but the header has 2')],
    [4, 'c,1,5', expect.stringContaining('has 3 cells')],
    [5, '"d"x,1', expect.stringContaining('after the closing quote of cell 1')],
    [6, 'K\ufffdln,1', expect.stringMatching(/'shop'.*not valid UTF-8/)],
    [8, '"f,3\ng,4\n', expect.stringContaining('never closed')],
  ]);
});

test('in a file of one column, a quoted empty cell is a row', () => {
  expect(readAll(csv(fileWith('n\n1\n""\n\n'), { n: 'int?' })).records).toEqual([{ n: 1 }, { n: null }]);
});

test('a space inside a quoted name does not make the spaces in rows padding', () => {
  expect(readAll(csv(fileWith('"x, y",a\n1, b\n'), { a: 'string' })).records).toEqual([{ a: ' b' }]);
});

test('spaces in the header alone do not make the spaces in rows padding', () => {
  expect(readAll(csv(fileWith(' a , b \nx,y \n'), { b: 'string' })).records).toEqual([{ b: 'y ' }]);
});

test('any text may name a column', () => {
  const columns = { ['__proto__']: 'int', "'}; `": 'int' } as const;
  const [row] = readAll(csv(fileWith("__proto__,'}; `\n1,2\n"), columns)).records;
  expect(Object.entries(row!)).toEqual([
    ['__proto__', 1],
    ["'}; `", 2],
  ]);
});

test.each([
  ['Orders\nshop,price,at\na,1,2\n', /no column 'unitPrice'. Its header has: 'shop', 'price', 'at'.*input:2/s],
  ['shop,unit_price,Unit Price\n', /'unitPrice' in cells 2 and 3/],
  ['shop,"unitPrice\na,1\n', /quote in the header/],
])('the header of %j is refused', (text, message) => {
  expect(() => readAll(csv(fileWith(text), ORDERS))).toThrow(message);
});

test("a row that holds a column's name is not taken for the header", () => {
  const source = csv(fileWith('name,kind\na,bar\nb,shop\nc,bar\n'), { shop: 'string' });
  expect(() => readAll(source)).toThrow("no column 'shop'. Its header has: 'name', 'kind'");
});

test('arguments are checked when the source is made, and files are not', () => {
  expect(() => csv('absent', { n: 'integer' as 'int' })).toThrow("unknown type 'integer'");
  expect(() => csv('absent', {})).toThrow('needs the columns');
  expect(() => csv('', ORDERS)).toThrow('needs a path');
  expect(() => csv('absent', ORDERS, { zone: 'Mars/Olympus' })).toThrow('not a time zone');
  expect(() => csv('absent', ORDERS, { separator: '"' })).toThrow('separator option');
  expect(() => csv('absent', ORDERS, { delimiter: ';' } as CsvOptions)).toThrow("no option 'delimiter'");
  expect(() => csv('absent', ORDERS)).not.toThrow();
});

test("a row's type follows its columns", () => {
  const { records } = readAll(csv(fileWith('a,b,c\n,1,2\n'), { a: 'int?', b: 'bigint', c: 'time:s' }));
  expectTypeOf(records).toEqualTypeOf<{ a: number | null; b: bigint; c: number }[]>();
  expect(records).toEqual([{ a: null, b: 1n, c: 2000 }]);
});

test('a row of empty cells is a row if every column may be null, or if it is quoted text', () => {
  const path = fileWith('a,b\n,\n"",""\n\n,,\n');
  expect(readAll(csv(path, { a: 'int?', b: 'string?' }))).toMatchObject({ lines: [2, 3], rejects: [] });
  expect(readAll(csv(path, { a: 'int?', b: 'string' }))).toEqual({
    records: [{ a: null, b: '' }],
    lines: [3],
    rejects: [],
  });
});
