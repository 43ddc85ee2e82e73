/** Finds a CSV file's header and separator by the one thing known for sure: the names of the wanted columns. */
import { MillraceError, show } from '../../core/errors.js';
import { CsvScanner, type Dialect } from './csv-scanner.js';
import { lastLineEnd } from './lines.js';

const USUAL_SEPARATORS = [',', ';', '\t', '|'];
/** How many lines with text in them may be tried as the header. */
const SEARCHED_LINES = 20;

export interface CsvLayout extends Dialect {
  readonly cellCount: number;
  /** For each wanted column, the cell that holds it. */
  readonly cells: readonly number[];
}

/** One line, read with one separator, as if it were the header. */
interface Candidate {
  readonly separator: string;
  readonly names: readonly string[];
  /** For each wanted column, the cells that bear its name. */
  readonly matches: readonly (readonly number[])[];
  readonly foundCount: number;
  readonly line: number;
  readonly endOffset: number;
  readonly isUnclosed: boolean;
}

export interface HeaderSearch {
  readonly columns: readonly string[];
  readonly separator: string | undefined;
  readonly file: string;
  readonly isEnd: boolean;
}

export function isSeparator(text: unknown): boolean {
  return typeof text === 'string' && /^[\t!#-/:-@[-`{-~]$/.test(text);
}

/** Undefined asks for more bytes. */
export function findHeader(bytes: Buffer, search: HeaderSearch): { layout: CsvLayout; sizeBytes: number } | undefined {
  const { columns, file, isEnd } = search;
  const text = bytes.toString('latin1');
  const wholeLines = isEnd ? bytes : bytes.subarray(0, lastLineEnd(text, text.length));
  let separators = search.separator === undefined ? USUAL_SEPARATORS : [search.separator];
  const tried: Candidate[] = [];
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
      .map((separator) => tryHeader(wholeLines, { offset, line }, separator, columns))
      .reduce((a, b) => ((b.foundCount - a.foundCount || b.names.length - a.names.length) > 0 ? b : a));
    if (candidate.isUnclosed && !isEnd) return undefined;
    if (candidate.foundCount === columns.length && !candidate.isUnclosed && !mayBeRow(candidate, tried)) {
      checkUnambiguous(candidate, search);
      const [firstRow = ''] = text
        .slice(candidate.endOffset, wholeLines.length)
        .trimStart()
        .split(/[\r\n]/, 1);
      if (firstRow === '' && !isEnd) return undefined;
      return { layout: layoutOf(candidate, [lineText, firstRow]), sizeBytes: candidate.endOffset };
    }
    if (tried.push(candidate) === SEARCHED_LINES) throw missingColumns(tried, columns, file);
  }
  if (!isEnd) return undefined;
  if (tried.length > 0) throw missingColumns(tried, columns, file);
  // An empty file has no rows, so nothing will use this layout.
  return {
    layout: { separator: 0, padsStart: false, padsEnd: false, cellCount: 0, cells: [] },
    sizeBytes: bytes.length,
  };
}

function tryHeader(
  bytes: Buffer,
  { offset, line }: { offset: number; line: number },
  separatorText: string,
  columns: readonly string[],
): Candidate {
  const separator = separatorText.charCodeAt(0);
  const scanner = new CsvScanner(bytes, { separator, padsStart: true, padsEnd: true });
  scanner.offset = offset;
  scanner.scanRecord();
  const names = Array.from({ length: scanner.cellCount }, (_, cell) => scanner.text(cell));
  const looseNames = names.map((name) => (columns.includes(name) ? undefined : loosely(name)));
  const matches = columns.map((column) =>
    names.includes(column) ? indexesOf(names, column) : indexesOf(looseNames, loosely(column)),
  );
  return {
    separator: separatorText,
    names,
    matches,
    foundCount: matches.filter((cells) => cells.length > 0).length,
    line,
    endOffset: scanner.offset,
    isUnclosed: scanner.fault?.kind === 'unclosed',
  };
}

/** Spaces beside most separators of both the header and the first row are padding. Any others are data. */
function layoutOf({ separator, names, matches }: Candidate, lines: readonly string[]): CsvLayout {
  const unquoted = lines.map((line) => line.replace(/"[^"]*"?/g, '""'));
  const isUsual = (gap: string): boolean =>
    unquoted.every((line) => (line.split(gap).length - 1) * 2 > line.split(separator).length - 1);
  return {
    separator: separator.charCodeAt(0),
    padsStart: isUsual(`${separator} `),
    padsEnd: isUsual(` ${separator}`),
    cellCount: names.length,
    cells: matches.map(([cell]) => cell!),
  };
}

/** `Unit Price`, `unit_price` and `unitPrice` are one name. */
export function loosely(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]/g, '');
}

function indexesOf(names: readonly (string | undefined)[], wanted: string): number[] {
  return names.flatMap((name, index) => (name === wanted ? [index] : []));
}

/** A row may well hold one column's name as a value. A line above it that is just as wide is then no title. */
function mayBeRow(candidate: Candidate, above: readonly Candidate[]): boolean {
  const width = Math.max(2, filledCount(candidate));
  return candidate.matches.length === 1 && above.some((other) => filledCount(other) >= width);
}

function filledCount({ names }: Candidate): number {
  return names.filter((name) => name !== '').length;
}

function checkUnambiguous({ matches, line }: Candidate, { columns, file }: HeaderSearch): void {
  const index = matches.findIndex((cells) => cells.length > 1);
  if (index === -1) return;
  const cells = matches[index]!.map((cell) => cell + 1).join(' and ');
  const problem = `The header names the column ${show(columns[index])} in cells ${cells}. Rename all but one.`;
  throw new MillraceError(problem, { position: `${file}:${line}` });
}

function missingColumns(tried: readonly Candidate[], columns: readonly string[], file: string): MillraceError {
  const header = tried
    .filter((candidate) => candidate === tried[0] || candidate.foundCount < columns.length)
    .reduce((a, b) => ((b.foundCount - a.foundCount || filledCount(b) - filledCount(a)) > 0 ? b : a));
  const place = { position: `${file}:${header.line}` };
  if (header.isUnclosed) return new MillraceError('A quote in the header is never closed. Close or remove it.', place);
  const missing = columns.filter((_, index) => header.matches[index]!.length === 0);
  const names = header.names.slice(0, 100).map(show).join(', ') + (header.names.length > 100 ? ', …' : '');
  const fix =
    header.names.length === 1
      ? 'If that is several names, set the separator option.'
      : 'Use these names in the job, or give the file a header with the names that the job uses.';
  const problem = `${file} has no column ${missing.map(show).join(', ')}. Its header has: ${names}. ${fix}`;
  return new MillraceError(problem, place);
}
