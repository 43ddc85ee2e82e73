/** Lays out rows as a table for a terminal. */
import { counted, grouped } from '../../base/figures.js';
import { jsonText } from '../../formats/json/lines.js';
import { jsonWriterOf } from '../../sql/script/formats/json.js';
import { type Column, isNumeric, type Row } from '../../sql/types.js';
import { printable } from '../print.js';

const MOST_CELL_WIDTH = 60;
const LEAST_CELL_WIDTH = 8;
const GAP = '  ';
const WIDE = /[\p{Script=Han}\p{Script=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60\uffe0-\uffe6]/u;
const NO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;

function widthOf(text: string): number {
  let width = 0;
  for (const character of text) width += NO_WIDTH.test(character) ? 0 : WIDE.test(character) ? 2 : 1;
  return width;
}

function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  const characters = [...text];
  while (characters.length > 0 && widthOf(characters.join('')) >= width) characters.pop();
  return `${characters.join('')}…`;
}

function cellOf(text: string): string {
  const start = [...text.slice(0, 4 * MOST_CELL_WIDTH)].slice(0, 2 * MOST_CELL_WIDTH).join('');
  return cut(printable(start).replaceAll('\n', '\\n').replaceAll('\t', '\\t'), MOST_CELL_WIDTH);
}

function spellerOf({ type }: Column): (value: unknown) => string {
  const jsonOf = type.kind === 'DECIMAL' ? undefined : jsonWriterOf(type);
  return (value) => {
    if (value === null) return 'NULL';
    const json = jsonOf === undefined ? value : jsonOf(value as never);
    return typeof json === 'object' ? jsonText(json) : String(json);
  };
}

/** No line is wider than `width`: long cells are cut, and then the last columns are left out. `count` is of all the rows. */
export function tableLines(columns: readonly Column[], rows: readonly Row[], count: number, width: number): string[] {
  const laid = columns.map((column) => {
    const spell = spellerOf(column);
    const cells = [column.name, ...rows.map((row) => spell(row[column.name]))].map(cellOf);
    return {
      cells,
      isText: !isNumeric(column.type),
      width: cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 1),
    };
  });
  const isTooWide = (): boolean => laid.reduce((sum, column) => sum + GAP.length + column.width, -GAP.length) > width;
  // A number that is cut would read as another one.
  const widest = () =>
    laid.filter((column) => column.isText && column.width > 3 * LEAST_CELL_WIDTH).sort((a, b) => b.width - a.width)[0];
  while (isTooWide() && widest() !== undefined) widest()!.width--;
  while (isTooWide() && laid.length > 1) laid.pop();

  const lineOf = (cellIn: (column: (typeof laid)[number]) => string): string => {
    const padded = laid.map((column) => {
      const cell = cut(cellIn(column), column.width);
      const padding = ' '.repeat(column.width - widthOf(cell));
      return column.isText ? cell + padding : padding + cell;
    });
    return cut(padded.join(GAP).trimEnd(), width);
  };
  const shown = (part: number, all: number, noun: string): string =>
    `${part < all ? `${grouped(part)} of ` : ''}${counted(all, noun)}`;
  const footer = [
    shown(rows.length, count, 'row'),
    ...(laid.length < columns.length ? [shown(laid.length, columns.length, 'column')] : []),
  ];
  return [
    lineOf(({ cells }) => cells[0]!),
    lineOf((column) => '─'.repeat(column.width)),
    ...rows.map((_, index) => lineOf(({ cells }) => cells[index + 1]!)),
    cut(`(${footer.join(', ')})`, width),
  ];
}
