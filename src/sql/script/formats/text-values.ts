/** SQL's scalar values as text, as Flink's JSON and CSV formats spell them. */

import { MillraceError, show } from '../../../base/errors.js';
import { BadCell } from '../../../formats/cells/bad-cell.js';
import { type DateOrder, parseWallTime, timeOfDayMs } from '../../../formats/cells/time-text.js';
import type { Zone } from '../../../formats/cells/zone.js';
import { instantSpeller } from '../../../formats/parquet/spelling.js';
import { type Column, type SqlType, typeName } from '../../types.js';
import { converterTo } from '../../values.js';

const DAY_MS = 86_400_000;
const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?$/i;
const CLOCK = /^(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?$/;
const BASE64 = /^[\w+/-]*={0,2}$/;

export interface TextStyle {
  /** Of a TIMESTAMP_LTZ that names no offset. */
  readonly zone: Zone;
  readonly dateOrder?: DateOrder | undefined;
}

/** Gives undefined for a value that does not fit. */
export type Attempt<From> = (value: From) => unknown;

/** Checks a number's range, and gives it the one form of its type. */
export function fitting(type: SqlType): Attempt<unknown> {
  const convert = converterTo(type, 'The value');
  return (value) => {
    try {
      return convert(value);
    } catch (error) {
      if (error instanceof MillraceError) return undefined;
      throw error;
    }
  };
}

export function textReaderOf(type: SqlType, { zone, dateOrder }: TextStyle): Attempt<string> {
  const fit = fitting(type);
  const ofTime = (read: (wallMs: number, offsetMs: number | undefined) => number | undefined) => (text: string) => {
    try {
      const { wallMs, offsetMs } = parseWallTime(text, dateOrder);
      return read(wallMs, offsetMs);
    } catch (error) {
      if (error instanceof BadCell) return undefined;
      throw error;
    }
  };
  switch (type.kind) {
    case 'STRING':
      return (text) => text;
    case 'BOOLEAN':
      return (text) => (/^(?:true|false)$/i.test(text) ? text.length === 4 : undefined);
    case 'TINYINT':
    case 'SMALLINT':
    case 'INT':
    case 'BIGINT':
      return (text) =>
        /^[+-]?\d{1,19}$/.test(text) ? fit(type.kind === 'BIGINT' ? BigInt(text) : Number(text)) : undefined;
    case 'FLOAT':
    case 'DOUBLE':
      return (text) => (NUMBER.test(text) || /^(?:NaN|-?Infinity)$/.test(text) ? fit(Number(text)) : undefined);
    case 'DECIMAL':
      return (text) => (NUMBER.test(text) ? fit(/e/i.test(text) ? Number(text) : text) : undefined);
    case 'BYTES':
      return (text) => (BASE64.test(text) ? new Uint8Array(Buffer.from(text, 'base64')) : undefined);
    case 'DATE':
      return ofTime((wallMs) => (wallMs % DAY_MS === 0 ? wallMs : undefined));
    case 'TIME':
      return (text) => {
        const [, hour, minute, second = 0, fraction = ''] = CLOCK.exec(text) ?? [];
        const timeMs = timeOfDayMs(Number(hour), Number(minute), Number(second));
        return Number.isNaN(timeMs) ? undefined : timeMs + Number(fraction.padEnd(3, '0').slice(0, 3));
      };
    case 'TIMESTAMP':
      return ofTime((wallMs, offsetMs = 0) => wallMs - offsetMs);
    case 'TIMESTAMP_LTZ':
      return ofTime((wallMs, offsetMs) => (offsetMs === undefined ? zone(wallMs) : wallMs - offsetMs));
    default:
      return () => undefined;
  }
}

/** Undefined for a type that is no time. `separator` stands between the date and the clock. */
export function timeSpellerOf({ kind }: SqlType, separator: 'T' | ' ' = ' '): ((timeMs: number) => string) | undefined {
  const iso = instantSpeller();
  const wall = (timeMs: number): string => iso(timeMs).slice(0, timeMs % 1000 === 0 ? -'.000Z'.length : -1);
  if (kind === 'DATE') return (timeMs) => iso(timeMs).slice(0, -'T00:00:00.000Z'.length);
  if (kind === 'TIME') return (timeMs) => wall(timeMs).slice('1970-01-01T'.length);
  if (kind !== 'TIMESTAMP' && kind !== 'TIMESTAMP_LTZ') return undefined;
  return (timeMs) => wall(timeMs).replace('T', separator) + (kind === 'TIMESTAMP' ? '' : 'Z');
}

/** Continues "The column 'x' holds 'y', which …". `inferredFrom` is the path in FROM, if the type was not declared. */
export function misfitOf({ name, type }: Column, inferredFrom: string | undefined): string {
  const problem = `is no ${typeName(type)}.`;
  if (inferredFrom === undefined) return `${problem} Mend the input, or declare the column as STRING and use TRY_CAST.`;
  const quoted = (text: string): string => text.replaceAll("'", "''");
  const wider = type.kind === 'BIGINT' ? ' For numbers with decimals, write DOUBLE.' : '';
  return (
    `${problem} That type was inferred from the first rows. Name another, as in ` +
    `FROM '${quoted(inferredFrom)}' /*+ OPTIONS('types' = '\`${quoted(name)}\` STRING') */.${wider}`
  );
}

export function misfitError(column: Column, value: unknown, inferredFrom: string | undefined): MillraceError {
  return new MillraceError(
    `The column ${show(column.name)} holds ${show(value)}, which ${misfitOf(column, inferredFrom)}`,
  );
}
