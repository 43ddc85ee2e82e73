/** Rows from JSON and to it. */
import { MillraceError, show } from '../../../base/errors.js';
import { EXACT_DIGITS } from '../../../formats/cells/exact-digits.js';
import { jsonText } from '../../../formats/json/lines.js';
import type { LongNumbers } from '../../../formats/json/text.js';
import { shortestFloat } from '../../../formats/parquet/spelling.js';
import { type Column, isNumeric, type Row, type SqlType } from '../../types.js';
import type { Options } from '../options.js';
import { type Convert, rowConverter } from './rows.js';
import { type Attempt, fitting, misfitError, type TextStyle, textReaderOf, timeSpellerOf } from './text-values.js';

export const JSON_OPTIONS = [
  'json.ignore-parse-errors',
  'json.fail-on-missing-field',
  'json.timestamp-format.standard',
];

/** A long number arrives as its text, from which each type takes the digits that it can hold. */
export const NUMERALS: LongNumbers = { kept: 'all', read: (numeral) => Buffer.from(numeral).toString() };

export interface JsonReading extends TextStyle {
  readonly inferredFrom?: string | undefined;
  /** A value that does not fit becomes NULL. */
  readonly ignoresErrors?: boolean | undefined;
  readonly needsFields?: boolean | undefined;
}

export function jsonStyleOf(options: Options, prefix: string = '') {
  return {
    ignoresErrors: options.flag(`${prefix}json.ignore-parse-errors`),
    needsFields: options.flag(`${prefix}json.fail-on-missing-field`),
    separator: options.choice(`${prefix}json.timestamp-format.standard`, ['SQL', 'ISO-8601']) === 'SQL' ? ' ' : 'T',
  } as const;
}

export function isObject(json: unknown): json is Row {
  return typeof json === 'object' && json !== null && !Array.isArray(json);
}

/** The result throws a `MillraceError` for what does not fit. */
export function jsonRowReader(columns: readonly Column[], reading: JsonReading): (json: unknown) => Row {
  const rowOf = rowConverter(columns, (column) => {
    const read = readerOf(column.type, reading);
    return (json) => {
      const value = read(json);
      if (value !== undefined || reading.ignoresErrors) return value ?? null;
      throw misfitError(column, json, reading.inferredFrom);
    };
  });
  return (json) => {
    if (!isObject(json)) throw new MillraceError('A row is a JSON object, and this is none. Mend the input.');
    const missing = reading.needsFields ? columns.find(({ name }) => !Object.hasOwn(json, name)) : undefined;
    if (missing === undefined) return rowOf(json);
    throw new MillraceError(`The field ${show(missing.name)} is missing, and 'json.fail-on-missing-field' is set.`);
  };
}

function readerOf(type: SqlType, style: TextStyle): Attempt<unknown> {
  const orNull = (own: SqlType): Attempt<unknown> => {
    const read = readerOf(own, style);
    return (json) => (json === null || json === undefined ? null : read(json));
  };
  switch (type.kind) {
    case 'STRING':
      return (json) => (typeof json === 'string' ? json : jsonText(json));
    case 'ARRAY': {
      const element = orNull(type.element);
      return (json) => {
        const values = Array.isArray(json) ? json.map(element) : [undefined];
        return values.includes(undefined) ? undefined : values;
      };
    }
    case 'MAP': {
      const [key, value] = [readerOf(type.key, style), orNull(type.value)];
      return (json) => {
        const entries = isObject(json) && Object.entries(json).map(([name, own]) => [key(name), value(own)] as const);
        return entries && !entries.some((entry) => entry.includes(undefined)) ? new Map(entries) : undefined;
      };
    }
    case 'ROW': {
      const rowOf = rowConverter(type.fields, (field) => readerOf(field.type, style));
      return (json) => {
        const row = isObject(json) ? rowOf(json) : undefined;
        return row && Object.values(row).includes(undefined) ? undefined : row;
      };
    }
    default: {
      const [ofText, fit] = [textReaderOf(type, style), fitting(type)];
      const native = isNumeric(type) ? 'number' : type.kind === 'BOOLEAN' ? 'boolean' : undefined;
      return (json) => (typeof json === native ? fit(json) : typeof json === 'string' ? ofText(json) : undefined);
    }
  }
}

/** Gives rows of plain values, for `jsonText`. */
export function jsonRowWriter(columns: readonly Column[], separator: 'T' | ' ' = ' '): (row: Row) => Row {
  return rowConverter(columns, ({ type }) => jsonWriterOf(type, separator));
}

export function jsonWriterOf(type: SqlType, separator: 'T' | ' ' = ' '): Convert | undefined {
  const orNull = (own: SqlType): ((value: unknown) => unknown) => {
    const write = jsonWriterOf(own, separator);
    return (value) => (value === null || write === undefined ? value : write(value as never));
  };
  switch (type.kind) {
    case 'FLOAT':
      return shortestFloat;
    case 'DECIMAL':
      // A number could not hold all the digits of a longer one.
      return (text: string) => (text.replace(/^[-0.]+|\.|0+$/g, '').length > EXACT_DIGITS ? text : Number(text));
    case 'BYTES':
      return (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');
    case 'ARRAY': {
      const element = orNull(type.element);
      return (values: unknown[]) => values.map(element);
    }
    case 'MAP': {
      const [key, value] = [orNull(type.key), orNull(type.value)];
      return (map: Map<unknown, unknown>) => new Map([...map].map(([name, own]) => [key(name), value(own)]));
    }
    case 'ROW':
      return jsonRowWriter(type.fields, separator);
    default:
      return timeSpellerOf(type, separator);
  }
}
