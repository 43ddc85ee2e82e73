import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addCopyBinary, addCopyText, presentIn } from '../../src/connectors/postgres/copy.js';
import {
  addRow,
  END,
  putInstantCell,
  putNumberCell,
  rowsOf,
  startsOf,
} from '../../src/connectors/sql/stored/packed.js';
import { ByteBuffer } from '../../src/formats/write/byte-buffer.js';

/** A cell is text, null, a number, a `Date`, or undefined if it is absent. */
function packed(rows) {
  const out = new ByteBuffer();
  for (const row of rows) {
    for (const cell of row) {
      const at = out.reserve(9);
      if (typeof cell === 'number') out.length = putNumberCell(out.view, at, cell);
      else if (cell instanceof Date) out.length = putInstantCell(out.view, at, +cell);
      else {
        addRow(out, [cell === undefined ? 0 : cell]);
        out.length--;
      }
    }
    out.addByte(END);
  }
  return out.written;
}

const spelled = (cell) => (cell === null ? null : cell instanceof Date ? cell.toISOString() : String(cell));
const LETTERS = { n: '\n', r: '\r', t: '\t' };

/** The text format, as PostgreSQL's manual describes it under COPY. */
function cellOf(text) {
  return text === '\\N' ? null : text.replace(/\\([^.\d])/gs, (_, code) => LETTERS[code] ?? code);
}

const unit = fc.constantFrom(...'aN0u.,[]"\\\t\n\r\b\u0006\u0007\u007f\ufeffé€😀');
const cell = fc.option(
  fc.oneof(
    fc.string({ unit, maxLength: 6 }),
    fc.string({ unit, minLength: 40, maxLength: 300, size: 'max' }),
    fc.integer(),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.date({ min: new Date(0), max: new Date('9999-12-31'), noInvalidDate: true }),
  ),
);

test('any cells come back from their packed form and from the text of COPY, without the columns that are absent', () => {
  const present = fc.array(fc.boolean(), { minLength: 4, maxLength: 4 }).filter((each) => each.includes(true));
  fc.assert(
    fc.property(fc.array(fc.tuple(cell, cell, cell, cell), { minLength: 1 }), present, (rows, present) => {
      const bytes = packed(rows.map((row) => row.map((value, i) => (present[i] ? value : undefined))));
      expect(rowsOf(bytes)).toEqual(rows.map((row) => row.map((value, i) => (present[i] ? spelled(value) : 0))));
      expect([startsOf(bytes).length, presentIn(bytes)]).toEqual([rows.length + 1, present]);
      const out = new ByteBuffer();
      expect(addCopyText(out, bytes, present)).toBe(true);
      const lines = out.written.toString().split(/[\n\r]/);
      expect(lines.map((line) => line.split('\t').map(cellOf))).toEqual([
        ...rows.map((row) => row.filter((_, i) => present[i]).map(spelled)),
        [''],
      ]);
    }),
    { seed: 5, numRuns: 300 },
  );
});

test.each([
  [undefined, null],
  [null, undefined],
])('rows that differ in their columns are left to INSERT: %s, then %s', (first, second) => {
  const bytes = packed([
    ['a', first],
    ['b', second],
  ]);
  expect(addCopyText(new ByteBuffer(), bytes, presentIn(bytes))).toBe(false);
  expect(addCopyBinary(new ByteBuffer(), bytes, ['text', first === null ? 'text' : undefined])).toBe(false);
});

test.each([
  ['int2', -32768, 32768],
  ['int2', 1, 1.5],
  ['int4', -(2 ** 31), 2 ** 31],
  ['int8', 2 ** 53 - 1, 2 ** 53],
  ['int8', 1, new Date(1)],
  ['float8', 1, 'NaN'],
  ['timestamptz', new Date(1), 1],
  ['text', '1', 1],
  ['bool', 'false', 'yes'],
])('a column of %s takes %o in binary, and leaves %o to text', (type, usual, other) => {
  const isBinary = (value) => addCopyBinary(new ByteBuffer(), packed([[value]]), [type]);
  expect([isBinary(usual), isBinary(other)]).toEqual([true, false]);
});
