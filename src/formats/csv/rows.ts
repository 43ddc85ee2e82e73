/** Turns a block of CSV into rows and rejects. */

import { show } from '../../base/errors.js';
import { grouped } from '../../base/figures.js';
import { generate, property } from '../../base/generate.js';
import type { Decoded, Undecodable } from '../../contracts/connector.js';
import { BadCell } from '../cells/bad-cell.js';
import type { CsvColumns } from '../cells/column-types.js';
import { type Block, utf8Of } from '../text/blocks.js';
import { MAX_CELLS } from '../text/limits.js';
import { RecordLines } from '../text/record-lines.js';
import { type CellReader, cellReadersOf } from './cell-readers.js';
import { type CellStyle, CsvCells } from './cells.js';
import type { CsvLayout } from './header.js';
import { PlainLine, plainLineReader, type ReadPlainLine } from './plain-lines.js';
import { mergedRowsProblem, QUOTES_AS_TEXT, wholeLinesOf } from './stray-quotes.js';

const COMMA = 0x2c;
const QUOTE = 0x22;
const BACKSLASHES = "If a backslash escapes quotes in this file, set the option escape: '\\\\'.";

/** Files with more layouts than this among them are rare, and each would cost the time to compile its code. */
const MAX_PLAIN_LAYOUTS = 16;

export interface RowParsing {
  /** The option `quote`. */
  readonly quoting: boolean | undefined;
  readonly hasHeader: boolean;
  /** One for each of `columns`, in their order. Undefined leaves that column out of the rows. */
  readonly readers?: readonly (CellReader | undefined)[];
}

export function rowParser<Row>(
  columns: CsvColumns,
  style: CellStyle,
  { quoting, hasHeader, readers = cellReadersOf(columns, style) }: RowParsing,
): (block: Block<CsvLayout>) => Decoded<Row> {
  const names = Object.keys(columns);
  const types = Object.values(columns);
  const buildRow = rowBuilder<Row>(readers);
  const plainReaderFor = plainReaders<Row>(readers);
  const areAllNullable = types.every((type) => type.endsWith('?'));
  const mayAllBeEmpty = types.every((type) => type === 'string' || type.endsWith('?'));

  /** Spreadsheets pad a file with blank records. One is a row only if it is how these columns spell empty values. */
  const isEmptyRow = (cells: CsvCells, start: number, layout: CsvLayout): boolean => {
    const isQuoted = cells.bytes[start] === QUOTE;
    // In a file of one column, `""` is the only way to write an empty cell.
    if (layout.cellCount === 1) return isQuoted;
    if (cells.cellCount !== layout.cellCount) return false;
    const mayStartWithNull = types[layout.cells.indexOf(0)]?.endsWith('?') === true;
    return areAllNullable || (mayAllBeEmpty && (isQuoted || (mayStartWithNull && hasQuotedCell(cells))));
  };

  /** Whether one line of a record makes a row, if the quote that it leaves open is taken for text. */
  const isRow = (line: Buffer, layout: CsvLayout): boolean => {
    const cells = new CsvCells(line, layout, style);
    cells.scanRecord();
    if (cells.fault?.kind === 'unclosed') {
      const mended = Buffer.from(line);
      for (let at = cells.starts[cells.fault.cell]! - 1; at !== -1; at = line.indexOf('"', at + 1))
        mended.write("'", at);
      return isRow(mended, layout);
    }
    try {
      return cells.cellCount === layout.cellCount && buildRow(cells, layout.cells) !== undefined;
    } catch (error) {
      if (error instanceof BadCell) return false;
      throw error;
    }
  };

  /** Ordinary text, such as an address, often has just the commas of a row. Two of its lines must fit the columns too. */
  const mergesRows = (cells: CsvCells, start: number, layout: CsvLayout): boolean => {
    const lines = layout.mark === undefined ? wholeLinesOf(cells, start) : undefined;
    if (lines === undefined) return false;
    if (layout.separator !== COMMA) return true;
    let rowCount = 0;
    for (const line of lines) if (isRow(line, layout) && ++rowCount === 2) return true;
    return false;
  };

  return (block) => {
    const { file, layout } = block;
    const cells = new CsvCells(utf8Of(block, style.encoding), layout, style);
    const records: Row[] = [];
    const lines = new RecordLines(file);
    const rejects: Undecodable[] = [];
    const readPlain = plainReaderFor(layout);
    const plain = new PlainLine(cells, style);
    while (cells.offset < cells.bytes.length) {
      if (readPlain !== undefined) {
        lines.add(records.length, block.line + cells.lineCount);
        addPlainLines(readPlain, plain, cells, records);
        if (cells.offset === cells.bytes.length) break;
      }
      if (cells.bytes[cells.offset] === 0) cells.skipHole();
      const start = cells.offset;
      const line = block.line + cells.lineCount;
      cells.scanRecord();
      if (cells.isBlankRecord() && !isEmptyRow(cells, start, layout)) continue;
      let message: string;
      if (cells.fault !== undefined || cells.cellCount !== layout.cellCount) {
        message = shapeProblem(cells, layout, { lineCount: block.line + cells.lineCount - line, hasHeader });
        const hasEscapedQuote = cells.bytes.subarray(start, cells.recordEnd).includes('\\"');
        if (hasEscapedQuote && layout.hasQuoting && !layout.hasBackslashes) message += ` ${BACKSLASHES}`;
        else if (quoting === undefined && hasQuotedCell(cells)) message += ` ${QUOTES_AS_TEXT}`;
      } else if (cells.hasQuotedLineEnd && quoting === undefined && mergesRows(cells, start, layout)) {
        message = mergedRowsProblem('the row');
      } else {
        try {
          records.push(buildRow(cells, layout.cells));
          lines.add(records.length - 1, line);
          continue;
        } catch (error) {
          if (!(error instanceof BadCell)) throw error;
          const name = names[layout.cells.indexOf(cells.suspect)];
          message = error.messageFor(name, cells.text(cells.suspect));
        }
      }
      const record = cells.bytes.toString('utf8', start, cells.recordEnd);
      rejects.push({ message, record, position: `${file}:${line}` });
    }
    return { records, rejects, locate: lines.locate };
  };
}

/** Reads lines for as long as they are plain, and leaves `cells` at the start of the next. */
function addPlainLines<Row>(read: ReadPlainLine<Row>, line: PlainLine, cells: CsvCells, records: Row[]): void {
  const firstLine = cells.lineCount - records.length;
  cells.beginRecord();
  line.at = cells.offset;
  try {
    for (let row = read(line, cells); row !== undefined; row = read(line, cells)) {
      // V8 stops putting `push` in line once an array has changed its kind, as each block's does.
      records[records.length] = row;
      cells.offset = line.at;
    }
  } catch (error) {
    if (!(error instanceof BadCell)) throw error;
  }
  cells.lineCount = firstLine + records.length;
}

/** A block's layout has crossed threads, so it is known by its content. */
function plainReaders<Row>(
  readers: readonly (CellReader | undefined)[],
): (layout: CsvLayout) => ReadPlainLine<Row> | undefined {
  const known = new Map<string, ReadPlainLine<Row> | undefined>();
  const wanted = readers.filter((reader) => reader !== undefined);
  return (layout) => {
    const key = JSON.stringify(layout);
    if (!known.has(key) && known.size < MAX_PLAIN_LAYOUTS) {
      const cells = layout.cells.filter((_, column) => readers[column] !== undefined);
      known.set(key, plainLineReader(wanted, { ...layout, cells }));
    }
    return known.get(key);
  };
}

/** An object literal gives every row one shape at once, and lets V8 inline each column's reader. */
function rowBuilder<Row>(
  readers: readonly (CellReader | undefined)[],
): (cells: CsvCells, cellOfColumn: readonly number[]) => Row {
  const fields = readers.flatMap((reader, index) =>
    reader === undefined ? [] : `${property(reader.name)}: reads[${index}](cells, cellOfColumn[${index}])`,
  );
  const reads = readers.map((reader) => reader?.read);
  return generate({ reads }, `return (cells, cellOfColumn) => ({ ${fields.join(', ')} });`);
}

function hasQuotedCell({ bytes, starts, cellCount }: CsvCells): boolean {
  return starts.slice(0, cellCount).some((start) => bytes[start - 1] === QUOTE);
}

function shapeProblem(
  { fault, cellCount }: CsvCells,
  layout: CsvLayout,
  { lineCount, hasHeader }: { lineCount: number; hasHeader: boolean },
): string {
  const fix = 'Put the whole cell in quotes, and double each quote inside it.';
  if (fault?.kind === 'unclosed') {
    return `The quote that opens cell ${fault.cell + 1} is never closed, so the rest of the file is in it. ${fix}`;
  }
  const row = lineCount > 1 ? `The row, which quotes stretch over ${lineCount} lines,` : 'The row';
  if (fault?.kind === 'tooWide') {
    return `${row} has more cells than the limit of ${grouped(MAX_CELLS)}. Check that the file has line ends.`;
  }
  if (fault) return `${row} has text after the closing quote of cell ${fault.cell + 1}. ${fix}`;
  const separator = show(String.fromCharCode(layout.separator));
  const wanted = hasHeader
    ? `the header has ${layout.cellCount}.`
    : `the job has ${layout.cellCount} ${layout.cellCount === 1 ? 'column' : 'columns'}. With header: false, declare every column of the file.`;
  const counts = `${row} has ${cellCount} ${cellCount === 1 ? 'cell' : 'cells'}, but ${wanted}`;
  if (cellCount < layout.cellCount) {
    return `${counts} Give it a ${separator} for each empty cell, or remove it if it is a note.`;
  }
  return layout.hasQuoting
    ? `${counts} Put quotes around a cell that holds ${separator}.`
    : `${counts} With quoting turned off, no cell can hold ${separator}.`;
}
