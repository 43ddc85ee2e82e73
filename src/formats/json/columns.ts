/** Makes a row of declared columns from a JSON object, by the rules that CSV has for text. */
import { show } from '../../base/errors.js';
import { generate, property, quote } from '../../base/generate.js';
import { BadCell, checkShort } from '../cells/bad-cell.js';
import {
  baseOf,
  type CsvColumns,
  checkFilled,
  isNullMarker,
  type TextStyle,
  textParserOf,
  YEAR_10000_MS,
} from '../cells/column-types.js';
import { IsoTimes } from '../cells/time-text.js';
import { loosely } from '../csv/header.js';
import { BadJson, type LongNumbers } from './text.js';

/** A long number with all its digits, until its column says what it is. */
export class Numeral {
  constructor(readonly text: string) {}
}

export const NUMERALS: LongNumbers = { kept: 'all', read: (text) => new Numeral(text) };

type Fields = Readonly<Record<string, unknown>>;

const MAX_CACHED_NAMES = 1024;
const MAX_NAME_LENGTH = 256;

/** For each type, code that tests whether `value` already is what the column gives. */
const IS_READY: Readonly<Record<string, string>> = {
  string: "typeof value === 'string'",
  boolean: "typeof value === 'boolean'",
  int: 'Number.isSafeInteger(value)',
  float: "typeof value === 'number'",
  'time:ms': `Number.isInteger(value) && Math.abs(value) < ${YEAR_10000_MS}`,
};

/** The builder takes values that were read with `NUMERALS`, and throws `BadJson`. */
export function jsonRowBuilder<Row>(columns: CsvColumns, style: TextStyle): (json: unknown) => Row {
  const otherSpelling = spellingFinder(Object.keys(columns));
  const readers = Object.entries(columns).map(([name, type]) => {
    const read = fieldReaderOf(name, type, style);
    return (json: Fields, value: unknown) => read(value === undefined ? otherSpelling(json, name) : value);
  });
  const fields = Object.entries(columns).map(([name, type], index) => {
    const field =
      name in Object.prototype
        ? `Object.hasOwn(json, ${quote(name)}) ? json[${quote(name)}] : undefined`
        : `json[${quote(name)}]`;
    return `${property(name)}: (value = ${field}, ${IS_READY[baseOf(type)] ?? 'false'}) ? value : readers[${index}](json, value)`;
  });
  return generate(
    { readers, checkObject },
    `return (json) => { checkObject(json); let value; return { ${fields.join(', ')} }; };`,
  );
}

/** Whether a field may be what one of the columns reads. */
export function isFieldOf(columns: CsvColumns): (name: string) => boolean {
  const names = new Set(Object.keys(columns).map(loosely));
  return (name) => names.has(loosely(name));
}

function checkObject(json: unknown): void {
  if (typeof json === 'object' && json !== null && !Array.isArray(json) && !(json instanceof Numeral)) return;
  const fix = Array.isArray(json) ? 'If it holds rows, set the option spread: true.' : 'Mend it, or read flow.rejects.';
  throw new BadJson(`The line is not a JSON object, so it has no columns. ${fix}`);
}

/** Finds `unitPrice` as `unit_price`, as in a CSV header. */
function spellingFinder(columns: readonly string[]): (json: Fields, column: string) => unknown {
  const byLooseName = new Map(columns.map((column) => [loosely(column), column]));
  const meanings = new Map<string, string | undefined>();
  return (json, column) => {
    for (const name in json) {
      if (name.length > MAX_NAME_LENGTH) continue;
      if (!meanings.has(name)) {
        if (meanings.size === MAX_CACHED_NAMES) meanings.clear();
        meanings.set(name, columns.includes(name) ? name : byLooseName.get(loosely(name)));
      }
      if (meanings.get(name) === column) return json[name];
    }
    return undefined;
  };
}

function fieldReaderOf(name: string, type: string, style: TextStyle): (value: unknown) => unknown {
  const base = baseOf(type);
  const isNullable = base !== type;
  const parse = textParserOf(base)!;
  // The option `decimal` is about text. A number in JSON always has a point.
  const ofNumbers: TextStyle = { ...style, decimal: '.' };

  const isoTimes = new IsoTimes(style.zone);

  const fromText = (given: string): unknown => {
    const isoMs = base === 'time' ? isoTimes.ofText(given) : Number.NaN;
    if (!Number.isNaN(isoMs)) return isoMs;
    const text = given.trim();
    if (isNullable && (text === '' || isNullMarker(text))) return null;
    checkShort(text);
    checkFilled(text);
    return parse(text, style);
  };

  return (value) => {
    // Python writes NaN for a missing value of any type.
    if (value === undefined || value === null || (Number.isNaN(value) && !base.startsWith('float'))) {
      if (isNullable) return null;
      const problem =
        value === undefined ? `The record has no field ${show(name)}` : `The field ${show(name)} is ${value}`;
      throw new BadJson(`${problem}. To allow that, declare the column as '${base}?'.`);
    }
    // A copy, since a part of a line would keep all of it alive.
    const given = value instanceof Numeral ? Buffer.from(value.text).toString() : value;
    try {
      if (typeof value === 'string') return base === 'string' ? value : fromText(value);
      if (typeof given !== 'object')
        return parse(base === 'float32' && Object.is(given, -0) ? '-0' : String(given), ofNumbers);
      throw new BadCell('is not a single value. Read nested values without the option columns.');
    } catch (error) {
      throw error instanceof BadCell ? new BadJson(error.messageFor(name, given)) : error;
    }
  };
}
