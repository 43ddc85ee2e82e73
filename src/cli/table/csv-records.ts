/** CSV as a table's records. Each file has its own choice of the columns that may be null. */
import { BadCell } from '../../connectors/files/bad-cell.js';
import type { Format } from '../../connectors/files/blocks.js';
import { type CsvOptions, csvFormat } from '../../connectors/files/csv.js';
import { type CsvLayout, findHeader } from '../../connectors/files/csv-header.js';
import { CsvScanner } from '../../connectors/files/csv-scanner.js';
import { MillraceError, show } from '../../core/errors.js';
import { type CellReader, cellReaderOf } from './csv-values.js';
import { converted, type TableRecord, type Target, unknownField } from './records.js';

interface Layout extends CsvLayout {
  /** The columns that `cells` stand for. */
  readonly names: readonly string[];
}

type Parse = Format<TableRecord, Layout>['parse'];

const MAX_PARSERS = 64;
const KIND: CellReader = { type: 'string?', convert: (text) => text?.trim() || '+I' };

export function csvRecords(target: Target, options: CsvOptions): Format<TableRecord, Layout> {
  const parsers = new Map<string, Parse>();
  return {
    ...csvFormat({ _kind: KIND.type }, options),
    header: (bytes, isEnd, file) => headerOf(target, bytes, { separator: options.separator, file, isEnd }),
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
function headerOf(
  target: Target,
  bytes: Buffer,
  search: { separator: string | undefined; file: string; isEnd: boolean },
): { layout: Layout; sizeBytes: number } | undefined {
  const required = target.columns.filter(({ isNullable }) => !isNullable).map(({ name }) => name);
  const first = findHeader(bytes, { ...search, columns: required });
  if (first === undefined || first.layout.cellCount === 0) {
    return first && { ...first, layout: { ...first.layout, names: required } };
  }
  const head = bytes.subarray(0, first.sizeBytes);
  const titles = titlesIn(head, first.layout);
  const has = (name: string): boolean => {
    try {
      return findHeader(head, { ...search, isEnd: true, columns: [...required, name] }) !== undefined;
    } catch {
      return titles.includes(name); // if it is there twice, the search below says so
    }
  };
  const names = target.columns.filter(({ name, isNullable }) => !isNullable || has(name)).map(({ name }) => name);
  if (titles.includes('_kind')) names.push('_kind');
  const header = findHeader(bytes, { ...search, columns: names });
  if (header === undefined) return undefined;
  const unknown = titles.find((title, cell) => title !== '' && !header.layout.cells.includes(cell));
  if (unknown === undefined || target.ignoresUnknown) return { ...header, layout: { ...header.layout, names } };
  throw new MillraceError(unknownField(target, `header of ${search.file}`, unknown));
}

/** The cells of the header, which ends `head`. */
function titlesIn(head: Buffer, { separator }: CsvLayout): string[] {
  const scanner = new CsvScanner(head, { separator, padsStart: true, padsEnd: true });
  while (scanner.offset < head.length) scanner.scanRecord();
  return Array.from({ length: scanner.cellCount }, (_, cell) => scanner.text(cell));
}

function parserOf({ columns }: Target, { names, separator }: Layout, options: CsvOptions): Parse {
  const readers = names.map((name): [string, CellReader] => {
    const column = columns.find((each) => each.name === name);
    return [name, column ? cellReaderOf(column, options, String.fromCharCode(separator)) : KIND];
  });
  const { parse } = csvFormat(Object.fromEntries(readers.map(([name, { type }]) => [name, type])), options);
  const converting = readers.filter(([, { convert }]) => convert !== undefined);
  const recordOf = (row: TableRecord): TableRecord | string => {
    for (const [name, { convert }] of converting) {
      try {
        row[name] = convert!(row[name] as string | null);
      } catch (error) {
        if (!(error instanceof BadCell)) throw error;
        return `The column ${show(name)} holds ${show(row[name])}, which ${error.problem}`;
      }
    }
    return row;
  };
  return (block) => converted(parse(block), recordOf);
}
