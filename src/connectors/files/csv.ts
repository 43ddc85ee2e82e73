import { checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import type { BlockSource } from '../../contracts/connector.js';
import { type CsvColumns, type CsvRow, checkColumns } from '../../formats/cells/column-types.js';
import { type CsvLayout, findHeader, isSeparator } from '../../formats/csv/header.js';
import { layoutWithoutHeader } from '../../formats/csv/no-header.js';
import { rowParser } from '../../formats/csv/rows.js';
import { firstRecordEnd, lastRecordEnd } from '../../formats/csv/scanner.js';
import { QUOTES_AS_TEXT } from '../../formats/csv/stray-quotes.js';
import type { Format } from '../../formats/text/blocks.js';
import { encodingNamed } from '../../formats/text/encoding.js';
import { FILE_OPTIONS, type FileOptions, sourceFor } from './file-source.js';
import { optionChecker, SPELLING_OPTIONS, type SpellingOptions, textStyleOf } from './spellings.js';

/** How `csv()` reads its files. Those for writing CSV are `CsvFilesOptions`. */
export interface CsvOptions extends FileOptions, SpellingOptions {
  /** `false` if the files have no header. Their cells are then the columns, all of them and in their order. */
  header?: boolean;
  /** One character. The default is whichever of comma, semicolon, tab and `|` the header uses. */
  separator?: string;
  /**
   * `false` makes every double quote plain text, as in most tab-separated files. `true` confirms that quotes enclose
   * cells. Without it they do, but a cell that joins lines which each look like a whole row is a reject.
   */
  quote?: boolean;
  /** A backslash escapes quotes within a quoted cell or, with `quote: false`, separators and line ends in any cell. */
  escape?: '\\';
  /** What stands for null without quotes, such as `'\\N'`. In a `'string?'` column, nothing else then does. */
  nullAs?: string;
}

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
  checkColumns('csv()', columns);
  checkCsvOptions(options);
  const { separator, quote, escape: backslash, nullAs, header: hasHeader = true } = options;
  const names = Object.keys(columns);
  if (!hasHeader) checkOrdered(names);
  const encoding = encodingNamed(options.encoding);
  const style = { ...textStyleOf('csv()', options), encoding, nullAs };
  return {
    encoding,
    header(bytes, isEnd, file) {
      const search = { columns: names, separator, quote, escape: backslash, encoding, file, isEnd };
      if (hasHeader) return findHeader(bytes, search);
      const layout = layoutWithoutHeader(bytes, search);
      return layout && { layout, sizeBytes: 0 };
    },
    cut: lastRecordEnd,
    cutOne: firstRecordEnd,
    endlessHint:
      quote === false
        ? 'Check that the file has line ends.'
        : `Most likely a quote in it is never closed. ${QUOTES_AS_TEXT}`,
    parse: rowParser(columns, style, { quoting: quote, hasHeader }),
  };
}

function checkCsvOptions(options: CsvOptions): void {
  const own = ['header', 'separator', 'quote', 'escape', 'nullAs'] as const;
  checkOptions('csv()', options, [...SPELLING_OPTIONS, ...own, ...FILE_OPTIONS]);
  const check = optionChecker('csv()', options);
  check('header', typeof options.header === 'boolean', 'true or false');
  check('quote', typeof options.quote === 'boolean', 'true or false');
  check('escape', options.escape === '\\', 'a backslash');
  check('nullAs', typeof options.nullAs === 'string', "text, such as 'NULL'");
  check('separator', isSeparator(options.separator), 'a tab or one ASCII punctuation mark other than a double quote');
  check('escape', options.separator !== '\\', 'left out if a backslash is the separator');
}

/** An object lists the fields whose names are whole numbers first, wherever they were written. */
function checkOrdered(names: readonly string[]): void {
  const numbered = names.find((name) => /^(?:0|[1-9]\d*)$/.test(name));
  if (numbered === undefined) return;
  throw new MillraceError(
    `With header: false the columns' order counts, and a name such as ${show(numbered)} does not keep its place. ` +
      'Start the name with a letter.',
  );
}
