/**
 * Most lines of a file are a row whose cells have their usual spellings. Code that is generated for the file's layout
 * reads such a line in one pass, and leaves any other line to the general path in `rows.ts`, which says what is wrong.
 */
import { generate, property } from '../../base/generate.js';
import { YEAR_10000_MS } from '../cells/column-types.js';
import { EXACT_DIGITS, POWERS_OF_TEN } from '../cells/exact-digits.js';
import { numberStyleOf } from '../cells/number-text.js';
import { IsoTimes } from '../cells/time-text.js';
import { TextCursor } from '../text/cursor.js';
import type { CellReader } from './cell-readers.js';
import type { CellStyle, CsvCells } from './cells.js';
import type { CsvLayout } from './header.js';

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const MINUS = 0x2d;
/** No usual spelling of a number or a time has one of these, but for a decimal comma. */
const SEPARATORS = ',;\t|';
/** V8 does not optimize a function for many more. */
const MAX_COLUMNS = 128;

/** Reads the line at `line.at` and moves to the next, or returns undefined or throws `BadCell`, wherever it then is. */
export type ReadPlainLine<Row> = (line: PlainLine, cells: CsvCells) => Row | undefined;

/**
 * A method that is named for a type reads the cell at `at` and moves to its end, or returns NaN (for text and booleans, undefined)
 * and stays. The line must end in LF, which stops every loop.
 */
export class PlainLine extends TextCursor {
  /** The block's last LF, or -1. */
  readonly lastEnd: number;
  private readonly separator: number;
  private readonly decimalByte: number;
  private readonly doubtsPoint: boolean;
  private readonly times: IsoTimes;

  constructor(
    private readonly cells: CsvCells,
    style: CellStyle,
  ) {
    super(cells.bytes, cells.latin1);
    this.lastEnd = cells.latin1.lastIndexOf('\n');
    this.separator = cells.dialect.separator;
    const mark = (style.decimal ?? '.').charCodeAt(0);
    this.decimalByte = mark === this.separator ? -1 : mark;
    this.doubtsPoint = numberStyleOf(style.decimal, this.separator).doubtsPoint;
    this.times = new IsoTimes(style.zone, cells.bytes);
  }

  /** False if the line has no LF, or may be blank or begin with a hole. */
  begins(): boolean {
    const { bytes, at } = this;
    if (at >= this.lastEnd) return false;
    const first = bytes[at]!;
    return first === QUOTE ? bytes[at + 1]! > QUOTE : first > SPACE && first !== this.separator;
  }

  /** Moves past the line end, if that is what follows. */
  ends(): boolean {
    const at = this.bytes[this.at] === CR ? this.at + 1 : this.at;
    this.at = at + 1;
    return this.bytes[at] === LF;
  }

  /** Moves to the end of any cell, and notes its bounds in `cells`. False if it has a fault or a line end. */
  scan(cell: number): boolean {
    const { cells } = this;
    this.at = cells.scanCell(this.at, cell);
    return cells.fault === undefined && !cells.hasQuotedLineEnd && this.at <= this.lastEnd;
  }

  /** As `scan`, for a cell that is not read. */
  skip(): boolean {
    if (this.bytes[this.at] === QUOTE) return this.scan(0);
    this.at = this.bareEnd();
    return true;
  }

  text(): string | undefined {
    const start = this.at;
    if (this.bytes[start] === QUOTE) return undefined;
    const end = this.bareEnd();
    if (end === start || !this.cells.isAllAscii) return undefined;
    this.at = end;
    return this.ascii(start, end);
  }

  boolean(): boolean | undefined {
    const start = this.at;
    const value = this.truth();
    if (this.isAtCellEnd()) return value;
    this.at = start;
    return undefined;
  }

  int(): number {
    const start = this.at;
    const isNegative = this.bytes[start] === MINUS;
    const first = isNegative ? start + 1 : start;
    this.at = first;
    const size = this.digits(0);
    return this.at > first && this.at - first <= EXACT_DIGITS && this.isAtCellEnd()
      ? isNegative
        ? 0 - size
        : size
      : this.missed(start);
  }

  epochMs(): number {
    const start = this.at;
    const timeMs = this.int();
    return Math.abs(timeMs) < YEAR_10000_MS ? timeMs : this.missed(start);
  }

  float(): number {
    const start = this.at;
    const isNegative = this.bytes[start] === MINUS;
    const first = isNegative ? start + 1 : start;
    this.at = first;
    let digits = this.digits(0);
    let decimals = 0;
    if (this.bytes[this.at] === this.decimalByte) {
      const fraction = ++this.at;
      digits = this.digits(digits);
      decimals = this.at - fraction;
      if (decimals === 0 || (decimals === 3 && this.doubtsPoint)) return this.missed(start);
    }
    if (this.at === first || this.at - first > EXACT_DIGITS || !this.isAtCellEnd()) return this.missed(start);
    return (isNegative ? -digits : digits) / POWERS_OF_TEN[decimals]!;
  }

  time(): number {
    const start = this.at;
    const timeMs = this.times.read(start, this.lastEnd);
    if (Number.isNaN(timeMs)) return timeMs;
    this.at = this.times.end;
    return this.isAtCellEnd() ? timeMs : this.missed(start);
  }

  private bareEnd(): number {
    const { bytes, separator } = this;
    for (let { at } = this; ; at++) {
      const byte = bytes[at]!;
      if (byte === separator || (byte <= CR && (byte === LF || byte === CR))) return at;
    }
  }

  private isAtCellEnd(): boolean {
    const byte = this.bytes[this.at];
    return byte === this.separator || byte === LF || byte === CR;
  }

  private missed(start: number): number {
    this.at = start;
    return Number.NaN;
  }
}

/** Undefined for a layout in which no line is plain. `readers` are in the order of `layout.cells`. */
export function plainLineReader<Row>(
  readers: readonly CellReader[],
  layout: CsvLayout,
): ReadPlainLine<Row> | undefined {
  const { separator, cellCount, cells } = layout;
  if (layout.padsStart || layout.padsEnd || layout.hasBackslashes || layout.hasTrailingSeparator) return undefined;
  if (!SEPARATORS.includes(String.fromCharCode(separator))) return undefined;
  if (readers.length > MAX_COLUMNS || new Set(cells).size < cells.length) return undefined;
  if (cells.some((cell) => cell >= cellCount)) return undefined;
  const passSeparator = `if (bytes[line.at++] !== ${separator}) return;`;
  const skip = 'if (!line.skip()) return;';
  const steps: string[] = [];
  for (let cell = 0; cell < cellCount; cell++) {
    const column = cells.indexOf(cell);
    if (column !== -1) {
      steps.push(cellCode(readers[column]!, column, cell));
      continue;
    }
    const first = cell;
    while (cell + 1 < cellCount && !cells.includes(cell + 1)) cell++;
    steps.push(cell > first ? `for (let n = ${first}; n < ${cell}; n++) { ${skip} ${passSeparator} } ${skip}` : skip);
  }
  const fields = readers.map(({ name }, column) => `${property(name)}: value${column}`);
  return generate(
    Object.fromEntries(readers.map(({ read }, column) => [`read${column}`, read])),
    `return function readPlainLine(line, cells) {
      const { bytes } = line;
      if (!line.begins()) return;
      ${steps.join(`\n${passSeparator}\n`)}
      return line.ends() ? { ${fields.join(', ')} } : undefined;
    };`,
  );
}

function cellCode({ usual }: CellReader, column: number, cell: number): string {
  const value = `value${column}`;
  const anyCell = `if (!line.scan(${cell})) return; ${value} = read${column}(cells, ${cell});`;
  if (usual === undefined) return `let ${value}; ${anyCell}`;
  return `let ${value} = line.${usual}(); if (${usual === 'text' || usual === 'boolean' ? `${value} === undefined` : `${value} !== ${value}`}) { ${anyCell} }`;
}
