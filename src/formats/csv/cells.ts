import { isAscii } from 'node:buffer';
import { BadCell, checkShort } from '../cells/bad-cell.js';
import { EXACT_DIGITS, POWERS_OF_TEN } from '../cells/exact-digits.js';
import {
  type DecimalMark,
  type NumberStyle,
  numberStyleOf,
  parseExactText,
  parseFloatText,
  parseWholeText,
} from '../cells/number-text.js';
import { parseIsoBytes, parseTimeText, type TimeStyle } from '../cells/time-text.js';
import { decimalText } from '../parquet/spelling.js';
import { type Encoding, isGarbled, notValid } from '../text/encoding.js';
import type { DecimalColumn } from './decimals.js';
import type { CsvLayout } from './header.js';
import { CsvScanner } from './scanner.js';

/** What each type of column gives. Times are epoch milliseconds. */
export interface ColumnValues {
  string: string;
  int: number;
  float: number;
  bigint: bigint;
  boolean: boolean;
  time: number;
  'time:s': number;
  'time:ms': number;
}

type BaseType = keyof ColumnValues | `decimal(${number},${number})`;

/** A trailing `?` makes an empty cell `null`. A decimal is text, so that it stays exact. */
export type CsvColumnType = BaseType | `${BaseType}?`;

export interface CellStyle extends TimeStyle {
  readonly decimal: DecimalMark | undefined;
  readonly encoding: Encoding;
}

/** V8 copies a substring shorter than this. A longer one is a view that would keep the whole block alive. */
const SHORTEST_VIEW = 13;
const YEAR_10000_MS = Date.UTC(10_000, 0);
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', '1'].map((text) => [text, true] as const),
  ...['false', 'f', 'no', 'n', '0'].map((text) => [text, false] as const),
]);

/**
 * Reads the cells of the record just scanned as values, or throws `BadCell`. Each method reads the usual spelling
 * from bytes, and leaves the rest to a general parser of text.
 */
export class CsvCells extends CsvScanner {
  /** The last cell that was read as text, and so the one that a `BadCell` is about. */
  suspect = 0;
  private readonly latin1: string;
  private readonly isAllAscii: boolean;
  private readonly numberStyle: NumberStyle;
  private readonly decimalByte: number;

  constructor(
    bytes: Buffer,
    layout: CsvLayout,
    private readonly style: CellStyle,
  ) {
    super(bytes, layout);
    this.latin1 = bytes.toString('latin1');
    this.isAllAscii = isAscii(bytes);
    this.numberStyle = numberStyleOf(style.decimal, layout.separator);
    this.decimalByte = (style.decimal ?? '.').charCodeAt(0);
  }

  isEmpty(cell: number): boolean {
    return this.starts[cell] === this.ends[cell];
  }

  string(cell: number): string {
    const start = this.starts[cell]!;
    const end = this.ends[cell]!;
    if (end - start < SHORTEST_VIEW && !this.escaped[cell] && (this.isAllAscii || this.isAsciiRange(start, end))) {
      return this.latin1.substring(start, end);
    }
    this.suspect = cell;
    const text = this.text(cell);
    if (!this.isAllAscii && isGarbled(text, this.bytes, start, end)) throw new BadCell(notValid(this.style.encoding));
    return text;
  }

  int(cell: number): number {
    const plain = this.plainInt(cell);
    if (!Number.isNaN(plain)) return plain;
    const value = Number(parseWholeText(this.filledText(cell), this.style.decimal));
    if (Number.isSafeInteger(value)) return value;
    throw new BadCell("is beyond what a number holds exactly (2^53 - 1). Read the column as 'bigint' or 'string'.");
  }

  bigint(cell: number): bigint {
    const plain = this.plainInt(cell);
    if (!Number.isNaN(plain)) return BigInt(plain);
    const text = this.filledText(cell);
    return /^-?\d+$/.test(text) ? BigInt(text) : parseWholeText(text, this.style.decimal);
  }

  float(cell: number): number {
    const plain = this.plainFloat(cell);
    if (!Number.isNaN(plain)) return plain;
    const text = this.filledText(cell);
    // A double printed in full has more digits than the fast path takes, and is too common to leave to the slow one.
    const isLong = this.style.decimal !== ',' && /^-?\d{1,20}\.\d{4,}$/.test(text);
    return isLong ? Number(text) : parseFloatText(text, this.numberStyle);
  }

  decimal(cell: number, column: DecimalColumn): string {
    const units = column.unitsOf(this.plainFloat(cell));
    if (Number.isNaN(units)) return column.textOf(parseExactText(this.filledText(cell), this.numberStyle));
    return units !== 0 && this.isCanonical(cell, column.scale) ? this.string(cell) : decimalText(units, column.scale);
  }

  boolean(cell: number): boolean {
    const value = BOOLEANS.get(this.filledText(cell).toLowerCase());
    if (value === undefined) throw new BadCell('is not a boolean. Write true or false, yes or no, or 1 or 0.');
    return value;
  }

  time(cell: number): number {
    const plain = parseIsoBytes(this.bytes, this.starts[cell]!, this.ends[cell]!, this.style.zone);
    return Number.isNaN(plain) ? parseTimeText(this.filledText(cell), this.style) : plain;
  }

  'time:s'(cell: number): number {
    const plain = this.plainInt(cell) * 1000;
    return Math.abs(plain) < YEAR_10000_MS ? plain : this.epochMs(cell, 3, "Is the column 'time:ms'?");
  }

  'time:ms'(cell: number): number {
    const plain = this.plainInt(cell);
    return Math.abs(plain) < YEAR_10000_MS ? plain : this.epochMs(cell, 0, 'Does it count a finer unit?');
  }

  private epochMs(cell: number, shift: number, question: string): number {
    const text = this.filledText(cell);
    if (/\d[-/:]\d/.test(text)) throw new BadCell("is a date as text. Read the column as 'time'.");
    if (/^[\d.,]{1,9}e\+?\d+$/i.test(text)) {
      throw new BadCell('has an exponent, and so may have lost digits. Write it in full.');
    }
    const timeMs = Math.floor(parseFloatText(text, this.numberStyle, shift));
    if (Math.abs(timeMs) >= YEAR_10000_MS) throw new BadCell(`is thousands of years away. ${question}`);
    return timeMs;
  }

  private filledText(cell: number): string {
    this.suspect = cell;
    const text = this.string(cell).trim();
    if (text === '') throw new BadCell("is empty. To allow that, end the column's type with ?, as in 'int?'.");
    checkShort(text);
    return text;
  }

  private isAsciiRange(start: number, end: number): boolean {
    for (let at = start; at < end; at++) if (this.bytes[at]! > 0x7f) return false;
    return true;
  }

  /** Whether a cell that `plainFloat` reads has a point before `scale` decimals, and a whole part that is not padded. */
  private isCanonical(cell: number, scale: number): boolean {
    const { bytes } = this;
    const start = this.starts[cell]!;
    const first = bytes[start] === MINUS ? start + 1 : start;
    const point = this.ends[cell]! - scale - 1;
    return point > first && bytes[point] === POINT && (bytes[first] !== ZERO || point === first + 1);
  }

  /** NaN unless the cell is a few digits, perhaps after a minus. */
  private plainInt(cell: number): number {
    const { bytes } = this;
    const end = this.ends[cell]!;
    let at = this.starts[cell]!;
    const isNegative = at < end && bytes[at] === MINUS;
    if (isNegative) at++;
    if (at === end || end - at > EXACT_DIGITS) return Number.NaN;
    let value = 0;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit < 0 || digit > 9) return Number.NaN;
      value = value * 10 + digit;
    }
    return isNegative ? 0 - value : value;
  }

  /** NaN unless the cell is a few digits, perhaps after a minus, with at most a decimal mark among them. */
  private plainFloat(cell: number): number {
    const { bytes, decimalByte } = this;
    const end = this.ends[cell]!;
    let at = this.starts[cell]!;
    const isNegative = at < end && bytes[at] === MINUS;
    if (isNegative) at++;
    if (at === end || end - at > EXACT_DIGITS) return Number.NaN;
    let digits = 0;
    let decimals = 0;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
      else if (bytes[at] === decimalByte && decimals === 0 && at + 1 < end) decimals = end - at - 1;
      else return Number.NaN;
    }
    if (decimals === 3 && this.numberStyle.doubtsPoint) return Number.NaN;
    return (isNegative ? -digits : digits) / POWERS_OF_TEN[decimals]!;
  }
}
