import { writeFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvFormat } from '../../src/connectors/files/csv.js';
import { fileSource } from '../../src/connectors/files/file-source.js';
import { fileWith, parseAll, readAll, readsOf } from '../connectors/drive.js';
import { readBytes } from './in-memory.js';

const SEEDED = { seed: 7, numRuns: 500 };
const format = csvFormat({ a: 'string', c: 'string' }, {});
const quoting = csvFormat({ a: 'string', c: 'string' }, { quote: true });
const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
const blockBytes = fc.integer({ min: 1, max: 80 });
const textOf = (units: string[], maxLength: number) => fc.string({ unit: fc.constantFrom(...units), maxLength });

test('a well-formed file gives what csv-parse gives, at any block size and from any position', () => {
  const path = fileWith('');
  const cell = fc.oneof(
    textOf(['x', '1', ' ', 'é', '😀', '\ufffd', 'long enough to be a view'], 4),
    textOf(['x', '"'], 4).map((text) => `x${text}`),
    textOf(['x', ',', ';', '""', '\n', '\r', '\r\n', 'é'], 6).map((text) => `"${text}"`),
  );
  const rows = fc.array(fc.tuple(cell, cell, cell), { maxLength: 12 });
  const separators = fc.constantFrom(',', ';', '\t', '|');
  fc.assert(
    fc.property(rows, separators, lineEnd, fc.boolean(), blockBytes, (rows, delimiter, end, isEnded, sizeBytes) => {
      const text = [['a', 'b', 'c'], ...rows].map((row) => row.join(delimiter)).join(end) + (isEnded ? end : '');
      writeFileSync(path, text);
      const expected = parse(text, { delimiter, relax_quotes: true, from: 2 })
        .filter((row) => row.some((value) => /[^ ]/.test(value)))
        .map(([a, , c]) => ({ a, c }));
      const source = fileSource(path, quoting, sizeBytes);
      const reads = [...readsOf(source, path)];
      const whole = parseAll(source, reads);
      expect(whole).toMatchObject({ records: expected, rejects: [] });
      const { records, lines, rejects } = readAll(fileSource(path, format, sizeBytes));
      expect(records).toEqual(whole.records.filter((_, index) => lines.includes(whole.lines[index]!)));
      expect(rejects).toHaveLength(expected.length - records.length);
      for (const { record } of rejects) {
        for (const line of String(record).match(/^.+|.+$/g)!) expect(line.split(delimiter).length).toBeGreaterThan(2);
      }
      reads.forEach(({ position }, index) => {
        const resumed = [...reads.slice(0, index + 1), ...readsOf(source, path, structuredClone(position))];
        expect(parseAll(source, resumed)).toEqual(whole);
      });
    }),
    { ...SEEDED, numRuns: 300 },
  );
});

test('any text, however broken, gives the same rows, rejects and lines wherever it is cut', () => {
  const body = fc.array(fc.constantFrom('x', ',', ',', '"', '"', ' ', '\n', '\r', 'x,x,x\n'), {
    maxLength: 60,
    size: 'max',
  });
  fc.assert(
    fc.property(fc.constantFrom('a,b,c\n', 'a, b, c\r\nx, x, x\n'), body, blockBytes, (header, body, sizeBytes) => {
      const bytes = Buffer.from(header + body.join(''));
      expect(readBytes(format, bytes, { blockBytes: sizeBytes })).toEqual(readBytes(format, bytes));
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test('numbers come back as Number reads them, on the fast path and off it', () => {
  const fixed = fc
    .tuple(fc.double({ min: -1e9, max: 1e9, noNaN: true }), fc.nat(12))
    .map(([n, places]) => n.toFixed(places));
  const float = fc.oneof(fixed, fc.double({ noNaN: true, noDefaultInfinity: true }).map(String));
  fc.assert(
    fc.property(float, fc.oneof(fc.integer(), fc.maxSafeInteger()), (text, int) => {
      const bytes = Buffer.from(`f,i\n${text},${int}\n ${text} , ${int} \n`);
      const row = { f: Number(text), i: int };
      expect(readBytes(csvFormat({ f: 'float', i: 'int' }, {}), bytes).records).toEqual([row, row]);
    }),
    SEEDED,
  );
});

test('ISO times come back as Date reads them, on the fast path and off it', () => {
  const date = fc.date({ min: new Date('0001-01-02'), max: new Date('9999-12-30'), noInvalidDate: true });
  fc.assert(
    fc.property(date, fc.constantFrom('Z', '+05:30', '-11:00', '987Z'), (date, suffix) => {
      const text = date.toISOString().replace('Z', suffix);
      const bytes = Buffer.from(`at\n${text}\n ${text}\n`);
      const row = { at: Date.parse(text) };
      expect(readBytes(csvFormat({ at: 'time' }, {}), bytes).records).toEqual([row, row]);
    }),
    SEEDED,
  );
});
