/** Rows from CSV files, with a header or without one. */
import { csvFormat } from '../../../connectors/files/csv.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { EXACT_DIGITS } from '../../../formats/cells/exact-digits.js';
import type { DecimalMark } from '../../../formats/cells/number-text.js';
import type { DateOrder } from '../../../formats/cells/time-text.js';
import { type Zone, zoneNamed } from '../../../formats/cells/zone.js';
import { type CellReader, type ReadCell, usualOf, valueReaderOf } from '../../../formats/csv/cell-readers.js';
import type { CellStyle, CsvCells } from '../../../formats/csv/cells.js';
import { type CsvLayout, findHeader, isSeparator, loosely, quotingOf } from '../../../formats/csv/header.js';
import { rowParser } from '../../../formats/csv/rows.js';
import { CsvScanner } from '../../../formats/csv/scanner.js';
import type { Format } from '../../../formats/text/blocks.js';
import type { Column, Row, SqlType } from '../../types.js';
import type { Options } from '../options.js';
import { fitting, misfitOf, textReaderOf } from './text-values.js';

const QUOTE = 0x22;
/** How R, spreadsheets and databases write NULL. In a column of text they are text. */
const NULL_WORDS = ['NA', 'N/A', 'n/a', '#N/A', 'NULL', 'null', 'None', 'NaN', 'nan', '\\N'];

/** The types whose values are those of a column of `csv()`, at least in their usual spellings. */
const READ_AS: Partial<Record<SqlType['kind'], string>> = {
  ...{ STRING: 'string', BOOLEAN: 'boolean', BIGINT: 'int', DOUBLE: 'float', TIMESTAMP: 'time' },
};

export const CSV_OPTIONS = [
  ...[
    'csv.field-delimiter',
    'csv.disable-quote-character',
    'csv.escape-character',
    'csv.null-literal',
    'csv.ignore-parse-errors',
  ],
  ...['csv.header', 'csv.decimal-mark', 'csv.date-order', 'csv.formulas'],
];

export interface CsvDialect {
  readonly separator: string | undefined;
  readonly quote: boolean | undefined;
  readonly escape: '\\' | undefined;
  readonly nullLiteral: string | undefined;
  /** Undefined looks for one in each file. */
  readonly hasHeader: boolean | undefined;
  readonly decimal: DecimalMark | undefined;
  readonly dateOrder: DateOrder | undefined;
}

export interface CsvReading extends CsvDialect {
  readonly zone: Zone;
  readonly encoding: string | undefined;
  readonly ignoresErrors?: boolean | undefined;
  readonly inferredFrom?: string | undefined;
}

/** `cell` is set for a column that the header does not name, or names twice. */
export interface CsvColumn extends Column {
  readonly cell?: number | undefined;
}

export function csvDialectOf(options: Options): CsvDialect {
  const separator = options.text('csv.field-delimiter')?.replace(/^\\t$/, '\t');
  if (separator !== undefined && !isSeparator(separator)) {
    options.refuse('csv.field-delimiter', "must be '\\t' or one punctuation mark.");
  }
  const given = <const Choice extends string>(key: string, choices: readonly Choice[]): Choice | undefined =>
    options.text(key) === undefined ? undefined : options.choice(key, choices);
  const isUnquoted = options.flag('csv.disable-quote-character');
  return {
    separator,
    quote: isUnquoted === undefined ? undefined : !isUnquoted,
    escape: given('csv.escape-character', ['\\']),
    nullLiteral: options.text('csv.null-literal'),
    hasHeader: options.flag('csv.header'),
    decimal: given('csv.decimal-mark', ['.', ',']),
    dateOrder: given('csv.date-order', ['dmy', 'mdy']),
  };
}

/** `all` are the columns of the files, of which only the `used` ones are decoded. */
export function csvRows(
  all: readonly CsvColumn[],
  used: readonly Column[],
  reading: CsvReading,
): Format<Row, CsvLayout> {
  const { quote, encoding, inferredFrom } = reading;
  // Only whether a type may be null matters here: a row of empty cells is then no spreadsheet's padding.
  const types = Object.fromEntries(all.map(({ name }) => [name, inferredFrom === undefined ? 'int?' : 'int'] as const));
  const format = csvFormat(types, {
    ...(quote !== undefined && { quote }),
    ...(encoding !== undefined && { encoding }),
  });
  // An object lists names such as '2024' first, and the layout follows its order.
  const ordered = Object.keys(types).map((name) => all.find((column) => column.name === name)!);
  const readers = ordered.map(({ name }) => {
    const column = used.find((own) => own.name === name);
    return column && checkedReaderOf(column, reading);
  });
  return {
    ...format,
    header(bytes, isEnd, file) {
      const named = ordered.filter(({ cell }) => cell === undefined).map(({ name }) => name);
      const search = {
        columns: named,
        separator: reading.separator,
        quote,
        escape: reading.escape,
        encoding: format.encoding,
        file,
        isEnd,
      };
      const separator = (reading.separator ?? ',').charCodeAt(0);
      const dialect = { separator, padsStart: false, padsEnd: false, ...quotingOf(search) };
      let { hasHeader } = reading;
      if (hasHeader === undefined) {
        const scanner = new CsvScanner(bytes, dialect);
        scanner.scanRecord();
        if (!isEnd && scanner.recordEnd >= bytes.length) return undefined;
        const first = new Set(Array.from({ length: scanner.cellCount }, (_, cell) => loosely(scanner.text(cell))));
        hasHeader = named.filter((name) => first.has(loosely(name))).length * 2 > named.length;
      }
      if (!hasHeader) {
        return {
          layout: { ...dialect, cellCount: all.length, cells: ordered.map((own) => all.indexOf(own)) },
          sizeBytes: 0,
        };
      }
      const header = findHeader(bytes, search);
      const cells = ordered.map(({ name, cell }) => cell ?? header?.layout.cells[named.indexOf(name)] ?? 0);
      return header && { ...header, layout: { ...header.layout, cells } };
    },
    parse: rowParser(types, cellStyleOf(reading, format.encoding), {
      quoting: quote,
      hasHeader: reading.hasHeader !== false,
      readers,
    }),
  };
}

/** Cells are read as TIMESTAMPs, which are in no zone. */
export function cellStyleOf({ decimal, dateOrder }: CsvDialect, encoding: CellStyle['encoding']): CellStyle {
  return { zone: zoneNamed('UTC'), dateOrder, decimal, doubtsPoint: false, encoding, nullAs: undefined };
}

function checkedReaderOf(column: Column, reading: CsvReading): CellReader {
  const read = cellReaderOf(column.type, reading);
  const isNull = nullTestOf(column.type, reading);
  const problem = misfitOf(column, reading.inferredFrom);
  const checked: ReadCell = (cells, cell) => {
    if (isNull(cells, cell)) return null;
    try {
      const value = read(cells, cell);
      if (value !== undefined) return value;
    } catch (error) {
      if (!(error instanceof BadCell) || column.type.kind === 'STRING') throw error;
    }
    if (reading.ignoresErrors) return null;
    cells.suspect = cell;
    throw new BadCell(problem);
  };
  const base = READ_AS[column.type.kind];
  return {
    name: column.name,
    read: checked,
    usual: base === undefined ? undefined : usualOf(base, reading.nullLiteral),
  };
}

export function nullTestOf(
  { kind }: SqlType,
  { nullLiteral, inferredFrom }: CsvReading,
): (cells: CsvCells, cell: number) => boolean {
  const words = nullLiteral ? [nullLiteral] : inferredFrom !== undefined && kind !== 'STRING' ? NULL_WORDS : [];
  const startsWord = new Uint8Array(256);
  for (const word of words) startsWord[Buffer.from(word)[0]!] = 1;
  return (cells, cell) => {
    const start = cells.starts[cell]!;
    if (kind === 'STRING' && cells.bytes[start - 1] === QUOTE) return false;
    if (kind === 'STRING' ? cells.isNullText(cell) : cells.isBlank(cell)) return true;
    return startsWord[cells.bytes[start]!] === 1 && words.includes(cells.text(cell));
  };
}

/** The result gives undefined, or throws `BadCell`, for a cell that does not fit. */
export function cellReaderOf(type: SqlType, reading: CsvReading): ReadCell {
  const fit = fitting(type);
  const [int, bigint, float] = [valueReaderOf('int'), valueReaderOf('bigint'), valueReaderOf('float')];
  switch (type.kind) {
    case 'STRING':
    case 'BOOLEAN':
    case 'DOUBLE':
    case 'TIMESTAMP':
      return valueReaderOf(READ_AS[type.kind]!);
    case 'TINYINT':
    case 'SMALLINT':
    case 'INT':
      return (cells, cell) => fit(int(cells, cell));
    case 'BIGINT':
      return (cells, cell) =>
        cells.ends[cell]! - cells.starts[cell]! <= EXACT_DIGITS ? int(cells, cell) : fit(bigint(cells, cell));
    case 'FLOAT':
      return (cells, cell) => Math.fround(float(cells, cell) as number);
    default: {
      const read = textReaderOf(type, reading);
      // Reading a date takes a microsecond, and most rows have the date of the row before.
      let [lastText, lastValue]: [string, unknown] = ['', undefined];
      return (cells, cell) => {
        const text = cells.string(cell);
        if (text !== lastText || type.kind === 'BYTES') [lastText, lastValue] = [text, read(text.trim())];
        return lastValue;
      };
    }
  }
}
