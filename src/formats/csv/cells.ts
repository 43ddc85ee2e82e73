import { isAscii } from 'node:buffer';
import { BadCell, checkShort } from '../cells/bad-cell.js';
import { checkFilled, isNullMarker, type TextParser, type TextStyle, YEAR_10000_MS } from '../cells/column-types.js';
import type { DecimalColumn } from '../cells/decimals.js';
import { EXACT_DIGITS, POWERS_OF_TEN } from '../cells/exact-digits.js';
import { numberStyleOf } from '../cells/number-text.js';
import { IsoTimes } from '../cells/time-text.js';
import { decimalText } from '../parquet/spelling.js';
import { type Encoding, isGarbled, notValid } from '../text/encoding.js';
import { holeEnd } from '../text/holes.js';
import { unguarded } from './formulas.js';
import type { CsvLayout } from './header.js';
import { CsvScanner } from './scanner.js';

export interface CellStyle extends TextStyle {
  readonly encoding: Encoding;
  readonly nullAs: string | undefined;
}

/** V8 copies a substring shorter than this. A longer one is a view that would keep the whole block alive. */
const SHORTEST_VIEW = 13;
const QUOTE = 0x22;
const APOSTROPHE = 0x27;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

/**
 * Reads the cells of the record just scanned as values, or throws `BadCell`. A method that is named for a type
 * reads the usual spelling from bytes, and leaves the rest to that type's parser of text.
 */
export class CsvCells extends CsvScanner {
  /** The last cell that was read as text, and so the one that a `BadCell` is about. */
  suspect = 0;
  /** The block, with a character for each byte. */
  readonly latin1: string;
  readonly isAllAscii: boolean;
  private readonly style: CellStyle;
  private readonly times: IsoTimes;
  private readonly decimalByte: number;
  /** The option `nullAs`, with a character for each byte. */
  private readonly nullAs: string | undefined;
  private readonly hasGuards: boolean;

  constructor(bytes: Buffer, layout: CsvLayout, style: CellStyle) {
    super(bytes, layout);
    this.latin1 = bytes.toString('latin1');
    this.isAllAscii = isAscii(bytes);
    this.style = { ...style, ...numberStyleOf(style.decimal, layout.separator) };
    this.times = new IsoTimes(style.zone, bytes);
    this.decimalByte = (style.decimal ?? '.').charCodeAt(0);
    // In a file of one column, `""` is the only way to write an empty cell.
    const { nullAs = layout.mark !== undefined && layout.cellCount > 1 ? '' : undefined } = style;
    this.nullAs = nullAs === undefined ? undefined : Buffer.from(nullAs).toString('latin1');
    this.hasGuards = layout.mark === 'escape';
  }

  skipHole(): void {
    this.offset = holeEnd(this.latin1, this.offset);
  }

  isNullText(cell: number): boolean {
    return this.nullAs === undefined ? this.starts[cell] === this.ends[cell] : this.isNullAs(cell);
  }

  /** For a column that is not text. */
  isNull(cell: number): boolean {
    const start = this.starts[cell]!;
    const end = this.ends[cell]!;
    if (start === end || (this.nullAs !== undefined && this.isNullAs(cell))) return true;
    const first = this.bytes[start]!;
    if (first >= MINUS && first <= ZERO + 9) return false;
    return this.isBlank(cell) || isNullMarker(this.latin1.substring(start, end).trim());
  }

  string(cell: number): string {
    const start = this.starts[cell]!;
    const end = this.ends[cell]!;
    const mayBeGuarded = this.hasGuards && this.bytes[start] === APOSTROPHE && this.bytes[start - 1] === QUOTE;
    const isShort = end - start < SHORTEST_VIEW && !this.escaped[cell] && !mayBeGuarded;
    if (isShort && (this.isAllAscii || this.isAsciiRange(start, end))) return this.latin1.substring(start, end);
    this.suspect = cell;
    const text = this.text(cell);
    if (!this.isAllAscii && isGarbled(text, this.bytes, start, end)) throw new BadCell(notValid(this.style.encoding));
    return mayBeGuarded ? unguarded(text) : text;
  }

  int(cell: number, parse: TextParser): unknown {
    const plain = this.plainInt(cell, 0);
    return Number.isNaN(plain) ? this.parsed(cell, parse) : plain;
  }

  bigint(cell: number, parse: TextParser): unknown {
    const plain = this.plainInt(cell, 0);
    return Number.isNaN(plain) ? this.parsed(cell, parse) : BigInt(plain);
  }

  float(cell: number, parse: TextParser): unknown {
    const plain = this.plainFloat(cell);
    return Number.isNaN(plain) ? this.parsed(cell, parse) : plain;
  }

  decimal(cell: number, parse: TextParser, column: DecimalColumn): unknown {
    const units = column.unitsOf(this.plainFloat(cell));
    if (Number.isNaN(units)) return this.parsed(cell, parse);
    return units !== 0 && this.isCanonical(cell, column.scale) ? this.string(cell) : decimalText(units, column.scale);
  }

  time(cell: number, parse: TextParser): unknown {
    const plain = this.times.whole(this.starts[cell]!, this.ends[cell]!);
    return Number.isNaN(plain) ? this.parsed(cell, parse) : plain;
  }

  /** A count times ten to the power of `shift` is milliseconds. */
  epoch(cell: number, parse: TextParser, shift: number): unknown {
    const plain = shift > 0 ? this.plainInt(cell, 0) * POWERS_OF_TEN[shift]! : this.plainInt(cell, -shift);
    return Math.abs(plain) < YEAR_10000_MS ? plain : this.parsed(cell, parse);
  }

  parsed(cell: number, parse: TextParser): unknown {
    this.suspect = cell;
    const text = this.string(cell).trim();
    checkShort(text);
    checkFilled(text);
    return parse(text, this.style);
  }

  private isNullAs(cell: number): boolean {
    const start = this.starts[cell]!;
    const nullAs = this.nullAs!;
    const isQuoted = this.dialect.hasQuoting && this.bytes[start - 1] === QUOTE;
    return !isQuoted && this.ends[cell]! - start === nullAs.length && this.latin1.startsWith(nullAs, start);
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

  /** NaN unless the cell is a few digits, perhaps after a minus. Its last `dropped` digits do not count. */
  private plainInt(cell: number, dropped: number): number {
    const { bytes } = this;
    const end = this.ends[cell]!;
    const keptEnd = end - dropped;
    let at = this.starts[cell]!;
    const isNegative = dropped === 0 && at < end && bytes[at] === MINUS;
    if (isNegative) at++;
    if (at >= keptEnd || keptEnd - at > EXACT_DIGITS) return Number.NaN;
    let value = 0;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit < 0 || digit > 9) return Number.NaN;
      if (at < keptEnd) value = value * 10 + digit;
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
    if (decimals === 3 && this.style.doubtsPoint) return Number.NaN;
    return (isNegative ? -digits : digits) / POWERS_OF_TEN[decimals]!;
  }
}
