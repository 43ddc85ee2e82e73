/** CSV as a table's records. Each file has its own choice of the columns that may be null. */

import { MillraceError } from '../../../base/errors.js';
import { type CsvOptions, csvFormat } from '../../../connectors/files/csv.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { type CsvLayout, cellsNamed, findHeader, type HeaderSearch } from '../../../formats/csv/header.js';
import type { Format } from '../../../formats/text/blocks.js';
import { notValid } from '../../../formats/text/encoding.js';
import { type CellReader, cellReaderOf } from './csv-values.js';
import { converted, type TableRecord, type Target, unknownField } from './records.js';

interface RecordLayout extends CsvLayout {
  /** The columns that `cells` stand for. */
  readonly names: readonly string[];
}

type Parse = Format<TableRecord, RecordLayout>['parse'];

const MAX_PARSERS = 64;
const KIND: CellReader = { type: 'string?', convert: (text) => text?.trim() || '+I' };

export function csvRecords(target: Target, options: CsvOptions): Format<TableRecord, RecordLayout> {
  const parsers = new Map<string, Parse>();
  const format = csvFormat({ _kind: KIND.type }, options);
  const search = {
    separator: options.separator,
    quote: options.quote,
    escape: options.escape,
    encoding: format.encoding,
  };
  return {
    ...format,
    header: (bytes, isEnd, file) => headerOf(target, bytes, { ...search, file, isEnd }),
    parse(block) {
      const id = JSON.stringify([block.layout.separator, block.layout.names]);
      if (!parsers.has(id)) {
        if (parsers.size === MAX_PARSERS) parsers.clear();
        parsers.set(id, parserOf(target, block.layout, options));
      }
      return parsers.get(id)!(block);
    },
  };
}

/** The header is the line that has the columns which cannot be null. The others are then looked for in it. */
function headerOf(target: Target, bytes: Buffer, search: Omit<HeaderSearch, 'columns'>) {
  const required = target.columns.filter(({ isNullable }) => !isNullable).map(({ name }) => name);
  const header = findHeader(bytes, { ...search, columns: required });
  if (header === undefined) return undefined;
  const wanted = [...target.columns.map(({ name }) => name), '_kind'];
  const found = cellsNamed(header, wanted, search.file);
  // Only that exact name gives a record its kind: `Kind` is more likely a column that the table lacks.
  if (!header.names.includes('_kind')) found.pop();
  const cells = found.filter((cell) => cell !== undefined);
  const others = header.names.filter((name, cell) => name !== '' && !cells.includes(cell));
  const place = { position: `${search.file}:${header.line}` };
  // It may be the name of a column that can be null, so this is not for --ignore-unknown to settle.
  if (others.length > 0 && !header.isValidText)
    throw new MillraceError(`The header ${notValid(search.encoding)}`, place);
  if (others.length > 0 && !target.ignoresUnknown) {
    throw new MillraceError(unknownField(target, `header of ${search.file}`, others[0]!), place);
  }
  const names = header.layout.cellCount === 0 ? required : wanted.filter((_, index) => found[index] !== undefined);
  return { layout: { ...header.layout, cells, names }, sizeBytes: header.sizeBytes };
}

function parserOf({ columns, ignoresUnknown }: Target, { names, separator }: RecordLayout, options: CsvOptions): Parse {
  const readers = names.map((name): [string, CellReader] => {
    const column = columns.find((each) => each.name === name);
    return [name, column ? cellReaderOf(column, { ...options, ignoresUnknown }, separator) : KIND];
  });
  const { parse } = csvFormat(Object.fromEntries(readers.map(([name, { type }]) => [name, type])), options);
  const converting = readers.filter(([, { convert }]) => convert !== undefined);
  const recordOf = (row: TableRecord): TableRecord | string => {
    for (const [name, { convert }] of converting) {
      try {
        row[name] = convert!(row[name] as string | null);
      } catch (error) {
        if (!(error instanceof BadCell)) throw error;
        return error.messageFor(name, row[name]);
      }
    }
    return row;
  };
  return (block) => converted(parse(block), recordOf);
}
