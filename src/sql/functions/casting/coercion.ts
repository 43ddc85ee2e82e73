/** Which type holds the values of several. */
import { refuse } from '../../errors.js';
import {
  DOUBLE,
  decimal,
  isFloating,
  isInteger,
  isNumeric,
  isSameType,
  isTimestamp,
  NULL,
  type SqlType,
  STRING,
  typeName,
} from '../../types.js';
import type { Digits } from '../runtime/decimals.js';
import type { Site } from '../site.js';

export const MOST_DIGITS = 38;

const INTEGERS: Readonly<Record<string, { bits: number; precision: number }>> = {
  TINYINT: { bits: 8, precision: 3 },
  SMALLINT: { bits: 16, precision: 5 },
  INT: { bits: 32, precision: 10 },
  BIGINT: { bits: 64, precision: 19 },
};

export const bitsOf = (integer: SqlType): number => INTEGERS[integer.kind]!.bits;

/** Of an integer or a DECIMAL. */
export const digitsOf = (type: SqlType): Digits =>
  type.kind === 'DECIMAL' ? type : { precision: INTEGERS[type.kind]!.precision, scale: 0 };

export const isPointInTime = (type: SqlType): boolean => isTimestamp(type) || type.kind === 'DATE';
export const isInterval = ({ kind }: SqlType): boolean => kind === 'INTERVAL' || kind === 'INTERVAL_MONTHS';
export const precisionOf = (type: SqlType): number => ('precision' in type ? type.precision : 0);

/** The narrowest type that holds all of these, as for the branches of a CASE or a UNION. It refuses if there is none. */
export function commonType(types: readonly SqlType[], site: Site): SqlType {
  return types.reduce(
    (a, b) =>
      widerOf(a, b) ?? refuse(site.at, `The types ${typeName(a)} and ${typeName(b)} do not go together. Use CAST.`),
    NULL,
  );
}

export function widerOf(a: SqlType, b: SqlType): SqlType | undefined {
  if (b.kind === 'NULL' || isSameType(a, b)) return a;
  if (a.kind === 'NULL') return b;
  if (isNumeric(a) && isNumeric(b)) return widerNumber(a, b);
  const precision = Math.max(precisionOf(a), precisionOf(b));
  if (isPointInTime(a) && isPointInTime(b)) {
    return {
      kind: a.kind === 'TIMESTAMP_LTZ' || b.kind === 'TIMESTAMP_LTZ' ? 'TIMESTAMP_LTZ' : 'TIMESTAMP',
      precision,
    };
  }
  if (a.kind === 'TIME' && b.kind === 'TIME') return { kind: 'TIME', precision };
  if (a.kind === 'STRING' && b.kind === 'STRING') return STRING;
  if (a.kind === 'ARRAY' && b.kind === 'ARRAY') {
    const element = widerOf(a.element, b.element);
    return element && { kind: 'ARRAY', element };
  }
  if (a.kind === 'MAP' && b.kind === 'MAP') {
    const [key, value] = [widerOf(a.key, b.key), widerOf(a.value, b.value)];
    return key && value && { kind: 'MAP', key, value };
  }
  if (a.kind !== 'ROW' || b.kind !== 'ROW' || a.fields.length !== b.fields.length) return undefined;
  const types = a.fields.map(({ type }, i) => widerOf(type, b.fields[i]!.type));
  return types.includes(undefined)
    ? undefined
    : { kind: 'ROW', fields: a.fields.map(({ name }, i) => ({ name, type: types[i]! })) };
}

function widerNumber(a: SqlType, b: SqlType): SqlType {
  if (isInteger(a) && isInteger(b)) return bitsOf(a) > bitsOf(b) ? a : b;
  if (isFloating(a) || isFloating(b)) return isInteger(a) ? b : isInteger(b) ? a : DOUBLE;
  const [x, y] = [digitsOf(a), digitsOf(b)];
  const whole = Math.max(x.precision - x.scale, y.precision - y.scale);
  const scale = Math.min(Math.max(x.scale, y.scale), MOST_DIGITS - whole);
  return decimal(whole + scale, scale);
}
