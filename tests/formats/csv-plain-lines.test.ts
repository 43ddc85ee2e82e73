/** The code that is generated for plain lines is held to the general path, which reads all lines that end in CR. */
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { csvFormat } from '../../src/connectors/files/csv.js';
import { CsvScanner } from '../../src/formats/csv/scanner.js';
import { readBytes } from './in-memory.js';

const TIMES = fc
  .tuple(
    fc.constantFrom('2024-02-29', '2023-02-29', '2024-03-31', '0000-01-01', '2024-1x-01'),
    fc.constantFrom('T02:30', ' 02:30', 'T02:31', 'T24:00'),
    fc.constantFrom(':00', ':59', ':60', ''),
    fc.constantFrom('', '', '.5', '.123456', '.'),
    fc.constantFrom('', '', 'Z', '+01:00', '-01:3x', '-01', 'x'),
  )
  .map((parts) => parts.join(''));
const NUMBERS = fc.stringMatching(/^-?\d{0,17}([.,]\d{0,4})?$/);
const ODD = fc.constantFrom(
  ...['', ' ', '-', 'NA', '-999', '\\N', '""', '"7"', '"a,;b"', '"a""b"', '"a"b', 'é', '"a\nb"', '\0'],
);
const TEXTS = fc.stringMatching(/^[a-z"]?[a-z 1]{1,15}$/);
const USUAL = {
  ...{ string: TEXTS, int: fc.integer().map(String), float: NUMBERS, time: TIMES, 'time:ms': NUMBERS },
  ...{ 'decimal(20,4)': NUMBERS, boolean: fc.constantFrom('true', 'false', '0', 'falsy', 'trues'), unread: TEXTS },
};

const files = fc
  .array(fc.tuple(fc.constantFrom(...Object.keys(USUAL)), fc.constantFrom('', '?')), { minLength: 1, maxLength: 5 })
  .filter((types) => types.some(([type]) => type !== 'unread'))
  .chain((types) => {
    const cells = types.map(([type]) => fc.oneof({ arbitrary: USUAL[type], weight: 8 }, ODD, NUMBERS));
    const row = fc.oneof({ arbitrary: fc.tuple(...cells), weight: 12 }, fc.array(ODD, { maxLength: 6 }));
    return fc.tuple(fc.constant(types), fc.array(row, { minLength: 1, maxLength: 12 }));
  });

const options = fc.record(
  {
    separator: fc.constantFrom(',', ';', '\t'),
    decimal: fc.constantFrom('.', ','),
    nullAs: fc.constantFrom('', '-999', '\\N', 'a1'),
    zone: fc.constant('Europe/Berlin'),
    quote: fc.boolean(),
  },
  { requiredKeys: ['separator'] },
);

test('a line gives the same row, reject and position on either path', () => {
  const scans = vi.spyOn(CsvScanner.prototype, 'scanRecord');
  let spared = 0;
  const property = fc.property(files, options, fc.constantFrom('\n', '\r\n'), ([types, rows], given, lineEnd) => {
    const columns = Object.fromEntries(
      types.flatMap(([type, mark], i) => (type === 'unread' ? [] : [[`c${i}`, type + mark]])),
    );
    const lines = [types.map((_, i) => `c${i}`), ...rows].map((cells) => cells.join(given.separator));
    // An open quote would take in the line ends, which differ.
    fc.pre(
      lines.every((line) => line.split('"').length % 2 === 1 && !/(?:^|[,;\t])"[a-z 1]*(?:$|[,;\t][^;])/.test(line)),
    );
    const read = (end) => {
      scans.mockClear();
      const outcome = readBytes(csvFormat(columns, given), Buffer.from(lines.join(end) + end));
      return [outcome, scans.mock.calls.length] as const;
    };
    const [[plain, plainScans], [general, generalScans]] = [read(lineEnd), read('\r')];
    expect(plain).toStrictEqual(general);
    spared += generalScans - plainScans;
  });
  fc.assert(property, { seed: 23, numRuns: 1000 });
  scans.mockRestore();
  expect(spared).toBeGreaterThan(1000);
});
