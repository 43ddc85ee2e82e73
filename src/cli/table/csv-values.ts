/** A column's cells in CSV. The types that `csv()` lacks are read as text, and then by its rules for numbers and times. */
import { BadCell } from '../../connectors/files/bad-cell.js';
import type { CsvOptions } from '../../connectors/files/csv.js';
import type { ColumnType } from '../../connectors/files/csv-cells.js';
import { type NumberStyle, parseFloatText } from '../../connectors/files/number-text.js';
import { parseTimeText, type TimeStyle } from '../../connectors/files/time-text.js';
import { zoneNamed } from '../../connectors/files/zone.js';
import type { Column } from '../../connectors/paimon/format/schema.js';
import { dateText } from '../../connectors/parquet/spelling.js';
import { ms } from '../../core/duration.js';
import { baseTypeOf, readerOf } from './values.js';

export interface CellReader {
  readonly type: ColumnType;
  /** For what is read as text. It throws `BadCell`. */
  readonly convert?: (text: string | null) => unknown;
}

const DAY_MS = ms('1d');

export function cellReaderOf(column: Column, { zone, dateOrder, decimal }: CsvOptions, separator: string): CellReader {
  const { type, isNullable } = column;
  const mark = isNullable ? '?' : '';
  const fromText = (parse: (text: string) => unknown): CellReader => ({
    type: `string${mark}`,
    convert(cell) {
      const text = cell?.trim() ?? '';
      if (text === '' && isNullable) return null;
      if (text === '' && type.kind !== 'bytes') throw new BadCell('is empty, and the column cannot be null.');
      return parse(text);
    },
  });
  // A column without a zone holds what the clock on the wall showed.
  const times = { zone: zoneNamed(type.kind === 'timestamp' && type.isZoned ? zone : undefined), dateOrder };
  switch (type.kind) {
    case 'string':
    case 'boolean':
      return { type: `${type.kind}${mark}` };
    case 'integer':
      return { type: `${type.bits === 64 ? 'bigint' : 'int'}${mark}` };
    case 'float':
    case 'double':
      return { type: `float${mark}` };
    case 'decimal': {
      const numbers = { decimal, doubtsPoint: decimal === undefined && separator === ';' };
      return fromText((text) => decimalIn(text, numbers));
    }
    case 'date':
      return fromText((text) => dateIn(text, times));
    case 'timestamp':
      return baseTypeOf(column) === 'time' ? { type: `time${mark}` } : fromText((text) => timestampIn(text, times));
    case 'bytes': {
      const { read, wanted } = readerOf(column);
      return fromText((text) => read(text) ?? refuse(`is not ${wanted}.`));
    }
  }
}

function refuse(problem: string): never {
  throw new BadCell(problem);
}

/** A float would lose digits, so it serves only to tell which mark is the decimal one. */
function decimalIn(text: string, style: NumberStyle): string {
  const value = parseFloatText(text, style);
  if (/e/i.test(text)) refuse('has an exponent, and so may have lost digits. Write it in full.');
  const bare = text.replace('\u2212', '-').replace(/[^-\d.,]/g, '');
  const withPoint = bare.replaceAll(',', '');
  return Number(withPoint) === value ? withPoint : bare.replaceAll('.', '').replace(',', '.');
}

function dateIn(text: string, style: TimeStyle): string {
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return text;
  const day = parseTimeText(text, style) / DAY_MS;
  return Number.isInteger(day) ? dateText(day) : refuse('has a time of day, and the column holds dates.');
}

function timestampIn(text: string, style: TimeStyle): string {
  const belowMs = /:\d\d[.,]\d{3}(\d+)/.exec(text)?.[1] ?? '';
  return new Date(parseTimeText(text, style)).toISOString().slice(0, -1) + belowMs;
}
