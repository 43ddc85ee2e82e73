/** From the spelling of `show --json` to the values of a table whose columns are not declared. */

import { MillraceError, show } from '../../base/errors.js';
import { baseTypeOf, usualTypeOf } from '../../connectors/paimon/columns.js';
import type { Column } from '../../connectors/paimon/format/schema.js';
import { converterFor } from '../../connectors/paimon/values.js';
import { EXACT_DIGITS } from '../../formats/cells/exact-digits.js';
import type { Member } from '../../formats/parquet/nesting.js';
import { parseTimestamp } from '../../formats/parquet/spelling.js';

export interface ValueReader {
  /** Undefined if the JSON, which is not null, spells no value. Whether that is in range is for the table to say. */
  read(json: unknown): unknown;
  /** Ends the sentence "The column needs ...". */
  readonly wanted: string;
}

const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$/;
const NOT_FINITE = /^(?:NaN|-?Infinity)$/;

/** For a column that is not nested. */
export function readerOf(column: Member): ValueReader {
  const { type, typeName } = column;
  switch (type.kind) {
    case 'boolean':
      return { read: (json) => (typeof json === 'boolean' ? json : undefined), wanted: 'true or false' };
    case 'integer': {
      const convert = type.bits === 64 ? BigInt : Number;
      return reader(
        `a whole number within ${typeName}`,
        (text) => (/^[+-]?\d{1,20}$/.test(text) ? convert(text) : undefined),
        (number) => (Number.isSafeInteger(number) ? convert(number) : undefined),
      );
    }
    case 'float':
    case 'double':
      return reader('a number that fits a float', floatOf, Number);
    case 'decimal':
      return reader(`a ${typeName}, written in full`, String, exactText);
    case 'bytes':
      return reader("bytes in hexadecimal, such as '00ff'", fromHex);
    default: {
      if (baseTypeOf(column) !== 'time') return reader(converterFor(usualTypeOf(column), column)!.wanted, String);
      const wanted = "a time such as '2024-01-31T23:59:59.999', or milliseconds since 1970";
      return reader(wanted, (text) => parseTimestamp(text, 3), Number);
    }
  }
}

function reader(wanted: string, ofText: (text: string) => unknown, ofNumber?: (n: number) => unknown): ValueReader {
  return {
    read: (json) => (typeof json === 'string' ? ofText(json) : typeof json === 'number' ? ofNumber?.(json) : undefined),
    wanted,
  };
}

function floatOf(text: string): number | undefined {
  return NOT_FINITE.test(text) || (NUMBER.test(text) && Number.isFinite(Number(text))) ? Number(text) : undefined;
}

export function misfit({ name }: Column, { wanted }: Pick<ValueReader, 'wanted'>, value: unknown): string {
  const found = value === undefined ? 'the record lacks it' : `the value is ${show(value)}`;
  return `The column ${show(name)} needs ${wanted}, but ${found}.`;
}

/** Reads the value of a flag, where nothing has quotes. */
export function valueOfText(column: Column, text: string): unknown {
  const reader = readerOf(column);
  const isBoolean = column.type.kind === 'boolean' && (text === 'true' || text === 'false');
  const isTime = baseTypeOf(column) === 'time' && /^-?\d+$/.test(text);
  const value = reader.read(isBoolean ? text === 'true' : isTime ? Number(text) : text);
  if (value === undefined) throw new MillraceError(misfit(column, reader, text));
  return value;
}

/** Spells the number without an exponent. Undefined if digits may have been lost on the way to this number. */
function exactText(number: number): string | undefined {
  if (Number(number.toPrecision(EXACT_DIGITS)) !== number) return undefined;
  const short = String(number);
  if (!short.includes('e')) return short;
  const text = number.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: EXACT_DIGITS });
  return Number.isFinite(number) ? text : undefined;
}

/** Returns a copy, since a small Buffer is a view of a larger one. */
function fromHex(text: string): Uint8Array | undefined {
  return text.length % 2 === 0 && !/[^\da-f]/i.test(text) ? new Uint8Array(Buffer.from(text, 'hex')) : undefined;
}
