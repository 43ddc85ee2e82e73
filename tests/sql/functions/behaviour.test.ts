import { describe, expect, test } from 'vitest';
import { answerTo } from './evaluate.js';

const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;

test.each([
  ['1 / 0', 'Division by zero'],
  ['1.5 % 0.0', 'Division by zero'],
  ["CAST('x' AS INT)", "'x' cannot be cast to INT. TRY_CAST"],
  ['CAST(1 AS TIMESTAMP)', 'Use TO_TIMESTAMP_LTZ'],
  ['UPPER(1)', 'UPPER takes (STRING), but is given (INT)'],
  ["SUBSTRING('a')", 'SUBSTRING takes (STRING, INT, [INT])'],
  ["COALESCE(1, DATE '2024-01-01')", 'INT and DATE do not go together'],
  ["DATE '2024-02-30'", "'2024-02-30' is no DATE"],
  ["INTERVAL '1' DAY TO HOUR", "Write it like '1 02'"],
  ["REGEXP('a', '(')", 'not a valid regular expression'],
  ["REGEXP('a', '\\Ga')", '\\G is not supported'],
  ["'a' LIKE 'a!' ESCAPE '!'", 'must come before'],
  ["DATE_FORMAT(NOW(), 'yyyy-MM-ddTHH')", 'The letter T'],
  ["TO_DATE('nonsense', 'yyyyMMdd')", 'does not fit the pattern'],
  ["CONVERT_TZ('2024-01-01 00:00:00', 'UTC', 'Mars')", 'is not a time zone'],
  ["JSON_VALUE('{}', '$.a[?(@.b)]')", 'is not supported'],
  ["JSON_VALUE('{}', '$.a' ERROR ON ERROR)", 'finds no fitting value'],
  ["JSON_VALUE('{}', '$.a' EMPTY ARRAY ON ERROR)", 'does not take EMPTY ARRAY ON ERROR'],
  ['ELEMENT(ARRAY[1, 2])', 'this has 2'],
  ['ARRAY[1][0]', 'count from 1'],
  ["REPEAT('ab', 2000000000)", 'The most is'],
])('%s fails, and the message shows its place', (expression, message) => {
  expect(() => answerTo(expression)).toThrow(message);
  expect(() => answerTo(expression)).toThrow(/at line 1, column \d+/);
});

test('a regular expression that comes with a row and is not valid gives NULL', () => {
  expect(answerTo("REGEXP_EXTRACT('a', '(')", { hidesLiterals: true }).text).toBeNull();
});

test('a decimal of 38 digits is compared without rounding the other side', () => {
  expect(answerTo('CAST(1.26 AS DECIMAL(38, 2)) IN (1.255, 2)').text).toBe('FALSE');
  expect(answerTo('CAST(1.26 AS DECIMAL(38, 2)) = 1.260').text).toBe('TRUE');
});

describe('in a zone whose clocks change', () => {
  const instant = (iso: string) => `TO_TIMESTAMP_LTZ(${Date.parse(iso)}, 3)`;
  test.each([
    [instant('2024-03-31T00:59:59Z'), '2024-03-31 01:59:59.000'],
    [instant('2024-03-31T01:00:00Z'), '2024-03-31 03:00:00.000'],
    [`DATE_FORMAT(${instant('2024-10-27T00:30:00Z')}, 'HH:mm XXX')`, '02:30 +02:00'],
    [`DATE_FORMAT(FLOOR(${instant('2024-10-27T01:30:00Z')} TO HOUR), 'HH:mm XXX')`, '02:00 +01:00'],
    [`FLOOR(${instant('2024-03-31T22:30:00Z')} TO MONTH)`, '2024-04-01 00:00:00.000'],
    [`${instant('2024-03-15T11:00:00Z')} + INTERVAL '1' MONTH`, '2024-04-15 12:00:00.000'],
    [`CAST(${instant('2024-06-30T22:00:00Z')} AS DATE)`, '2024-07-01'],
    [`HOUR(${instant('2024-06-30T22:00:00Z')})`, '0'],
    ["UNIX_TIMESTAMP('1970-01-01 01:00:07.5')", '7'],
    ["UNIX_TIMESTAMP('1970-01-01 08:00 +0800', 'yyyy-MM-dd HH:mm X')", '0'],
    ['FROM_UNIXTIME(0)', '1970-01-01 01:00:00'],
  ])('%s is %s', (expression, text) => {
    expect(answerTo(expression, { zone: 'Europe/Berlin' }).text).toBe(text);
  });
});

test.each(['"); throw 1; ("', '\\', '`+$&', "'\n\u2028", '*/ //'])('the text %j stays text', (text) => {
  const own = quoted(text);
  expect(answerTo(`CONCAT(${own}, '')`).text).toBe(text);
  expect(answerTo(`MAP[${own}, ${own}][${own}]`).text).toBe(text);
  expect(answerTo(`REGEXP_REPLACE('a', 'a', ${own})`).text).toBe(text);
  expect(answerTo(`DATE_FORMAT(NOW(), ${quoted(`yyyy${quoted(`.${text}`)}`)})`).text!.slice(5)).toBe(text);
  expect(answerTo(`${own} LIKE ${own}`).text).toBe('TRUE');
});

test('LIKE with many wildcards does not try every way to place them', () => {
  expect(answerTo(`REPEAT('a', 5000) LIKE '${'%a_'.repeat(40)}%b'`).text).toBe('FALSE');
});

test('a seed gives the numbers of java.util.Random', () => {
  expect(answerTo('RAND(42)').text).toBe('0.7275636800328681');
  expect(answerTo('RAND_INTEGER(42, 100)').text).toBe('30');
});
