import { checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import type { BlockSource } from '../../contracts/connector.js';
import type { Decimal } from '../../data/decimal.js';
import { zoneNamed } from '../../formats/cells/zone.js';
import type { ColumnValues, CsvColumnType } from '../../formats/csv/cells.js';
import { DecimalColumn } from '../../formats/csv/decimals.js';
import { type CsvLayout, findHeader, isSeparator } from '../../formats/csv/header.js';
import { rowParser } from '../../formats/csv/rows.js';
import { firstRecordEnd, lastRecordEnd } from '../../formats/csv/scanner.js';
import { QUOTES_AS_TEXT } from '../../formats/csv/stray-quotes.js';
import type { Format } from '../../formats/text/blocks.js';
import { encodingNamed } from '../../formats/text/encoding.js';
import { type FileOptions, sourceFor } from './file-source.js';

/** The columns to read, by their names in the header. */
export type CsvColumns = Readonly<Record<string, CsvColumnType>>;

type BaseValue<Type> = Type extends keyof ColumnValues ? ColumnValues[Type] : Decimal;
type CellValue<Type> = Type extends `${infer Base}?` ? BaseValue<Base> | null : BaseValue<Type>;

/** A record of `csv()`. Times are milliseconds since 1970, and an empty cell is `null` if its type ends in `?`. */
export type CsvRow<Columns extends CsvColumns> = { -readonly [Name in keyof Columns]: CellValue<Columns[Name]> } & {};

/** How `csv()` reads its files. Those for writing CSV are `CsvFilesOptions`. */
export interface CsvOptions extends FileOptions {
  /** The zone of times that name none, such as `'Europe/Berlin'` or `'+08:00'`. The default is UTC. */
  zone?: string;
  /** Whether `01/02/2026` starts with the day or the month. Without it, such a date is a reject. */
  dateOrder?: 'dmy' | 'mdy';
  /** The decimal mark. Without it, a number that could be read either way, such as `1,234`, is a reject. */
  decimal?: '.' | ',';
  /** One character. The default is whichever of comma, semicolon, tab and `|` the header uses. */
  separator?: string;
  /**
   * `false` makes every double quote plain text, as in most tab-separated files. `true` confirms that quotes enclose
   * cells. Without it they do, but a cell that joins lines which each look like a whole row is a reject.
   */
  quote?: boolean;
}

const COLUMN_TYPES: readonly (keyof ColumnValues)[] = [
  'string',
  'int',
  'float',
  'bigint',
  'boolean',
  'time',
  'time:s',
  'time:ms',
];

/** Reads the named columns of the CSV files that `glob` matches, or of standard input if it is `'-'`. */
export function csv<const Columns extends CsvColumns>(
  glob: string,
  columns: Columns,
  options: CsvOptions = {},
): BlockSource<CsvRow<Columns>> {
  return sourceFor(glob, csvFormat(columns, options), options);
}

export function csvFormat<const Columns extends CsvColumns>(
  columns: Columns,
  options: CsvOptions,
): Format<CsvRow<Columns>, CsvLayout> {
  checkColumns(columns);
  checkCsvOptions(options);
  const { zone, dateOrder, decimal, separator, quote } = options;
  const names = Object.keys(columns);
  const encoding = encodingNamed(options.encoding);
  return {
    encoding,
    header: (bytes, isEnd, file) => findHeader(bytes, { columns: names, separator, quote, encoding, file, isEnd }),
    cut: lastRecordEnd,
    cutOne: firstRecordEnd,
    endlessHint:
      quote === false
        ? 'Check that the file has line ends.'
        : `Most likely a quote in it is never closed. ${QUOTES_AS_TEXT}`,
    parse: rowParser(columns, { zone: zoneNamed(zone), dateOrder, decimal, encoding }, quote),
  };
}

function checkColumns(columns: CsvColumns): void {
  if (typeof columns !== 'object' || columns === null || Array.isArray(columns) || Object.keys(columns).length === 0) {
    const example = "{ shop: 'string', cents: 'int' }";
    throw new MillraceError(`csv() needs the columns to read, such as ${example}, but got ${show(columns)}.`);
  }
  for (const [name, type] of Object.entries(columns)) {
    const base = typeof type === 'string' ? type.replace(/\?$/, '') : '';
    if (COLUMN_TYPES.some((known) => base === known) || DecimalColumn.of(base) !== undefined) continue;
    const fix = `Use one of ${COLUMN_TYPES.join(', ')}, decimal(1 to 38,scale), with ? at its end if a cell may be empty.`;
    throw new MillraceError(`The column ${show(name)} has the unknown type ${show(type)}. ${fix}`);
  }
}

function checkCsvOptions(options: CsvOptions): void {
  checkOptions('csv()', options, [
    'zone',
    'dateOrder',
    'decimal',
    'separator',
    'quote',
    'encoding',
    'follow',
    'sameContent',
  ]);
  const check = (name: keyof CsvOptions, isValid: boolean, expected: string): void => {
    if (options[name] === undefined || isValid) return;
    throw new MillraceError(`The ${name} option of csv() must be ${expected}, but is ${show(options[name])}.`);
  };
  check('dateOrder', options.dateOrder === 'dmy' || options.dateOrder === 'mdy', "'dmy' or 'mdy'");
  check('decimal', options.decimal === '.' || options.decimal === ',', "'.' or ','");
  check('quote', typeof options.quote === 'boolean', 'true or false');
  check('separator', isSeparator(options.separator), 'a tab or one ASCII punctuation mark other than a double quote');
}
