import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { csvFormat } from '../../src/connectors/files/csv.js';
import { csv } from '../../src/connectors/files/index.js';
import { linesFormat } from '../../src/connectors/files/lines.js';
import { readBytes } from './in-memory.js';

const read = (text, columns, options = {}, cutting = {}) =>
  readBytes(csvFormat(columns, options), Buffer.from(text), cutting);
const cellAs = (type, cell, options = {}) => {
  const { records, rejects } = read(`id\tv\n1\t${cell}\n`, { id: 'int', v: type }, options);
  return records.length > 0 ? records[0].v : { reject: rejects[0].message };
};
const rejecting = (text) => ({ reject: expect.stringContaining(text) });
const SEEDED = { seed: 23, numRuns: 200 };

describe('cells', () => {
  test.each(['NA', 'n/a', 'N/A', '#N/A', 'NULL', 'null', '\\N', 'None', ' NA '])(
    '%j is null, except as text',
    (cell) => {
      for (const type of ['int', 'float', 'bigint', 'boolean', 'time', 'time:s', 'date', 'decimal(5,2)']) {
        expect(cellAs(`${type}?`, cell)).toBeNull();
        expect(cellAs(type, cell)).toEqual(rejecting("end the column's type with ?"));
      }
      expect(cellAs('string?', cell)).toBe(cell);
    },
  );

  test.each([
    ['float', 'NaN', Number.NaN],
    ['float?', 'nan', Number.NaN],
    ['float', 'Infinity', Infinity],
    ['float', '-inf', -Infinity],
    ['float32', '-Infinity', -Infinity],
    ['int', 'NaN', rejecting('not a number')],
    ['boolean?', 'n', false],
    ['float', '$1,234.50', 1234.5],
    ['float', '-$3', -3],
    ['float', '$-3', -3],
    ['decimal(6,2)', '12,5 €', '12.50'],
    ['decimal(6,2)', '($12.50)', '-12.50'],
    ['float', '$3€', rejecting('not a number')],
    ['float', '50¢', rejecting('not a number')],
    ['float', '1.234 €', rejecting('option decimal')],
    ['decimal(9,3)', '€1.234', rejecting('option decimal')],
    ['float', '$0.125', 0.125],
    ['float', '(3)', rejecting('not a number')],
    ['time:us', '1773133205000999', 1773133205000],
    ['time:ns', '1773133205000999999', 1773133205000],
    ['time:us', '1773133205000999.99', 1773133205000],
    ['time:us', '999', 0],
    ['time:us', '-1', -1],
    ['time:ns', '-2000000', -2],
    ['time:s', '1773133205.5', 1773133205500],
    ['time:ms', '1773133205000123', rejecting("'time:us'")],
    ['time:us', '1773133205000123456', rejecting("'time:ns'")],
    ['int8', '-128', -128],
    ['int8', '128', rejecting('8 bits')],
    ['float32', '0.10000000149', 0.1],
    ['date', 'Feb 3, 2026', '2026-02-03'],
    ['date', '2026-02-30', rejecting('does not exist')],
    ['timestamp(6)', '2026-02-03 16:05:00.000123', '2026-02-03T16:05:00.000123'],
    ['timestamp(3)', '2026-02-03 16:05:00.000123', rejecting('larger precision')],
  ])('%s reads %j', (type, cell, value) => expect(cellAs(type, cell)).toEqual(value));

  test('nullAs tells null from empty text and from the same word in quotes', () => {
    const texts = (nullAs) =>
      read('id,v\n1,\n2,""\n3,NIL\n4,"NIL"\n', { v: 'string?' }, { nullAs }).records.map((r) => r.v);
    expect(texts(undefined)).toEqual([null, null, 'NIL', 'NIL']);
    expect(texts('')).toEqual([null, '', 'NIL', 'NIL']);
    expect(texts('NIL')).toEqual(['', '', null, 'NIL']);
    expect(cellAs('int?', '-', { nullAs: '-' })).toBeNull();
  });
});

describe('rows', () => {
  const COLUMNS = { id: 'int', name: 'string', note: 'string' };

  test('a separator that only some rows end in is a cell too many', () => {
    const { records, rejects } = read('id,name,note\n1,Roe, Ann,\n2,Bo,x\n', COLUMNS);
    expect(records).toEqual([{ id: 2, name: 'Bo', note: 'x' }]);
    expect(rejects).toMatchObject([{ position: 'in:2' }]);
  });

  test('a short row is a reject among rows that end in a separator', () => {
    const whole = '1,a,b,\n'.repeat(20);
    expect(read(`id,name,note\n${whole}2,c,\n`, COLUMNS).rejects).toMatchObject([{ position: 'in:22' }]);
  });

  test('a header may end in a separator that its rows lack', () => {
    expect(read('id,name,note,\n1,a,b\n', COLUMNS).records).toEqual([{ id: 1, name: 'a', note: 'b' }]);
  });

  test('refusals name the option', () => {
    expect(() => read('1,a,b\n', COLUMNS)).toThrow('header: false');
    expect(() => read('ID,Name,note\n1,a,b\n', COLUMNS, { header: false })).toThrow('Remove the option header: false');
    expect(read('1,a,b,c\n', COLUMNS, { header: false }).rejects[0].message).toContain('declare every column');
    expect(() => read('1;2,5;3,5\n', COLUMNS, { header: false })).toThrow('option separator');
    expect(() => csv('a.csv', { b: 'int', 7: 'int' }, { header: false })).toThrow('does not keep its place');
    expect(read('id,name,note\n1,"27\\" screen",b\n', COLUMNS).rejects[0].message).toContain("escape: '\\\\'");
  });

  test("a backslash outside quotes is text, as Spark writes it, and PostgreSQL's letters need quote: false", () => {
    const row = { id: 1, name: '\\\\host\\new\\', note: 'a\\n' };
    expect(read('id,name,note\n1,\\\\host\\new\\,"a\\n"\n', COLUMNS, { escape: '\\' }).records).toEqual([row]);
    const options = { escape: '\\', quote: false, header: false, nullAs: '\\N' };
    expect(read('a\\tb\\n\\\\N\t\\N\n', { a: 'string?', b: 'string?' }, options).records).toEqual([
      { a: 'a\tb\n\\N', b: null },
    ]);
  });

  const text = fc.string({ unit: fc.constantFrom(...'ab"\\,;\t\né'), maxLength: 8 });
  const spellings = {
    doubled: [{ quote: true }, (cell) => `"${cell.replaceAll('"', '""')}"`],
    backslashes: [{ quote: true, escape: '\\' }, (cell) => `"${cell.replace(/["\\]/g, '\\$&')}"`],
    unquoted: [{ quote: false, escape: '\\' }, (cell) => cell.replace(/[\\,;\t\n]/g, '\\$&')],
  };

  test.each(Object.keys(spellings))(
    '%s: any rows read back, with or without a header, however they are cut',
    (name) => {
      const [options, spell] = spellings[name];
      const file = fc.record({
        rows: fc.array(fc.record({ id: fc.nat(), name: text, note: text }, { noNullPrototype: true }), {
          minLength: 1,
          maxLength: 30,
        }),
        separator: fc.constantFrom(',', ';', '\t'),
        header: fc.boolean(),
        isTrailing: fc.boolean(),
        lineEnd: fc.constantFrom('\n', '\r\n'),
        blockBytes: fc.integer({ min: 1, max: 100 }),
      });
      const property = fc.property(file, ({ rows, separator, header, isTrailing, lineEnd, blockBytes }) => {
        const lines = rows.map(({ id, name, note }) =>
          [id, spell(name), spell(note), ...(isTrailing ? [''] : [])].join(separator),
        );
        const all = [...(header ? [Object.keys(COLUMNS).join(separator)] : []), ...lines];
        const starts = lines.map((_, i) => [...all.slice(0, header ? i + 1 : i), ''].join('\n').split('\n').length);
        const outcome = read(
          all.join(lineEnd) + lineEnd,
          COLUMNS,
          { ...options, header },
          { blockBytes, resumes: true },
        );
        expect(outcome).toEqual({ records: rows, lines: starts, rejects: [] });
      });
      fc.assert(property, SEEDED);
    },
  );

  test('without a header, the separator is found after a first cell that spans lines', () => {
    const { records, rejects } = read(
      '"a\nb";1\nc;2\n',
      { a: 'string', n: 'int' },
      { header: false },
      { blockBytes: 1 },
    );
    expect([records.map(({ a }) => a), rejects]).toEqual([['a\nb', 'c'], []]);
  });

  test('without a header, one space in the first row does not strip the others', () => {
    const { records } = read('1\t a\n2\tb\n3\t  c\n', { n: 'int', a: 'string' }, { header: false }, { blockBytes: 1 });
    expect(records.map(({ a }) => a)).toEqual([' a', 'b', '  c']);
    expect(read('1, a\n2, b\n', { n: 'int', a: 'string' }, { header: false }).records[1].a).toBe('b');
  });

  test('a hole of NUL bytes before a row is skipped', () => {
    const { records, rejects } = read(
      `${'\0'.repeat(300)}1,a,b\n\u0000\u00002,c,d\n`,
      COLUMNS,
      { header: false },
      { blockBytes: 16 },
    );
    expect([records.map((r) => r.id), rejects]).toEqual([[1, 2], []]);
  });
});

test('lines gives each line that has text, and rejects one that is not UTF-8', () => {
  const bytes = Buffer.concat([Buffer.from('\ufeff\0\0 Köln \r\n\n"b\rc\n'), Buffer.from([0xff, 10, 100])]);
  for (const blockBytes of [1, 7, 100]) {
    const { records, lines, rejects } = readBytes(linesFormat({}), bytes, { blockBytes });
    expect({ records, lines }).toEqual({ records: [' Köln ', '"b', 'c', 'd'], lines: [1, 3, 4, 6] });
    expect(rejects).toMatchObject([{ position: 'in:5', message: expect.stringContaining('encoding') }]);
  }
});
