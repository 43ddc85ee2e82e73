import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csv, files, jsonl } from '../../../src/connectors/files/index.js';
import { guarded } from '../../../src/formats/csv/formulas.js';
import { tables, VALUES } from '../../formats/parquet/arbitraries.js';
import { readAll, temporaryFolder } from '../drive.js';
import { pathsIn, publish } from './sinking.js';

const FIRST_MS = Date.parse('0001-01-01T00:00:00Z');
const LAST_MS = Date.parse('9999-12-31T23:59:59.999Z');

/** Text has no bytes and no zero with a sign, and its times are read in the years 1 to 9999. */
function asText(type, value) {
  if (value === null) return null;
  if (/^time(?::|\?|$)/.test(type)) return value >= FIRST_MS && value <= LAST_MS ? value : value % 1e13;
  if (/^(?:date|timestamp)/.test(type)) return value.replace(/^(?:[+-]\d{6}|0000)/, '2000');
  return value === 0 ? 0 : value;
}

const textTables = tables(
  Object.keys(VALUES).filter((type) => type !== 'bytes'),
  fc.integer({ min: 1, max: 40 }),
).map(({ columns, rows }) => ({
  columns,
  rows: rows.map((row) =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name, asText(columns[name], value)])),
  ),
}));

async function expectBack(rows, sinkIn, sourceOf) {
  const dir = temporaryFolder();
  await publish(sinkIn(dir), rows);
  const { records, rejects } = readAll(sourceOf(join(dir, pathsIn(dir)[0])));
  const wrong = rows.findIndex((row, i) => !isDeepStrictEqual(row, records[i]));
  expect([rejects, records.length, records[wrong]]).toEqual([[], rows.length, rows[wrong]]);
}

test('what files() writes as CSV, csv() reads back equal when it has the same options', () => {
  const styles = fc.record({
    separator: fc.constantFrom(',', ';', '\t', '|'),
    nullAs: fc.constantFrom('', '\\N'),
    header: fc.boolean(),
  });
  const property = fc.asyncProperty(textTables, styles, ({ columns, rows }, style) => {
    fc.pre(style.nullAs !== '' || Object.keys(columns).length > 1);
    return expectBack(
      rows,
      (dir) => files(dir, { format: 'csv', columns, formulas: 'keep', ...style }),
      (path) => csv(path, columns, { ...style, quote: true }),
    );
  });
  return fc.assert(property, { seed: 23, numRuns: 150 });
});

/** Leaves out what the manual says cannot come back without options. */
function withoutExceptions(type, value) {
  if (!type.startsWith('string') || value === null) return value;
  const text = guarded(value) === value ? value.replace(/[\r\n]/g, '') : 'formula';
  return guarded(text) !== text || (text === '' && type === 'string?') ? 'other' : text;
}

test('with no option but the separator, csv() reads back all that the manual promises', () => {
  const property = fc.asyncProperty(
    textTables,
    fc.constantFrom(',', ';', '\t', '|'),
    ({ columns, rows }, separator) => {
      fc.pre(Object.keys(columns).length > 1 || !columns.c0.endsWith('?'));
      return expectBack(
        rows.map((row) =>
          Object.fromEntries(
            Object.entries(row).map(([name, value]) => [name, withoutExceptions(columns[name], value)]),
          ),
        ),
        (dir) => files(dir, { format: 'csv', columns, separator }),
        (path) => csv(path, columns),
      );
    },
  );
  return fc.assert(property, { seed: 24, numRuns: 60 });
});

test.each([
  ['names that are guarded as formulas', { '@timestamp': 'int', '-x': 'int', x: 'int' }, [1, 2, 3]],
  ['a null before an empty text', { a: 'int?', b: 'string' }, [null, '']],
  ['three decimals', { a: 'float', b: 'decimal(6,3)', c: 'time:s', d: 'float32' }, [1.234, '-12.500', 1234, 2.125]],
  ['text of several lines', { a: 'int', b: 'string' }, [1, 'one; two\r\nthree\n']],
] as const)('csv() reads back %s with no option', (_, columns, values) =>
  expectBack(
    [Object.fromEntries(Object.keys(columns).map((name, i) => [name, values[i]]))],
    (dir) => files(dir, { format: 'csv', columns, separator: ';' }),
    (path) => csv(path, columns),
  ),
);

test('what files() writes as JSON Lines, jsonl() reads back equal by its columns', () => {
  const property = fc.asyncProperty(textTables, ({ columns, rows }) => {
    // Without columns, files() writes every time as milliseconds.
    const read = Object.fromEntries(
      Object.entries(columns).map(([name, type]) => [name, type.replace(/^time(?::s)?(?=\?|$)/, 'time:ms')]),
    );
    return expectBack(rows, files, (path) => jsonl(path, { columns: read }));
  });
  return fc.assert(property, { seed: 23, numRuns: 100 });
});
