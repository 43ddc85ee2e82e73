/** Chooses how the cells of each declared column are read. */
import { baseOf, type CsvColumns, textParserOf } from '../cells/column-types.js';
import { DecimalColumn } from '../cells/decimals.js';
import type { CellStyle, CsvCells } from './cells.js';

/** Gives the value of a cell, or throws `BadCell`. */
export type ReadCell = (cells: CsvCells, cell: number) => unknown;

/** How one wanted column is read. */
export interface CellReader {
  readonly name: string;
  readonly read: ReadCell;
  /** Promises that `read` gives what this method of `PlainLine` gives, whenever that gives a value. */
  readonly usual: 'text' | 'boolean' | 'int' | 'float' | 'time' | 'epochMs' | undefined;
}

const EPOCH_SHIFTS: Readonly<Record<string, number>> = { 'time:s': 3, 'time:ms': 0, 'time:us': -3, 'time:ns': -6 };
const USUAL: Readonly<Record<string, CellReader['usual']>> = {
  ...{ string: 'text', boolean: 'boolean', int: 'int', float: 'float', time: 'time', 'time:ms': 'epochMs' },
};

export function cellReadersOf(columns: CsvColumns, { nullAs }: CellStyle): CellReader[] {
  return Object.entries(columns).map(([name, type]) => {
    const base = baseOf(type);
    const read = valueReaderOf(base);
    if (base === type) return { name, read, usual: usualOf(base, undefined) };
    const orNull: ReadCell =
      base === 'string'
        ? (cells, cell) => (cells.isNullText(cell) ? null : read(cells, cell))
        : (cells, cell) => (cells.isNull(cell) ? null : read(cells, cell));
    return { name, read: orNull, usual: usualOf(base, nullAs) };
  });
}

/** A column has no usual spelling if the text that stands for null in it, such as `-999`, may be one. */
export function usualOf(base: string, nullAs: string | undefined): CellReader['usual'] {
  return nullAs && (base === 'string' || /^(?:[-\d.,]|true$|false$)/.test(nullAs)) ? undefined : USUAL[base];
}

/** For a cell that is not null. `base` has no `?`. */
export function valueReaderOf(base: string): ReadCell {
  const parse = textParserOf(base)!;
  if (base === 'string') return (cells, cell) => cells.string(cell);
  if (base === 'int') return (cells, cell) => cells.int(cell, parse);
  if (base === 'bigint') return (cells, cell) => cells.bigint(cell, parse);
  if (base === 'float') return (cells, cell) => cells.float(cell, parse);
  if (base === 'time') return (cells, cell) => cells.time(cell, parse);
  const shift = EPOCH_SHIFTS[base];
  if (shift !== undefined) return (cells, cell) => cells.epoch(cell, parse, shift);
  const decimal = DecimalColumn.of(base);
  return decimal ? (cells, cell) => cells.decimal(cell, parse, decimal) : (cells, cell) => cells.parsed(cell, parse);
}
