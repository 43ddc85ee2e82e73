/** Finds a CSV file's header and separator by the one thing known for sure: the names of the wanted columns. */

import { isUtf8 } from 'node:buffer';
import { MillraceError, show } from '../../base/errors.js';
import { grouped } from '../../base/figures.js';
import { type Encoding, notValid } from '../text/encoding.js';
import { MAX_CELLS, MAX_HEADER_BYTES } from '../text/limits.js';
import { lastLineEnd } from '../text/lines.js';
import { guarded } from './formulas.js';
import { type HeaderMark, markOf } from './marked-header.js';
import { fittedToRows } from './row-width.js';
import { CsvScanner, type Dialect } from './scanner.js';
import { mergedRowsProblem, QUOTES_AS_TEXT, wholeLinesOf } from './stray-quotes.js';

export const USUAL_SEPARATORS: readonly string[] = [',', ';', '\t', '|'];
/** How many lines with text in them may be tried as the header. */
const SEARCHED_LINES = 20;
/** How much of a line shows whether it is padded. */
const SAMPLE_LENGTH = 64 * 1024;

export interface CsvLayout extends Dialect {
  readonly cellCount: number;
  /** For each wanted column, the cell that holds it. */
  readonly cells: readonly number[];
  /** Set if the header says that `files` wrote the cells. */
  readonly mark?: HeaderMark | undefined;
}

/** One line, read with one separator, as if it were the header. */
interface HeaderCandidate extends Pick<Header, 'names' | 'line' | 'isValidText'> {
  readonly separator: string;
  /** For each wanted column, the cells that bear its name. */
  readonly matches: readonly (readonly number[])[];
  readonly foundCount: number;
  readonly endOffset: number;
  readonly isUnclosed: boolean;
  /** Whether its quotes join lines that each look like a row, and the options do not say that they should. */
  readonly mergesRows: boolean;
}

export interface HeaderSearch {
  readonly columns: readonly string[];
  readonly separator: string | undefined;
  readonly quote: boolean | undefined;
  readonly escape: '\\' | undefined;
  readonly encoding: Encoding;
  readonly file: string;
  readonly isEnd: boolean;
}

type Quoting = Pick<Dialect, 'hasQuoting' | 'hasBackslashes' | 'hasTrailingSeparator'>;

export function quotingOf(search: HeaderSearch): Quoting {
  return {
    hasQuoting: search.quote !== false,
    hasBackslashes: search.escape !== undefined,
    hasTrailingSeparator: false,
  };
}

export function isSeparator(text: unknown): boolean {
  return typeof text === 'string' && /^[\t!#-/:-@[-`{-~]$/.test(text);
}

export interface Header {
  readonly layout: CsvLayout;
  readonly sizeBytes: number;
  /** The text of each of its cells. */
  readonly names: readonly string[];
  readonly line: number;
  readonly isValidText: boolean;
}

/** Undefined asks for more bytes. */
export function findHeader(allBytes: Buffer, search: HeaderSearch): Header | undefined {
  const { columns, file } = search;
  const quoting = quotingOf(search);
  const isFull = allBytes.length > MAX_HEADER_BYTES;
  const isEnd = search.isEnd && !isFull;
  const bytes = allBytes.subarray(0, MAX_HEADER_BYTES);
  const text = bytes.toString('latin1');
  const wholeLines = isEnd ? bytes : bytes.subarray(0, lastLineEnd(text, text.length));
  let separators = search.separator === undefined ? USUAL_SEPARATORS : [search.separator];
  const tried: HeaderCandidate[] = [];
  let line = 0;
  for (const { 0: lineText, index: offset } of text.slice(0, wholeLines.length).matchAll(/[^\r\n]*(\r\n?|\n|$)/g)) {
    line++;
    if (/^[\s,;|"]*$/.test(lineText)) continue;
    const declared = /^"?sep=(.)/i.exec(lineText)?.[1];
    if (declared !== undefined && isSeparator(declared) && tried.length === 0) {
      separators = [search.separator ?? declared];
      continue;
    }
    const candidate = separators
      .map((separator) => tryHeader(wholeLines, { offset, line }, separator, search))
      .reduce((a, b) => ((b.foundCount - a.foundCount || b.names.length - a.names.length) > 0 ? b : a));
    if (candidate.isUnclosed && !isEnd && !isFull) return undefined;
    if (candidate.foundCount === columns.length && !candidate.isUnclosed && !mayBeRow(candidate, tried)) {
      if (candidate.mergesRows)
        throw new MillraceError(mergedRowsProblem('the header'), { position: `${file}:${line}` });
      const { names, endOffset, isValidText } = candidate;
      const cells = onlyCells(candidate.matches, columns, `${file}:${line}`).map((cell) => cell!);
      const [firstRow = ''] = text
        .slice(endOffset, isFull ? text.length : wholeLines.length)
        .trimStart()
        .split(/[\r\n]/, 1);
      if (firstRow === '' && !isEnd && !isFull) return undefined;
      const dialect = dialectOf(candidate.separator, [lineText, firstRow], quoting);
      const rows = {
        bytes: wholeLines.subarray(endOffset),
        hasMore: !isEnd && !isFull,
        endsUnnamed: names.at(-1) === '',
      };
      const mark = markOf(bytes.toString('utf8', 0, endOffset), names, candidate.separator);
      const layout = fittedToRows({ ...dialect, cellCount: names.length, cells, ...(mark && { mark }) }, rows);
      return layout && { layout, sizeBytes: endOffset, names, line, isValidText };
    }
    if (tried.push(candidate) === SEARCHED_LINES) throw missingColumns(tried, search);
  }
  if (!isEnd && !isFull) return undefined;
  if (tried.length > 0) throw missingColumns(tried, search);
  if (isFull) {
    const problem = `No header ends within the limit of ${MAX_HEADER_BYTES / 2 ** 20} MiB. Check that the file is CSV.`;
    throw new MillraceError(problem, { position: `${file}:${line}` });
  }
  // An empty file has no rows, so nothing will use this layout.
  const layout = { separator: 0, padsStart: false, padsEnd: false, ...quoting, cellCount: 0, cells: [] };
  return { layout, sizeBytes: bytes.length, names: [], line, isValidText: true };
}

/** For each column, the cell of the header that bears its name, if one does. */
export function cellsNamed({ names, line }: Header, columns: readonly string[], file: string): (number | undefined)[] {
  return onlyCells(matchesOf(names, columns), columns, `${file}:${line}`);
}

function tryHeader(
  bytes: Buffer,
  { offset, line }: { offset: number; line: number },
  separatorText: string,
  search: HeaderSearch,
): HeaderCandidate {
  const { columns, quote, file } = search;
  const separator = separatorText.charCodeAt(0);
  const scanner = new CsvScanner(bytes, { separator, padsStart: true, padsEnd: true, ...quotingOf(search) });
  scanner.offset = offset;
  scanner.scanRecord();
  if (scanner.fault?.kind === 'tooWide') {
    const problem = `A line has more cells than the limit of ${grouped(MAX_CELLS)}. Check that the file has line ends.`;
    throw new MillraceError(problem, { position: `${file}:${line}` });
  }
  const names = Array.from({ length: scanner.cellCount }, (_, cell) => scanner.text(cell));
  const matches = matchesOf(names, columns);
  return {
    separator: separatorText,
    names,
    matches,
    foundCount: matches.filter((cells) => cells.length > 0).length,
    line,
    endOffset: scanner.offset,
    isUnclosed: scanner.fault?.kind === 'unclosed',
    mergesRows: quote === undefined && wholeLinesOf(scanner, offset) !== undefined,
    isValidText: isUtf8(bytes.subarray(offset, scanner.offset)),
  };
}

/** Spaces beside most separators of both the header and the first row are padding. Any others are data. */
export function dialectOf(separator: string, lines: readonly string[], quoting: Quoting): Dialect {
  const samples = lines.map((line) => line.slice(0, SAMPLE_LENGTH));
  const unquoted = quoting.hasQuoting ? samples.map((line) => line.replace(/"[^"]*"?/g, '""')) : samples;
  const isUsual = (gap: string): boolean =>
    unquoted.every((line) => (line.split(gap).length - 1) * 2 > line.split(separator).length - 1);
  return {
    separator: separator.charCodeAt(0),
    padsStart: isUsual(`${separator} `),
    padsEnd: isUsual(` ${separator}`),
    ...quoting,
  };
}

/** `Unit Price`, `unit_price` and `unitPrice` are one name. */
export function loosely(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]/g, '');
}

/** An exact match wins, and a name that has one is no other column's. The last resort is a name as `files` guards it. */
function matchesOf(names: readonly string[], columns: readonly string[]): number[][] {
  const exact = new Map(columns.map((column) => [column, [] as number[]]));
  const loose = new Map(columns.map((column) => [loosely(column), [] as number[]]));
  for (const [cell, name] of names.entries()) (exact.get(name) ?? loose.get(loosely(name)))?.push(cell);
  return columns.map((column) => {
    const cells = exact.get(column)!.length > 0 ? exact.get(column)! : loose.get(loosely(column))!;
    const spelled = guarded(column);
    if (cells.length > 0 || spelled === column || exact.has(spelled)) return cells;
    return names.flatMap((name, cell) => (name === spelled ? cell : []));
  });
}

/** A row may well hold one column's name as a value. A line above it that is just as wide is then no title. */
function mayBeRow(candidate: HeaderCandidate, above: readonly HeaderCandidate[]): boolean {
  const width = Math.max(2, filledCount(candidate));
  return candidate.matches.length === 1 && above.some((other) => filledCount(other) >= width);
}

function filledCount({ names }: HeaderCandidate): number {
  return names.filter((name) => name !== '').length;
}

function onlyCells(
  matches: HeaderCandidate['matches'],
  columns: readonly string[],
  position: string,
): (number | undefined)[] {
  const index = matches.findIndex((cells) => cells.length > 1);
  if (index === -1) return matches.map(([cell]) => cell);
  const cells = matches[index]!.slice(0, 10)
    .map((cell) => cell + 1)
    .join(' and ');
  const problem = `The header names the column ${show(columns[index])} in cells ${cells}. Rename all but one.`;
  throw new MillraceError(problem, { position });
}

function missingColumns(tried: readonly HeaderCandidate[], { columns, encoding, file }: HeaderSearch): MillraceError {
  const header = tried
    .filter((candidate) => candidate === tried[0] || candidate.foundCount < columns.length)
    .reduce((a, b) => ((b.foundCount - a.foundCount || filledCount(b) - filledCount(a)) > 0 ? b : a));
  const place = { position: `${file}:${header.line}` };
  if (header.isUnclosed) {
    return new MillraceError(`A quote in the header is never closed. Close or remove it. ${QUOTES_AS_TEXT}`, place);
  }
  const missing = columns.filter((_, index) => header.matches[index]!.length === 0);
  const names = header.names.slice(0, 100).map(show).join(', ') + (header.names.length > 100 ? ', …' : '');
  let fix = 'Use these names in the job, or give the file a header with the names that the job uses.';
  if (header.foundCount === 0) fix += ' If the file has no header, set the option header: false.';
  if (header.names.length === 1) fix = 'If that is several names, set the separator option.';
  if (header.mergesRows) fix = mergedRowsProblem('the header');
  if (!header.isValidText) fix = `That ${notValid(encoding)}`;
  const problem = `${file} has no column ${missing.map(show).join(', ')}. Its header has: ${names}. ${fix}`;
  return new MillraceError(problem, place);
}
