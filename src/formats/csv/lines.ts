/** Spells records as the lines of a CSV file. */

import { checkChoice } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { YEAR_10000_MS } from '../cells/column-types.js';
import type { Cell } from '../parquet/cells.js';
import { type ColumnSpec, cellOf } from '../parquet/columns.js';
import { instantSpeller } from '../parquet/spelling.js';
import { type AddRecord, asciiWhere } from '../write/byte-buffer.js';
import { generateWithCells } from '../write/cell-code.js';
import { LineCode } from '../write/line-code.js';
import { instantPutter, putNumber } from '../write/numerals.js';
import { FORMULA, guarded, needsGuard } from './formulas.js';
import { markedHeader, markedName, NEEDS_QUOTES, quoted } from './marked-header.js';

export interface CsvStyle {
  /** Whether each file begins with the names of its columns. The default is true. */
  header?: boolean;
  /** The default is a comma. */
  separator?: ',' | ';' | '\t' | '|';
  /** What stands for null, such as `'\\N'`. The default is an empty cell; empty text is always `""`. */
  nullAs?: string;
  /**
   * By default, text that a spreadsheet would run as a formula gets a `'` before it. `'keep'` leaves all text as it is,
   * for files that a database loads.
   */
  formulas?: 'escape' | 'keep';
}

export const CSV_OPTIONS = ['header', 'separator', 'nullAs', 'formulas'] as const;

/** Between semicolons, `csv()` and spreadsheets may take this point for a mark of thousands. */
const DOUBTFUL_NUMBER = /^-?[1-9]\d{0,2}\.\d{3}$/;

/** Text of these ASCII characters is written as it is, if its first and last are also among the next. */
const BARE = asciiWhere((character) => !NEEDS_QUOTES.test(`a${character}a`));
const BARE_FIRST = asciiWhere((character) => !NEEDS_QUOTES.test(`${character}a`) && !FORMULA.test(character));
const BARE_LAST = asciiWhere((character) => !NEEDS_QUOTES.test(`a${character}`));

export interface CsvLines {
  readonly header: string;
  /** Takes the place of `header` in a file with a line that needs it. */
  readonly markedHeader: string;
  /** Whether such a line has been made since the last call. */
  takeNeedsMark(): boolean;
  lineOf(record: unknown): string;
  /** Adds what `lineOf` gives, with code that is generated for the columns. */
  readonly addLine: AddRecord;
}

/** `ownColumn` names one whose text Millrace makes itself, and which is therefore never escaped as a formula. */
export function csvLines(columns: readonly ColumnSpec[], style: CsvStyle, ownColumn?: string): CsvLines {
  const hasHeader = checkChoice('The header option of files()', style.header, [true, false]);
  const separator = checkChoice('The separator option of files()', style.separator, [',', ';', '\t', '|']);
  const formulas = checkChoice('The formulas option of files()', style.formulas, ['escape', 'keep']);
  const escapes = formulas === 'escape';
  const nullAs = checkNullAs(style.nullAs ?? '', columns);

  const inQuotesIfNeeded = (text: string): string => (text === nullAs || NEEDS_QUOTES.test(text) ? quoted(text) : text);
  const names = columns.map(({ name }) => (escapes ? guarded(name) : name));
  const header = hasHeader ? `${names.map(inQuotesIfNeeded).join(separator)}\n` : '';
  const isGuardTakenOff = hasHeader && markedName(names, formulas) !== -1;
  const isText = ({ name, type }: ColumnSpec): boolean => type.kind === 'string' && name !== ownColumn;
  const looksNull = (column: ColumnSpec, text: string): boolean => text === '' && nullAs === '' && column.isNullable;

  let needsMark = false;
  const spellText = (column: ColumnSpec, text: string): string => {
    const isGuarded = (escapes || text.startsWith("'")) && needsGuard(text);
    needsMark ||= isGuarded || looksNull(column, text) || text.includes('\n') || text.includes('\r');
    if (!isGuarded || !escapes) return inQuotesIfNeeded(text);
    return quoted(isGuardTakenOff ? `'${text}` : guarded(text));
  };
  const mayBeDoubtful = (column: ColumnSpec): boolean => separator === ';' && mayHaveThreeDecimals(column);
  const spellers = columns.map((column): Spell => {
    if (isText(column)) return (cell) => spellText(column, cell as string);
    const spell = spellerOf(column);
    return mayBeDoubtful(column) ? (cell) => spell(cell).replace(DOUBTFUL_NUMBER, '$&0') : spell;
  });
  const line = new LineCode();
  const adding = columns.map((column, i) => {
    const spelled = line.throughBuffer(`out.addText(spellers[${i}](c${i}));`);
    let cell = spelled;
    if (isText(column)) {
      const mayBeBare = `c${i}.length > 0 && ${nullAs === '' ? '' : `c${i} !== nullAs && `}
        BARE_FIRST[c${i}.charCodeAt(0) & 0x7f] === 1 && BARE_LAST[c${i}.charCodeAt(c${i}.length - 1) & 0x7f] === 1`;
      cell = `if (${mayBeBare}) ${line.text(`c${i}`, 'code < 0x80 && BARE[code] === 1', spelled)} else { ${spelled} }`;
    } else if (column.type.kind === 'boolean') {
      cell = line.truth(`c${i}`);
    } else if (column.declared === 'time') {
      cell = line.numeral(`putInstant${i}`, `c${i}`);
    } else if (isPlainNumber(column) && !mayBeDoubtful(column)) {
      const isUsual = column.declared === 'time:ms' ? `Math.abs(c${i}) < ${YEAR_10000_MS}` : `!Object.is(c${i}, -0)`;
      const numeral = line.numeral('putNumber', `c${i}`);
      cell = column.type.kind === 'integer' ? numeral : `if (${isUsual}) { ${numeral} } else { ${spelled} }`;
    }
    const orNull = column.isNullable ? `if (c${i} === null) { ${line.fixed(nullAs)} } else { ${cell} }` : cell;
    return `${orNull} ${line.fixed(i + 1 < columns.length ? separator : '\n')}`;
  });
  const instants = columns.flatMap(({ declared }, i) =>
    declared === 'time' ? [[`putInstant${i}`, instantPutter()]] : [],
  );
  return {
    addLine: generateWithCells(
      columns,
      cellOf,
      { nullAs, spellers, putNumber, BARE, BARE_FIRST, BARE_LAST, ...Object.fromEntries(instants) },
      (cellsCode) => `function addCsvLine(out, record) { ${cellsCode}\n${line.whole(adding.join('\n'))} }`,
    ),
    header,
    markedHeader: hasHeader ? markedHeader(names, separator, formulas) : '',
    takeNeedsMark() {
      const needed = needsMark;
      needsMark = false;
      return needed;
    },
    lineOf(record) {
      let line = '';
      for (let i = 0; i < columns.length; i++) {
        const cell = cellOf(columns[i]!, record);
        line += (i === 0 ? '' : separator) + (cell === null ? nullAs : spellers[i]!(cell));
      }
      return `${line}\n`;
    },
  };
}

type Spell = (cell: Cell) => string;

function mayHaveThreeDecimals({ declared, type }: ColumnSpec): boolean {
  return type.kind === 'decimal' ? type.scale === 3 : declared.startsWith('float') || declared === 'time:s';
}

/** Whether its cells are numbers that are spelled as `String` does, but for -0 and times that are far away. */
function isPlainNumber({ declared, type }: ColumnSpec): boolean {
  return declared === 'time:ms' || type.kind === 'double' || (type.kind === 'integer' && declared !== 'bigint');
}

function spellerOf({ name, declared, type, toValue }: ColumnSpec): Spell {
  if (type.kind === 'bytes') {
    throw new MillraceError(`CSV cannot hold the bytes of the column ${show(name)}. Make it text, or write Parquet.`);
  }
  if (declared === 'time') return instantSpeller() as Spell;
  if (declared.startsWith('time:')) return (cell) => epochText(cell as number, declared === 'time:s' ? 1000 : 1);
  const isFloat = declared.startsWith('float');
  if (declared.startsWith('timestamp')) return (cell) => (toValue(cell) as string).replace('T', ' ');
  return type.kind === 'integer' ? String : (cell) => (Object.is(cell, -0) && isFloat ? '-0' : String(toValue(cell)));
}

/** A reader takes a count that is thousands of years away for one in another unit, unless it has a sign and a zero. */
function epochText(timeMs: number, unitMs: number): string {
  if (Math.abs(timeMs) < YEAR_10000_MS) return String(timeMs / unitMs);
  return `${timeMs < 0 ? '-' : '+'}0${Math.abs(timeMs) / unitMs}`;
}

function checkNullAs(nullAs: unknown, columns: readonly ColumnSpec[]): string {
  if (typeof nullAs !== 'string' || !/^[\\A-Za-z_]*$/.test(nullAs) || /^(?:true|false|NaN|Infinity)$/i.test(nullAs)) {
    throw new MillraceError(
      `The nullAs option of files() is ${show(nullAs)}. Give it a word that is no value, such as 'NULL' or '\\\\N'.`,
    );
  }
  if (nullAs === '' && columns.length === 1 && columns[0]!.isNullable) {
    throw new MillraceError(
      `A null in the only column, ${show(columns[0]!.name)}, would be a blank line, which readers skip. Set nullAs.`,
    );
  }
  return nullAs;
}
