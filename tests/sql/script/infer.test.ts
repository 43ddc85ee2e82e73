import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { inferFiles } from '../../../src/sql/script/infer/files.js';
import { Options } from '../../../src/sql/script/options.js';
import { typeName } from '../../../src/sql/types.js';
import { folderWith } from '../../harness/child.js';

const at = { source: { text: '' }, offset: 0 };

async function columnsOf(content: string | Buffer, name = 'data.csv', hint: Record<string, string> = {}) {
  const path = join(folderWith(), name);
  writeFileSync(path, content);
  const options = Object.entries(hint).map(([key, value]) => ({ key, value, at }));
  const { columns } = await inferFiles(path, new Options(options, at));
  return columns.map(({ name, type }) => `${name} ${typeName(type)}`).join(', ');
}

test.each([
  ['plain', 'a,b,c,d\n1,2.5,x,true\n2,3,y,FALSE\n', 'a BIGINT, b DOUBLE, c STRING, d BOOLEAN'],
  ["Excel's mark and line ends", '\ufeffid,name\r\n1,x\r\n,\r\n', 'id BIGINT, name STRING'],
  [
    'semicolons and decimal commas',
    'sep=;\nday;price\n25.12.2024;1.234,50\n01.02.2024;2,5\n',
    'day DATE, price DOUBLE',
  ],
  ['tabs', 'a\tb\nx, y\t1\nz, w\t2\n', 'a STRING, b BIGINT'],
  ['a title', 'Sales report,,\n\nshop,day,cents\nnorth,2024-01-31,5\n', 'shop STRING, day DATE, cents BIGINT'],
  ['words for NULL', 'delay,country\nNA,NA\n3,DE\n\\N,FR\n', 'delay BIGINT, country STRING'],
  ['an unnamed index and a repeated name', ',x,x,y\n0,a,1,2\n', 'column1 BIGINT, x STRING, x3 BIGINT, y BIGINT'],
  ['no header', '1,north,2024-01-31\n2,south,2024-02-01\n', 'column1 BIGINT, column2 STRING, column3 DATE'],
  ['codes', 'zip,phone,id\n01234,+4930123,92233720368547758080\n', 'zip STRING, phone STRING, id STRING'],
  ['whole floats and grouped digits', 'a,b\n1.0,"1,234,567"\n', 'a DOUBLE, b DOUBLE'],
  ['dates that read two ways', 'day,n\n01/02/2024,1\n', 'day STRING, n BIGINT'],
  ['dates that read one way', 'at,n\n01/02/2024 10:00,1\n12/31/2024 9:00 PM,1\n', 'at TIMESTAMP(3), n BIGINT'],
  ['offsets and clocks', 'at,clock\n2024-01-31T10:00:00+01:00,10:30\n', 'at TIMESTAMP_LTZ(3), clock TIME(3)'],
  ['a separator after each row', 'a,b,c\n1,$2.50,x,\n2,$3.00,y,\n', 'a BIGINT, b DOUBLE, c STRING'],
  ['a separator after the header', 'a,b,\n1,x\n2,y\n', 'a BIGINT, b STRING'],
  ['one column', 'name\nann\nbob\n', 'name STRING'],
  ['only a header', 'a,b\n', 'a STRING, b STRING'],
])('CSV with %s', async (_, text, expected) => {
  expect(await columnsOf(text)).toBe(expected);
});

test('gzip and UTF-16 are seen through, and another encoding is asked for', async () => {
  expect(await columnsOf(gzipSync('a,b\n1,x\n'), 'export')).toBe('a BIGINT, b STRING');
  expect(await columnsOf(Buffer.from('\ufeffa\tb\n1\tx\n', 'utf16le'))).toBe('a BIGINT, b STRING');
  const latin = Buffer.from('größe,b\n1,x\n', 'latin1');
  await expect(columnsOf(latin)).rejects.toThrow('Set the option encoding');
  expect(await columnsOf(latin, 'data.csv', { encoding: 'windows-1252' })).toBe('größe BIGINT, b STRING');
});

test('JSON Lines have the fields of all their sampled rows', async () => {
  const text =
    '{"id":9007199254740993,"n":1,"f":2.0,"at":"2024-01-31T10:00:00Z","user":{"name":"a"},"any":1}\n' +
    '{"n":1.5,"user":{"age":3},"tags":["x"],"any":"x","none":null}\n';
  expect(await columnsOf(text, 'events.log')).toBe(
    'id BIGINT, n DOUBLE, f DOUBLE, at TIMESTAMP_LTZ(3), user ROW<name STRING, age BIGINT>, any STRING, ' +
      'tags ARRAY<STRING>, none STRING',
  );
});

test.each([0, 2])('a JSON array that is longer than the sample gives its elements, indented by %i', async (indent) => {
  const text = JSON.stringify(
    Array.from({ length: 100_000 }, (_, id) => ({ id })),
    null,
    indent,
  );
  expect(await columnsOf(text, 'data.json')).toBe('id BIGINT');
});

test('a hint overrides a type, and what has no columns is refused', async () => {
  expect(await columnsOf('a,b\n1,2\n', 'data.csv', { types: 'b DECIMAL(5, 2)' })).toBe('a BIGINT, b DECIMAL(5, 2)');
  await expect(columnsOf('a,price\n1,2\n', 'data.csv', { types: 'prize INT' })).rejects.toThrow('Did you mean price?');
  await expect(columnsOf('')).rejects.toThrow('has no row from which to infer');
  expect(await columnsOf('[{"a":1}]', 'data.json')).toBe('a BIGINT');
});
