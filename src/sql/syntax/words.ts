/** The words that the grammar looks up: reserved ones, units of time and the names of types. */
import { nearest, type Place, refuse, unsupported } from '../errors.js';
import { decimal, type SqlType } from '../types.js';

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

/** Far fewer than Flink reserves: only those that would make a query ambiguous. */
const RESERVED = setOf(`ALL AND AS BETWEEN BY CASE CROSS DISTINCT ELSE END EXCEPT EXISTS FALSE FETCH FOR FROM FULL GROUP
  HAVING IN INNER INTERSECT INTO IS JOIN LATERAL LEFT LIKE LIMIT MATCH_RECOGNIZE NATURAL NOT NULL ON OR ORDER OUTER OVER
  PARTITION QUALIFY RIGHT SELECT TABLE THEN TRUE UNION USING VALUES WHEN WHERE WINDOW WITH OFFSET`);

const NILADIC = setOf('CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP');

const UNITS = setOf(`MILLENNIUM CENTURY DECADE YEAR ISOYEAR QUARTER MONTH WEEK DAY DOY DOW ISODOW HOUR MINUTE SECOND
  MILLISECOND MICROSECOND NANOSECOND EPOCH`);

export const isReserved = (word: string): boolean => RESERVED.has(word.toUpperCase());

/** Whether it is a function that is called without parentheses. */
export const isNiladic = (word: string): boolean => NILADIC.has(word.toUpperCase());

/** The unit's name in the singular, if the word is one. */
export function timeUnit(word: string): string | undefined {
  const unit = word.toUpperCase().replace(/^SQL_TSI_|S$/g, '');
  return UNITS.has(unit) ? unit : undefined;
}

const MOST_DIGITS = 38;
const USUAL_TYPES =
  'The usual ones are STRING, BOOLEAN, INT, BIGINT, DOUBLE, DECIMAL(p, s), DATE, TIMESTAMP(3), TIMESTAMP_LTZ(3) and BYTES.';

type Maker = (sizes: readonly number[]) => SqlType;
const exact: Maker = ([precision = 10, scale = 0]) => decimal(precision, scale);

const TYPES: Readonly<Record<string, Maker>> = {
  BOOLEAN: () => ({ kind: 'BOOLEAN' }),
  TINYINT: () => ({ kind: 'TINYINT' }),
  SMALLINT: () => ({ kind: 'SMALLINT' }),
  INT: () => ({ kind: 'INT' }),
  INTEGER: () => ({ kind: 'INT' }),
  BIGINT: () => ({ kind: 'BIGINT' }),
  FLOAT: () => ({ kind: 'FLOAT' }),
  REAL: () => ({ kind: 'FLOAT' }),
  DOUBLE: () => ({ kind: 'DOUBLE' }),
  DECIMAL: exact,
  DEC: exact,
  NUMERIC: exact,
  STRING: () => ({ kind: 'STRING' }),
  VARCHAR: ([length]) => ({ kind: 'STRING', length }),
  CHAR: ([length = 1]) => ({ kind: 'STRING', length, isPadded: true }),
  BYTES: () => ({ kind: 'BYTES' }),
  BINARY: () => ({ kind: 'BYTES' }),
  VARBINARY: () => ({ kind: 'BYTES' }),
  DATE: () => ({ kind: 'DATE' }),
  TIME: ([precision = 0]) => ({ kind: 'TIME', precision }),
  TIMESTAMP: ([precision = 6]) => ({ kind: 'TIMESTAMP', precision }),
  TIMESTAMP_LTZ: ([precision = 6]) => ({ kind: 'TIMESTAMP_LTZ', precision }),
};

export function namedType(word: string, sizes: readonly number[], at: Place): SqlType {
  const name = word.toUpperCase();
  if (name === 'RAW' || name === 'VARIANT') unsupported(at, `The type ${name}`);
  if (!Object.hasOwn(TYPES, name)) {
    const near = nearest(word, Object.keys(TYPES));
    refuse(at, `There is no type named ${word}. ${near === undefined ? USUAL_TYPES : `Did you mean ${near}?`}`);
  }
  const type = TYPES[name]!(sizes);
  if (type.kind === 'DECIMAL') {
    if (type.precision < 1 || type.precision > MOST_DIGITS || type.scale > type.precision) {
      refuse(at, `A DECIMAL has 1 to ${MOST_DIGITS} digits, and no more decimals than digits.`);
    }
  } else if ('precision' in type && type.precision > 9) refuse(at, `A ${name} has at most 9 decimals.`);
  return type;
}
