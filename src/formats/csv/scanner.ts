/**
 * CSV's grammar, twice: `CsvScanner` finds every cell, and `lastRecordEnd` and `firstRecordEnd` only where to cut.
 * They must agree. A quote opens a cell only as its first character; anywhere else outside quotes it is text.
 */
import { MAX_CELLS } from '../text/limits.js';
import { firstLineEnd, lastLineEnd } from '../text/lines.js';
import { unescaped } from './escapes.js';

// V8 folds a module's own constants into the scanning loop, but loads an imported one for every byte.
const LF = 0x0a;
const CR = 0x0d;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const TAB = 0x09;
const LAST_CELL = MAX_CELLS - 1;

export interface Dialect {
  /** The separator's byte. */
  readonly separator: number;
  /** Whether spaces before a cell are layout, as in `a, "b", c`, and whether those after it are. */
  readonly padsStart: boolean;
  readonly padsEnd: boolean;
  /** Whether a quote can open a cell. Otherwise every quote is text. */
  readonly hasQuoting: boolean;
  /** Whether a backslash makes the next character text: in quoted cells or, without quoting, in all. */
  readonly hasBackslashes: boolean;
  /** Whether a separator follows the last cell of each row. */
  readonly hasTrailingSeparator: boolean;
}

/** The offset just after the last whole record, or 0. It visits only quotes, so most blocks cost one search. */
export function lastRecordEnd(text: string, dialect: Dialect): number {
  let end = lastLineEnd(text, text.length);
  if (!dialect.hasQuoting) {
    while (dialect.hasBackslashes && end > 0 && isEscapedLineEnd(text, end)) end = lastLineEnd(text, end - 1);
    return end;
  }
  // Where each quoted cell opens and closes.
  const bounds: number[] = [];
  for (let at = text.indexOf('"'); at !== -1; at = text.indexOf('"', at + 1)) {
    if (!opensCell(text, at, dialect)) continue;
    const open = at;
    at = closingQuote(text, open, dialect);
    bounds.push(open, at);
  }
  for (let index = bounds.length - 2; index >= 0 && end <= bounds[index + 1]!; index -= 2) {
    if (end > bounds[index]!) end = lastLineEnd(text, bounds[index]!);
  }
  return end;
}

/** The offset just after the first record, or 0. It keeps nothing for a cell, so the record may be of any size. */
export function firstRecordEnd(text: string, dialect: Dialect): number {
  let end = firstLineEnd(text, 0);
  if (!dialect.hasQuoting) {
    while (dialect.hasBackslashes && end > 0 && isEscapedLineEnd(text, end)) end = firstLineEnd(text, end);
    return end;
  }
  for (let at = text.indexOf('"'); at !== -1 && at < end; at = text.indexOf('"', at + 1)) {
    if (!opensCell(text, at, dialect)) continue;
    at = closingQuote(text, at, dialect);
    if (at >= end) end = firstLineEnd(text, at);
  }
  return end;
}

/** The offset of the closing quote, or the end of the text if there is none. */
function closingQuote(text: string, open: number, { hasBackslashes }: Dialect): number {
  for (let at = text.indexOf('"', open + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    if (hasBackslashes && followsEscape(text, at)) continue;
    if (text.charCodeAt(at + 1) !== QUOTE) return at;
    at++;
  }
  return text.length;
}

/** Whether an odd number of backslashes stands before `at`. */
function followsEscape(text: string, at: number): boolean {
  let before = at - 1;
  while (before >= 0 && text.charCodeAt(before) === BACKSLASH) before--;
  return (at - before) % 2 === 0;
}

/** `end` is just after a line end. A backslash escapes both characters of a CRLF. */
function isEscapedLineEnd(text: string, end: number): boolean {
  return followsEscape(text, end >= 2 && text.startsWith('\r\n', end - 2) ? end - 2 : end - 1);
}

function opensCell(text: string, quoteAt: number, { separator, padsStart }: Dialect): boolean {
  let at = quoteAt - 1;
  while (padsStart && at >= 0 && text.charCodeAt(at) === SPACE) at--;
  if (at < 0) return true;
  const code = text.charCodeAt(at);
  return code === separator || code === LF || code === CR;
}

/** Steps through records, and notes where each cell's content lies. It allocates nothing for a record. */
export class CsvScanner {
  readonly starts: number[] = [];
  readonly ends: number[] = [];
  /** For each cell, whether it holds a doubled quote or a backslash that may be an escape. */
  readonly escaped: boolean[] = [];
  cellCount = 0;
  /** Where the next record starts, and how many lines end before it. */
  offset = 0;
  lineCount = 0;
  /** Where the record's text ends, before its line end. */
  recordEnd = 0;
  hasQuotedLineEnd = false;
  /** What is wrong with the record, and in which cell. */
  fault: { readonly kind: 'unclosed' | 'textAfterQuote' | 'tooWide'; readonly cell: number } | undefined;

  constructor(
    readonly bytes: Buffer,
    readonly dialect: Dialect,
  ) {}

  /** Forgets what was found in the record before. */
  beginRecord(): void {
    this.fault = undefined;
    this.hasQuotedLineEnd = false;
  }

  scanRecord(): void {
    const { bytes } = this;
    this.beginRecord();
    let at = this.scanCells(this.offset);
    while (at < bytes.length && bytes[at] === this.dialect.separator) {
      this.fault ??= { kind: 'tooWide', cell: LAST_CELL };
      at = this.scanCells(at + 1);
    }
    this.recordEnd = at;
    if (this.dialect.hasTrailingSeparator && this.endsInSeparator()) this.cellCount--;
    if (at < bytes.length) {
      this.lineCount++;
      at += bytes[at] === CR && bytes[at + 1] === LF ? 2 : 1;
    }
    this.offset = at;
  }

  /** Whether the record's last cell is nothing at all, and follows another. */
  endsInSeparator(): boolean {
    const last = this.cellCount - 1;
    return last > 0 && this.isBlank(last) && this.bytes[this.starts[last]! - 1] !== QUOTE;
  }

  isBlank(cell: number): boolean {
    for (let at = this.starts[cell]!; at < this.ends[cell]!; at++) {
      if (this.bytes[at] !== SPACE && this.bytes[at] !== TAB) return false;
    }
    return true;
  }

  isBlankRecord(): boolean {
    for (let cell = 0; cell < this.cellCount; cell++) if (!this.isBlank(cell)) return false;
    return this.fault === undefined;
  }

  /** A cell's text, as a string of its own. */
  text(cell: number): string {
    const { bytes } = this;
    const start = this.starts[cell]!;
    const end = this.ends[cell]!;
    return this.escaped[cell]
      ? unescaped(bytes.subarray(start, end), this.dialect)
      : bytes.toString('utf8', start, end);
  }

  /** Notes the bounds of the cell that starts at `from`, and returns the offset of what follows it. */
  scanCell(from: number, cell: number): number {
    const { bytes } = this;
    const { separator, padsStart, padsEnd, hasQuoting, hasBackslashes } = this.dialect;
    let start = from;
    while (padsStart && start < bytes.length && bytes[start] === SPACE) start++;
    if (start < bytes.length && bytes[start] === QUOTE && hasQuoting) return this.scanQuoted(start, cell);
    this.escaped[cell] = false;
    const after = hasBackslashes && !hasQuoting ? this.escapedCellEnd(start, cell) : cellEnd(bytes, start, separator);
    let end = after;
    while (padsEnd && end > start && bytes[end - 1] === SPACE) end--;
    this.starts[cell] = start;
    this.ends[cell] = end;
    return after;
  }

  /** Returns the offset where the cells end: at the record's end, or after `MAX_CELLS` of them. */
  private scanCells(from: number): number {
    const { bytes } = this;
    const { separator } = this.dialect;
    for (let at = from, cell = 0; ; at++, cell++) {
      at = this.scanCell(at, cell);
      if (at === bytes.length || bytes[at] !== separator || cell === LAST_CELL) {
        this.cellCount = cell + 1;
        return at;
      }
    }
  }

  private escapedCellEnd(start: number, cell: number): number {
    const { bytes } = this;
    for (let at = start; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === this.dialect.separator || byte === LF || byte === CR) return at;
      if (byte !== BACKSLASH) continue;
      this.escaped[cell] = true;
      at += bytes[at + 1] === CR && bytes[at + 2] === LF ? 2 : 1;
      if (bytes[at] === LF || bytes[at] === CR) this.lineCount++;
    }
    return bytes.length;
  }

  private scanQuoted(open: number, cell: number): number {
    const { bytes } = this;
    const { hasBackslashes } = this.dialect;
    let isEscaped = false;
    let at = open + 1;
    for (; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) {
        if (at + 1 === bytes.length || bytes[at + 1] !== QUOTE) break;
        isEscaped = true;
        at++;
      } else if (byte === BACKSLASH && hasBackslashes) {
        isEscaped = true;
        if (bytes[at + 1] === QUOTE || bytes[at + 1] === BACKSLASH) at++;
      } else if (byte === LF || (byte === CR && bytes[at + 1] !== LF)) {
        this.lineCount++;
        this.hasQuotedLineEnd = true;
      }
    }
    this.starts[cell] = open + 1;
    this.ends[cell] = at;
    this.escaped[cell] = isEscaped;
    if (at === bytes.length) {
      this.fault = { kind: 'unclosed', cell };
      return at;
    }
    at++;
    while (at < bytes.length && bytes[at] === SPACE) at++;
    const end = cellEnd(bytes, at, this.dialect.separator);
    if (end > at) this.fault ??= { kind: 'textAfterQuote', cell };
    return end;
  }
}

function cellEnd(bytes: Buffer, start: number, separator: number): number {
  const length = bytes.length;
  for (let at = start; at < length; at++) {
    const byte = bytes[at]!;
    if (byte === separator || (byte <= CR && (byte === LF || byte === CR))) return at;
  }
  return length;
}
