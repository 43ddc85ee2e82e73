/** The layout of a CSV file that has no header. Its cells are the job's columns, in their order. */
import { MillraceError, show } from '../../base/errors.js';
import { MAX_HEADER_BYTES } from '../text/limits.js';
import { lastLineEnd } from '../text/lines.js';
import { type CsvLayout, dialectOf, type HeaderSearch, loosely, quotingOf, USUAL_SEPARATORS } from './header.js';
import { fittedToRows } from './row-width.js';

const LINE = /[^ \r\n\0][^\r\n]*/g;
/** A line that starts with a quoted cell goes on at least until that is closed. */
const QUOTED_LINE = new RegExp(`(?:"[^"]*")+[^\\r\\n]*|${LINE.source}`, 'g');

/** Undefined asks for more bytes. */
export function layoutWithoutHeader(allBytes: Buffer, search: HeaderSearch): CsvLayout | undefined {
  const { columns, file } = search;
  const bytes = allBytes.subarray(0, MAX_HEADER_BYTES);
  const hasMore = !search.isEnd && bytes.length === allBytes.length;
  const rows = hasMore ? bytes.subarray(0, lastLineEnd(bytes.toString('latin1'), bytes.length)) : bytes;
  const [[firstRow] = [''], second] = rows.toString().matchAll(search.quote === false ? LINE : QUOTED_LINE);
  if (firstRow === '' && hasMore) return undefined;

  const separator = search.separator ?? separatorOf(firstRow, search);
  const names = firstRow.split(separator, columns.length).map((name) => loosely(name.replaceAll('"', '')));
  if (columns.every((column, cell) => loosely(column) === names[cell])) {
    const problem = `${file} starts with the names of its columns. Remove the option header: false.`;
    throw new MillraceError(problem, { position: `${file}:1` });
  }
  const dialect = dialectOf(separator, second ? [firstRow, second[0]] : [firstRow], quotingOf(search));
  // The spaces of one row may as well be its text.
  if (second === undefined && hasMore && (dialect.padsStart || dialect.padsEnd)) return undefined;
  const layout = { ...dialect, cellCount: columns.length, cells: columns.map((_, cell) => cell) };
  return fittedToRows(layout, { bytes: rows, hasMore, endsUnnamed: false });
}

/** The one that gives the row a cell for each column, or else the most cells. */
function separatorOf(row: string, search: HeaderSearch): string {
  const { columns, file } = search;
  const { hasQuoting, hasBackslashes } = quotingOf(search);
  const unescaped = hasBackslashes ? row.replace(hasQuoting ? /\\["\\]/g : /\\./g, '_') : row;
  const bare = hasQuoting ? unescaped.replace(/"[^"]*"?/g, '_') : unescaped;
  const countOf = (separator: string): number => bare.split(separator).length;
  const fitting = USUAL_SEPARATORS.filter(
    (separator) =>
      countOf(separator) === columns.length || (countOf(separator) === columns.length + 1 && bare.endsWith(separator)),
  );
  if (fitting.length > 1 && columns.length > 1) {
    const problem = `The first row may be separated by ${fitting.map(show).join(' or by ')}. Set the option separator.`;
    throw new MillraceError(problem, { position: `${file}:1` });
  }
  return (fitting.length > 0 ? fitting : USUAL_SEPARATORS).reduce((a, b) => (countOf(b) > countOf(a) ? b : a));
}
