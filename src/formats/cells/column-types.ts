/** The types that a source of text declares for its columns, and how each one is read from text. */
import { MAX_TIME_MS } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { parseTimestamp, shortestFloat, timestampText } from '../parquet/spelling.js';
import type { FileColumnType, Value } from '../parquet/types.js';
import { BadCell } from './bad-cell.js';
import { parseDateText, parseTimestampText } from './date-text.js';
import { DecimalColumn } from './decimals.js';
import { type NumberStyle, parseExactText, parseFloatText, parseWholeText } from './number-text.js';
import { parseTimeText, type TimeStyle } from './time-text.js';
import { zoneNamed } from './zone.js';

type FineEpoch = 'time:us' | 'time:ns';

/** A trailing `?` makes an empty cell `null`. Dates, timestamps and decimals are text, so that they stay exact. */
export type CsvColumnType = Exclude<FileColumnType, 'bytes' | 'bytes?'> | FineEpoch | `${FineEpoch}?`;

/** The columns to read, by their names in the header. */
export type CsvColumns = Readonly<Record<string, CsvColumnType>>;

type CellValue<Type> = Type extends FineEpoch ? number : Type extends `${FineEpoch}?` ? number | null : Value<Type>;

/** A record of `csv()`. Times are milliseconds since 1970, and an empty cell is `null` if its type ends in `?`. */
export type CsvRow<Columns extends CsvColumns> = { -readonly [Name in keyof Columns]: CellValue<Columns[Name]> } & {};

export interface TextStyle extends TimeStyle, NumberStyle {}

/** Takes text that is trimmed and not empty, and throws `BadCell`. */
export type TextParser = (text: string, style: TextStyle) => unknown;

export const YEAR_10000_MS: number = Date.UTC(10_000, 0);

const UTC = zoneNamed(undefined);
const NULL_MARKER = /^(?:#?n\/a|na|null|none|\\N)$/i;
const NOT_FINITE = /^(?:[+-]?(nan)|([+-]?)(?:inf|infinity|∞))$/i;
const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', '1'].map((text) => [text, true] as const),
  ...['false', 'f', 'no', 'n', '0'].map((text) => [text, false] as const),
]);

const PARSERS: Readonly<Record<string, TextParser>> = {
  string: (text) => text,
  boolean: (text) =>
    BOOLEANS.get(text.toLowerCase()) ?? refuse('is not a boolean. Write true or false, yes or no, or 1 or 0.'),
  int: parseInteger,
  int32: narrowInteger(32),
  int16: narrowInteger(16),
  int8: narrowInteger(8),
  bigint: (text, { decimal }) => (/^-?\d+$/.test(text) ? BigInt(text) : parseWholeText(text, decimal)),
  float: parseDouble,
  float32: parseSingle,
  time: parseTimeText,
  'time:s': epoch(3, "Is the column 'time:ms'?"),
  'time:ms': epoch(0, "Is the column 'time:us' or 'time:ns'?"),
  'time:us': epoch(-3, "Is the column 'time:ns'?"),
  'time:ns': epoch(-6, 'Mend the cell.'),
  date: parseDateText,
};

/** What R, spreadsheets, Python and databases write for a missing value. */
export function isNullMarker(text: string): boolean {
  return NULL_MARKER.test(text);
}

export function baseOf(type: string): string {
  return type.replace(/\?$/, '');
}

/** Undefined if there is no such type. `base` has no `?`. */
export function textParserOf(base: string): TextParser | undefined {
  if (Object.hasOwn(PARSERS, base)) return PARSERS[base];
  if (/^timestamp\(\d\)$/.test(base)) return timestamp(Number(base.at(-2)));
  const column = DecimalColumn.of(base);
  return column && ((text, style) => column.textOf(parseExactText(text, style)));
}

/** Throws for text that stands for no value, in a column that needs one. */
export function checkFilled(text: string): void {
  if (text !== '' && !isNullMarker(text)) return;
  refuse(
    `${text === '' ? 'is empty' : 'stands for no value'}. To allow that, end the column's type with ?, as in 'int?'.`,
  );
}

export function checkColumns(source: string, columns: CsvColumns): void {
  if (typeof columns !== 'object' || columns === null || Array.isArray(columns) || Object.keys(columns).length === 0) {
    const example = "{ shop: 'string', cents: 'int' }";
    throw new MillraceError(`${source} needs the columns to read, such as ${example}, but got ${show(columns)}.`);
  }
  for (const [name, type] of Object.entries(columns)) {
    if (typeof type === 'string' && textParserOf(baseOf(type)) !== undefined) continue;
    const types = [...Object.keys(PARSERS), 'timestamp(0 to 9)', 'decimal(1 to 38,scale)'].join(', ');
    const fix = `Use one of ${types}, with ? at its end if a cell may be empty.`;
    throw new MillraceError(`The column ${show(name)} has the unknown type ${show(type)}. ${fix}`);
  }
}

function parseInteger(text: string, { decimal }: NumberStyle): number {
  const value = Number(parseWholeText(text, decimal));
  if (Number.isSafeInteger(value)) return value;
  return refuse("is beyond what a number holds exactly (2^53 - 1). Read the column as 'bigint' or 'string'.");
}

function narrowInteger(bits: number): TextParser {
  const limit = 2 ** (bits - 1);
  return (text, style) => {
    const value = parseInteger(text, style);
    return value >= -limit && value < limit ? value : refuse(`does not fit in ${bits} bits. Read the column as 'int'.`);
  };
}

function parseDouble(text: string, style: NumberStyle): number {
  // A double printed in full has more digits than a reader of bytes takes, and is too common for the general parser.
  if (style.decimal !== ',' && /^-?\d{1,20}\.\d{4,}$/.test(text)) return Number(text);
  const [word, nan, sign] = NOT_FINITE.exec(text) ?? [];
  if (word === undefined) return parseFloatText(text, style);
  return nan ? Number.NaN : sign === '-' ? -Infinity : Infinity;
}

function parseSingle(text: string, style: NumberStyle): number {
  const value = parseDouble(text, style);
  const rounded = Math.fround(value);
  if (Number.isFinite(rounded)) return shortestFloat(rounded);
  return Number.isFinite(value) ? refuse("is too large for 32 bits. Read the column as 'float'.") : value;
}

/** A count times ten to the power of `shift` is milliseconds. The digits after those are dropped, and never rounded. */
function epoch(shift: number, question: string): TextParser {
  return (text, style) => {
    if (/\d[-/:]\d/.test(text)) refuse("is a date as text. Read the column as 'time'.");
    if (/^[\d.,]{1,9}e\+?\d+$/i.test(text)) refuse('has an exponent, and so may have lost digits. Write it in full.');
    const [whole, fraction = ''] = parseExactText(text, style, shift).split('.');
    const timeMs = Number(whole) - (whole!.startsWith('-') && /[1-9]/.test(fraction) ? 1 : 0);
    // A sign and a zero, as in ISO 8601's expanded years, say that so large a count is meant.
    const mostMs = /^[+-]0\d/.test(text) ? MAX_TIME_MS : YEAR_10000_MS - 1;
    return Math.abs(timeMs) <= mostMs ? timeMs + 0 : refuse(`is thousands of years away. ${question}`);
  };
}

/** A timestamp has no zone: it holds what the clock on the wall showed. */
function timestamp(precision: number): TextParser {
  return (text, { dateOrder }) => {
    const ticks = parseTimestamp(parseTimestampText(text, { zone: UTC, dateOrder }), precision);
    if (ticks !== undefined) return timestampText(ticks, precision);
    return refuse(`has more than ${precision} digits after the second. Declare a larger precision.`);
  };
}

function refuse(problem: string): never {
  throw new BadCell(problem);
}
