/** Infers the separator, the header and the columns' types of CSV files. */
import { isUtf8 } from 'node:buffer';
import { MillraceError } from '../../../base/errors.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { zoneNamed } from '../../../formats/cells/zone.js';
import { CsvCells } from '../../../formats/csv/cells.js';
import type { CsvLayout } from '../../../formats/csv/header.js';
import { CsvScanner } from '../../../formats/csv/scanner.js';
import { encodingNamed, notValid } from '../../../formats/text/encoding.js';
import { BIGINT, BOOLEAN, DATE, DOUBLE, type SqlType, STRING, TIMESTAMP, TIMESTAMP_LTZ } from '../../types.js';
import {
  type CsvColumn,
  type CsvDialect,
  type CsvReading,
  cellReaderOf,
  cellStyleOf,
  csvRows,
  nullTestOf,
} from '../formats/csv.js';

const SEPARATORS = [',', ';', '\t', '|'];
const SHAPE_LINES = 200;
/** As many as `findHeader` tries. */
const TITLE_LINES = 19;

/** The types that a column may have, narrowest first, and what its cells must look like besides being readable. */
const CANDIDATES: readonly (readonly [SqlType, RegExp])[] = [
  [BOOLEAN, /^(?:true|false)$/i],
  // A leading zero or plus marks a code, such as a postcode or a telephone number, and so does an integer beyond BIGINT.
  [BIGINT, /^-?(?:0|[1-9]\d*)$/],
  [DOUBLE, /^(?!\+|-?0\d|-?\d{19,}$)/],
  [DATE, /^[^:]*$/],
  [{ kind: 'TIME', precision: 3 }, /:/],
  [TIMESTAMP, /^(?!.*:\d\d(?:[.,]\d+)? ?(?:[ap]m ?)?(?:z|utc|gmt|[+-]\d))/i],
  [TIMESTAMP_LTZ, /^/],
];

export interface Text {
  readonly file: string;
  readonly lines: Buffer;
}

/** The first text gives the names, and all give the types. What `given` says is not inferred. */
export function inferCsv(texts: readonly Text[], given: CsvDialect): { columns: CsvColumn[]; csv: CsvDialect } {
  const { file, lines } = texts[0]!;
  const declared = /^"?sep=(.)/i.exec(lines.toString('latin1', 0, 6))?.[1];
  const separators = [given.separator ?? declared ?? SEPARATORS].flat();
  const shape = separators
    .map((separator) => shapeOf(lines, separator, given))
    .reduce((a, b) => (b.score > a.score ? b : a));
  const { separator, first } = shape;
  const reading = { ...given, separator, zone: zoneNamed('UTC'), encoding: undefined, inferredFrom: file };
  const numbered = first.map((_, cell) => ({ name: `column${cell + 1}`, type: STRING, cell }));
  const named = first.map((name, cell) => {
    if (name.includes('\ufffd') && !isUtf8(lines))
      throw new MillraceError(`The header of ${file} ${notValid(encodingNamed())}`);
    if (name !== '' && first.indexOf(name) === first.lastIndexOf(name)) return { name, type: STRING };
    return {
      name: first.indexOf(name) === cell && name !== '' ? name : `${name || 'column'}${cell + 1}`,
      type: STRING,
      cell,
    };
  });

  const headless = (): ReturnType<typeof typed> => typed(texts, numbered, { ...reading, hasHeader: false });
  if (given.hasHeader === false || named.every(({ cell }) => cell !== undefined)) return headless();
  const headed = typed(texts, named, { ...reading, hasHeader: true });
  // The first line is a row if it fits the types of the others, unless it has nothing that could show otherwise.
  const mayBeRow = headed.columns.some(({ type }, cell) => type !== STRING && first[cell] !== '');
  if (given.hasHeader || !mayBeRow || !first.some((text) => /^(?:true|false)$|\d/i.test(text))) return headed;
  const other = headless();
  return typedCount(other) >= typedCount(headed) ? other : headed;
}

/** How well the separator divides the lines, and the cells of the first line that is no title. */
function shapeOf(
  lines: Buffer,
  separator: string,
  { quote, escape: backslash }: CsvDialect,
): { separator: string; score: number; first: string[] } {
  const dialect = {
    separator: separator.charCodeAt(0),
    padsStart: true,
    padsEnd: true,
    hasQuoting: quote !== false,
    hasBackslashes: backslash !== undefined,
    hasTrailingSeparator: false,
  };
  const scanner = new CsvScanner(lines, dialect);
  const rows: string[][] = [];
  while (scanner.offset < lines.length && rows.length < SHAPE_LINES) {
    const isDeclaration = scanner.offset === 0 && /^"?sep=/i.test(lines.toString('latin1', 0, 5));
    scanner.scanRecord();
    if (isDeclaration || scanner.isBlankRecord()) continue;
    rows.push(Array.from({ length: scanner.cellCount }, (_, cell) => scanner.text(cell)));
  }
  const countOf = (width: number): number => rows.filter(({ length }) => length === width).length;
  const width = rows
    .map(({ length }) => length)
    .reduce((a, b) => (countOf(b) > countOf(a) || (a === 1 && countOf(b) === countOf(a)) ? b : a), 1);
  const filled = (row: string[]): number => row.filter((text) => text !== '').length;
  // Only the header, or only the rows, may end in a separator. R leaves out the name of a first column.
  const mayLackOne = width > 3 || rows.slice(1).every((row) => row.at(-1) === '');
  const whole = rows
    .slice(0, TITLE_LINES)
    .map((row) => (row.length === width + 1 && row.at(-1) === '' ? row.slice(0, -1) : row))
    .filter(({ length }, line) => length === width || (line === 0 && length === width - 1 && mayLackOne));
  // A spreadsheet pads its title to the width of the table.
  const first = whole.find((row) => filled(row) > 1) ?? whole[0] ?? rows[0] ?? [];
  const isTitled = width > 2 || rows[0]?.[1] === '' || rows[0]?.length !== width;
  return { separator, score: width === 1 ? 0 : countOf(width) + 1 - 1 / width, first: isTitled ? first : rows[0]! };
}

const typedCount = ({ columns }: { columns: readonly CsvColumn[] }): number =>
  columns.filter(({ type }) => type !== STRING).length;

/** A decimal mark or an order of dates is chosen only if it reads more columns than the other one does. */
function typed(
  texts: readonly Text[],
  columns: readonly CsvColumn[],
  start: CsvReading,
): { columns: CsvColumn[]; csv: CsvDialect } {
  const attempt = (reading: CsvReading) => ({ reading, columns: typesIn(texts, columns, reading) });
  const has = (pattern: RegExp): boolean => texts.some(({ lines }) => pattern.test(lines.toString('latin1')));
  let best = attempt({ ...start, decimal: start.decimal ?? (start.separator === ';' ? undefined : '.') });
  const choose = (one: Partial<CsvReading>, other: Partial<CsvReading>): void => {
    const [a, b] = [attempt({ ...best.reading, ...one }), attempt({ ...best.reading, ...other })];
    if (typedCount(a) !== typedCount(b)) best = typedCount(a) > typedCount(b) ? a : b;
  };
  const mayHaveCommas = start.separator === ';' || has(start.separator === ',' ? /"-?[\d.]+,\d+"/ : /\d,\d/);
  if (start.decimal === undefined && mayHaveCommas) choose({ decimal: '.' }, { decimal: ',' });
  if (start.dateOrder === undefined && has(/(?<![\d.])\d\d?[-/.]\d\d?[-/.]\d\d/))
    choose({ dateOrder: 'dmy' }, { dateOrder: 'mdy' });
  const { separator, quote, nullLiteral, hasHeader, decimal, dateOrder } = best.reading;
  return {
    columns: best.columns,
    csv: { separator, quote, escape: start.escape, nullLiteral, hasHeader, decimal, dateOrder },
  };
}

function typesIn(texts: readonly Text[], columns: readonly CsvColumn[], reading: CsvReading): CsvColumn[] {
  const format = csvRows(columns, [], reading);
  const isNull = nullTestOf(BIGINT, reading);
  const candidates = CANDIDATES.map(([type, look]) => ({ type, look, read: cellReaderOf(type, reading) }));
  const found = Object.keys(Object.fromEntries(columns.map(({ name }) => [name, 0]))).map((name) => ({
    name,
    candidates,
    seen: new Set<string>(),
  }));
  for (const { file, lines } of texts) {
    const { layout, sizeBytes } = format.header(lines, true, file)!;
    const cells = new CsvCells(lines.subarray(sizeBytes), layout, cellStyleOf(reading, format.encoding));
    while (nextRow(cells, layout)) {
      for (const [index, column] of found.entries()) {
        const cell = layout.cells[index]!;
        if (column.candidates.length === 0 || isNull(cells, cell)) continue;
        const text = cells.text(cell).trim();
        if (column.seen.has(text)) continue;
        column.seen.add(text);
        column.candidates = column.candidates.filter(
          ({ look, read }) => look.test(text) && fits(() => read(cells, cell)),
        );
      }
    }
  }
  return columns.map((column) => {
    const { candidates, seen } = found.find(({ name }) => name === column.name)!;
    return { ...column, type: (seen.size > 0 && candidates[0]?.type) || STRING };
  });
}

/** Skips malformed rows, which are reported when the file is read. */
function nextRow(cells: CsvCells, { cellCount }: CsvLayout): boolean {
  while (cells.offset < cells.bytes.length) {
    cells.scanRecord();
    if (cells.fault === undefined && cells.cellCount === cellCount) return true;
  }
  return false;
}

function fits(read: () => unknown): boolean {
  try {
    return read() !== undefined;
  } catch (error) {
    if (error instanceof BadCell) return false;
    throw error;
  }
}
