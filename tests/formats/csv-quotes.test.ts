import { appendFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { type CsvOptions, csvFormat } from '../../src/connectors/files/csv.js';
import { csv } from '../../src/connectors/files/index.js';
import { fileWith } from '../connectors/drive.js';
import { eventually, Following } from '../connectors/following.js';
import { readBytes } from './in-memory.js';

const COLUMNS = { id: 'int', query: 'string', hits: 'int' } as const;
const STRAY = 'id,query,hits\n1,"red shoes,3\n2,socks,5\n3,monitor 27",9\n4,hats,11\n';
const ROWS = [
  { id: 1, query: '"red shoes', hits: 3 },
  { id: 2, query: 'socks', hits: 5 },
  { id: 3, query: 'monitor 27"', hits: 9 },
  { id: 4, query: 'hats', hits: 11 },
];
const BOTH_WAYS = expect.stringMatching(/look like a whole row.*quote: false.*quote: true/);

const read = (text: string, options: CsvOptions = {}, blockBytes = 65_536) =>
  readBytes(csvFormat(COLUMNS, options), Buffer.from(text), { blockBytes, resumes: true });

describe.each(['\t', ',', ';', '|'])('a stray quote in a file separated by %j', (separator) => {
  const text = STRAY.replaceAll(',', separator);

  test.each([1, 20, 65_536])('is a reject that names both ways on, in blocks of %i bytes', (blockBytes) => {
    for (const lineEnd of ['\n', '\r\n', '\r']) {
      expect(read(text.replaceAll('\n', lineEnd), {}, blockBytes)).toMatchObject({
        records: [ROWS[3]],
        rejects: [{ position: 'in:2', message: BOTH_WAYS }],
      });
    }
  });

  test.each([1, 20, 65_536])('is text with quote: false, in blocks of %i bytes', (blockBytes) => {
    expect(read(text, { quote: false }, blockBytes)).toEqual({ records: ROWS, lines: [2, 3, 4, 5], rejects: [] });
  });

  test('opens a cell with quote: true', () => {
    const query = 'red shoes,3\n2,socks,5\n3,monitor 27'.replaceAll(',', separator);
    expect(read(text, { quote: true }).records).toEqual([{ id: 1, query, hits: 9 }, ROWS[3]]);
  });
});

test.each([
  ['blank lines', '1,"a,3\n\n \n2,b",4\n'],
  ['a short row', '1,"a,3\n2,b,4\n3\n4,c,5\n5,d",6\n'],
  ['a bad cell', '1,"a,3\n2,b,none\n3,c",4\n'],
  ['cells that are rightly quoted', '"1","a,3\n2,b","1,234,567"\n'],
])('rows are not merged though there are %s among them', (_, rows) => {
  expect(read(`id,query,hits\n${rows}`)).toMatchObject({ records: [], rejects: [{ message: BOTH_WAYS }] });
});

test('two rows with tabs are not merged though one has a bad cell', () => {
  expect(read('id\tquery\thits\n1\t"a\tnone\n2\tb"\t4\n').rejects).toMatchObject([{ message: BOTH_WAYS }]);
});

test('rows of one column are not merged, and nor is the header with a row', () => {
  const list = readBytes(csvFormat({ query: 'string' }, {}), Buffer.from('query\n"red\nsocks\n27"\n'));
  expect(list).toMatchObject({ records: [], rejects: [{ message: BOTH_WAYS }] });
  const text = 'id,query,"note,hits\n1,a,27",3\n2,b,c,4\n';
  expect(() => read(text)).toThrow(/look like a whole row.*quote: false.*in:1/s);
  expect(read(text, { quote: false }).lines).toEqual([2, 3]);
});

test.each(['two\nlines', 'a, b\nc', 'a\n\n"b", c, d\n', '12 Main St, Apt 4\nSpringfield, IL', 'a,1\nb\n2,c'])(
  'the quoted cell %j needs no option',
  (query) => {
    const text = `id,query,hits\n1,"${query.replaceAll('"', '""')}",3\n`;
    expect(read(text)).toEqual({ records: [{ id: 1, query, hits: 3 }], lines: [2], rejects: [] });
  },
);

test.each([',', ';'])('text in which a space follows each %j needs no option, beside other text', (separator) => {
  const readText = (text: string) =>
    readBytes(csvFormat({ name: 'string', address: 'string' }, {}), Buffer.from(text.replaceAll(',', separator)));
  expect(readText('name,address\nBob,"12 Main St\nSpringfield, IL"\n')).toMatchObject({
    records: [{ name: 'Bob', address: `12 Main St\nSpringfield${separator} IL` }],
    rejects: [],
  });
  for (const text of ['name,address\nBob,"a\nAnn,b\nJo, c"\n', 'name, address\nBob, "a\nAnn, b"\n']) {
    expect(readText(text)).toMatchObject({ records: [], rejects: [{ message: BOTH_WAYS }] });
  }
});

test.each([
  ['text after a quote', '1\t"Night" and day\t3\n', ['"Night" and day']],
  ['a quote that is never closed', '1\t"a\t3\n2\tb\t4\n', ['"a', 'b']],
  ['a quote that is closed in another column', '1\t"a\t3\n2\tb\t4"\n', ['"a']],
])('the reject for %s names the option that mends it', (_, rows, queries) => {
  const text = `id\tquery\thits\n${rows}`;
  expect(read(text).rejects).toMatchObject([{ message: expect.stringContaining('quote: false') }]);
  expect(read(text, { quote: false }).records.map(({ query }) => query)).toEqual(queries);
});

test('the option is true or false', () => {
  expect(() => csv('in', COLUMNS, { quote: "'" as never })).toThrow('The quote option of csv() must be true or false');
});

test('a followed file has no rows merged by a quote that comes later, and needs none with quote: false', async () => {
  const cut = STRAY.indexOf('3,monitor');
  const path = fileWith(STRAY.slice(0, cut));
  const quoted = new Following(csv(path, COLUMNS, { follow: true }));
  await new Following(csv(path, COLUMNS, { follow: true, quote: false })).reaches(ROWS.slice(0, 2));
  appendFileSync(path, STRAY.slice(cut));
  await quoted.reaches([ROWS[3]]);
  await eventually(() => expect(quoted.rejects).toEqual([BOTH_WAYS]));
});
