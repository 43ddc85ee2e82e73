import fc from 'fast-check';
import { expect, test } from 'vitest';
import { copyTextOf } from '../../src/connectors/postgres/copy.js';

const linesOf = (rows) => Buffer.from(rows.map((row) => JSON.stringify(row)).join('\n'));
const LETTERS = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** The text format, as PostgreSQL's manual describes it under COPY. */
function cellOf(text) {
  if (text === '\\N') return null;
  return text.replace(/\\(x[\da-f]{1,2}|[^.\d])/gs, (_, code) =>
    code.length > 1 ? String.fromCharCode(Number(`0${code}`)) : (LETTERS[code] ?? code),
  );
}

test('any cells come back from the text of COPY, without the columns that are absent', () => {
  const cell = fc.option(
    fc.string({ unit: fc.constantFrom(...'aN0u.,[]"\\\t\n\r\b\u0001\u001f\u007fé😀'), maxLength: 6 }),
  );
  const present = fc.array(fc.boolean(), { minLength: 4, maxLength: 4 }).filter((each) => each.includes(true));
  fc.assert(
    fc.property(fc.array(fc.tuple(cell, cell, cell, cell), { minLength: 1 }), present, (rows, present) => {
      const text = copyTextOf(linesOf(rows.map((row) => row.map((value, i) => (present[i] ? value : 0)))));
      const read = text.bytes
        .toString()
        .split('\n')
        .map((line) => line.split('\t').map(cellOf));
      expect([text.present, read]).toEqual([present, [...rows.map((row) => row.filter((_, i) => present[i])), ['']]]);
    }),
    { seed: 5, numRuns: 300 },
  );
});

test('rows that differ in their columns are left to INSERT', () => {
  expect(
    copyTextOf(
      linesOf([
        ['a', 0],
        ['b', null],
      ]),
    ),
  ).toBeUndefined();
});
