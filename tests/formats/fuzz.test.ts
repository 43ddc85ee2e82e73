/** The parsers that are written here, against input that nobody would think of. */
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MillraceError } from '../../src/base/errors.js';
import { csvFormat } from '../../src/connectors/files/csv.js';
import { jsonlFormat } from '../../src/connectors/files/jsonl.js';
import { BadCell } from '../../src/formats/cells/bad-cell.js';
import { parseExactText, parseFloatText } from '../../src/formats/cells/number-text.js';
import { IsoTimes, parseTimeText } from '../../src/formats/cells/time-text.js';
import { csvLines } from '../../src/formats/csv/lines.js';
import { CsvScanner, firstRecordEnd } from '../../src/formats/csv/scanner.js';
import { jsonLines } from '../../src/formats/json/lines.js';
import { columnsOf } from '../../src/formats/parquet/columns.js';
import { readBytes } from './in-memory.js';

const seeded = (numRuns: number) => ({ seed: 11, numRuns });
const utc = (wallMs: number): number => wallMs;

/** `text` with a few stretches replaced, a character for each byte. */
function mutated(text: string, pieces: string[]): fc.Arbitrary<Buffer> {
  const piece = fc.oneof(fc.constantFrom('', ...pieces), fc.nat(255).map(String.fromCharCode));
  return fc.array(fc.tuple(fc.nat(), fc.nat(3), piece), { minLength: 1, maxLength: 4 }).map((edits) => {
    let edited = text;
    for (const [place, length, inserted] of edits) {
      const at = place % (edited.length + 1);
      edited = edited.slice(0, at) + inserted + edited.slice(at + length);
    }
    return Buffer.from(edited, 'latin1');
  });
}

function unlessRefused<Result>(attempt: () => Result): Result | 'refused' {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof BadCell || error instanceof MillraceError) return 'refused';
    throw error;
  }
}

test('a damaged CSV file is read or refused, never crashes, and fares the same at any block size', () => {
  const columns = { s: 'string', i: 'int?', f: 'float', b: 'bigint', y: 'boolean', t: 'time', u: 'time:s' } as const;
  const format = csvFormat(columns, { zone: 'Europe/Berlin', dateOrder: 'dmy' });
  const text =
    'Title\r\nS;i;f;b;y;t;u\r\n"a\r\n""b";1;2,5;9007199254740993;yes;2026-02-03T16:05:00.5+01:00;17.5\r\n' +
    'c;;1e3;-4;0;3.2.26 4:05 pm;1\r\n';
  const pieces = ['"', ';', ',', ' ', '\r', '\n', '\xef\xbb\xbf', 'sep=,\n', '9999', '-', 'e'];
  fc.assert(
    fc.property(mutated(text, pieces), fc.integer({ min: 5, max: 100 }), (bytes, blockBytes) => {
      const outcome = unlessRefused(() => readBytes(format, bytes));
      expect(unlessRefused(() => readBytes(format, bytes, { blockBytes, resumes: true }))).toEqual(outcome);
      const values = outcome === 'refused' ? [] : outcome.records.flatMap(Object.values);
      expect(values.filter((value) => typeof value === 'number' && !Number.isFinite(value))).toEqual([]);
    }),
    seeded(1000),
  );
});

test('the search for the end of one record agrees with the scanner', () => {
  const text = fc.string({ unit: fc.constantFrom('x', ',', '"', '"', ' ', '\n', '\r'), maxLength: 30, size: 'max' });
  fc.assert(
    fc.property(text, fc.boolean(), (body, padsStart) => {
      const dialect = { separator: 0x2c, padsStart, padsEnd: false, hasQuoting: true };
      const scanner = new CsvScanner(Buffer.from(`${body}x`), dialect);
      scanner.scanRecord();
      expect(firstRecordEnd(`${body}x`, dialect)).toBe(scanner.offset > body.length ? 0 : scanner.offset);
    }),
    seeded(3000),
  );
});

test('a damaged JSON line is read alike with and without a shape, and is never dropped', () => {
  const line = '{"a":-12.5,"id":9007199254740993,"o":{"s":"\\"\xc3\xa9","l":[12345678901234567,{}]},"n":null}';
  const pieces = ['"', '\\', ',', '[', ']', '{', '}', ' ', '.', 'e', '-', '0', '1234567890123456'];
  const lines = mutated(line, pieces).filter((bytes) => !bytes.includes('\n') && !bytes.includes('\r'));
  const options = { largeIntegers: 'bigint', spread: false } as const;
  const shaped = jsonlFormat(options);
  readBytes(shaped, Buffer.from(line, 'latin1'));
  fc.assert(
    fc.property(lines, (bytes) => {
      const outcome = readBytes(jsonlFormat(options), bytes);
      expect(readBytes(shaped, bytes)).toEqual(outcome);
      expect(outcome.records.length + outcome.rejects.length).toBe(1);
    }),
    seeded(2000),
  );
});

test('what files() writes as JSON comes back, with bigints of any size', () => {
  const large = fc.bigInt({ min: 2n ** 53n, max: 10n ** 30n }).chain((size) => fc.constantFrom(size, -size));
  const text = fc.string({ unit: fc.constantFrom('"', '\\', ' 12345678901234567', ':', 'é', '\n'), maxLength: 5 });
  const number = fc.oneof(fc.maxSafeInteger(), fc.double({ min: 1e-9, max: 1e15, noNaN: true }));
  const value = fc.anything({ key: text, values: [large, text, number], maxDepth: 3, maxKeys: 3 });
  fc.assert(
    fc.property(value, (value) => {
      const bytes = Buffer.from(jsonLines([{ value }, { value }]));
      expect(readBytes(jsonlFormat({ largeIntegers: 'bigint' }), bytes).records).toEqual([{ value }, { value }]);
    }),
    seeded(500),
  );
});

test('a number in any locale is read rightly with the option, and never wrongly without it', () => {
  const locales = ['en-US', 'en-IN', 'de-DE', 'de-CH', 'fr-FR', 'sv-SE'];
  const formats = locales.map((locale) => new Intl.NumberFormat(locale, { maximumFractionDigits: 4 }));
  const number = fc.tuple(fc.integer(), fc.nat(4)).map(([digits, places]) => digits / 10 ** places);
  fc.assert(
    fc.property(fc.constantFrom(...formats), number, (format, value) => {
      const text = format.format(value);
      const style = { decimal: format.format(0.5)[1] as '.' | ',', doubtsPoint: false };
      expect([parseFloatText(text, style), Number(parseExactText(text, style))]).toEqual([value, value]);
      const guessed = unlessRefused(() => parseFloatText(text, { decimal: undefined, doubtsPoint: true }));
      expect([value, 'refused']).toContain(guessed);
    }),
    seeded(1000),
  );
});

test('a time as Intl and Date spell it comes back', () => {
  const spellers = (['en-US', 'en-GB', 'de-DE', 'sv-SE', 'zh-CN', 'ja-JP'] as const).flatMap((locale) =>
    (/^(de|sv)/.test(locale) ? (['short'] as const) : (['short', 'medium', 'long'] as const)).map((dateStyle) => ({
      spell: new Intl.DateTimeFormat(locale, { dateStyle, timeStyle: 'medium', timeZone: 'UTC' }).format,
      dateOrder: locale === 'en-US' ? ('mdy' as const) : ('dmy' as const),
    })),
  );
  fc.assert(
    fc.property(fc.constantFrom(...spellers), fc.nat(3e9), ({ spell, dateOrder }, seconds) => {
      const date = new Date(seconds * 1000);
      for (const text of [spell(date), date.toUTCString()]) {
        expect([text, parseTimeText(text, { zone: utc, dateOrder })]).toEqual([text, date.getTime()]);
      }
    }),
    seeded(1000),
  );
});

test('the fast reader of times takes nothing that the general one reads otherwise', () => {
  const texts = mutated('2024-02-29T23:59:59.123+01:30', [...'0123569:-+.TZ ']);
  fc.assert(
    fc.property(texts, (bytes) => {
      const general = unlessRefused(() => parseTimeText(String(bytes), { zone: utc, dateOrder: undefined }));
      expect(general).not.toBeNaN();
      expect([general, Number.NaN]).toContainEqual(new IsoTimes(utc, bytes).whole(0, bytes.length));
    }),
    seeded(3000),
  );
});

test('no text is written as a cell that starts a formula, and only a leading quote is ever added', () => {
  const unit = fc.constantFrom(...'=+-@＝ \t\r\n\0\u200b\ufeff"\',;1a');
  const separator = fc.constantFrom(',', ';', '\t', '|');
  const columns = columnsOf('files()', { text: 'string' });
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 5 }), separator, (text, separator) => {
      const line = csvLines(columns, { separator }).lineOf({ text });
      const [cell] = parse(line, { delimiter: separator })[0]!;
      expect([text, `'${text}`]).toContain(cell);
      const visible = cell!.replace(/[\s\0\u200b]/g, '');
      if (!/^[+-]1+$/.test(cell!)) expect(visible).not.toMatch(/^[-=+@＝]/);
    }),
    seeded(2000),
  );
});
