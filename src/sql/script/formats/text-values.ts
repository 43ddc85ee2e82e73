/** SQL's scalar values as text. They are read as the cells of `csv()` are, and spelled as Flink's formats do. */

import { MillraceError, show } from '../../../base/errors.js';
import { BadCell, checkShort } from '../../../formats/cells/bad-cell.js';
import { textParserOf } from '../../../formats/cells/column-types.js';
import { parseDateMs } from '../../../formats/cells/date-text.js';
import { type DecimalMark, numberStyleOf, parseExactText } from '../../../formats/cells/number-text.js';
import { type DateOrder, IsoTimes, parseClockText, parseTimeText } from '../../../formats/cells/time-text.js';
import { type Zone, zoneNamed } from '../../../formats/cells/zone.js';
import { instantSpeller } from '../../../formats/parquet/spelling.js';
import { type Column, type SqlType, typeName } from '../../types.js';
import { converterTo } from '../../values.js';

const BASE64 = /^[\w+/-]*={0,2}$/;

export interface TextStyle {
  /** Of a TIMESTAMP_LTZ that names no offset. */
  readonly zone: Zone;
  readonly dateOrder?: DateOrder | undefined;
  readonly decimal?: DecimalMark | undefined;
  /** Of the CSV file that the text is in. */
  readonly separator?: string | undefined;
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

export function textReaderOf(type: SqlType, style: TextStyle): Attempt<string> {
  if (type.kind === 'STRING') return (text) => text;
  if (type.kind === 'BYTES') {
    return (text) => (BASE64.test(text) ? new Uint8Array(Buffer.from(text, 'base64')) : undefined);
  }
  const [parse, fit] = [parserOf(type, style), fitting(type)];
  return (text) => {
    try {
      checkShort(text);
      return parse && fit(parse(text.trim()));
    } catch (error) {
      if (error instanceof BadCell) return undefined;
      throw error;
    }
  };
}

/** The result throws `BadCell`. Undefined for a type that has no text. */
function parserOf(
  { kind }: SqlType,
  { zone, dateOrder, decimal, separator = ',' }: TextStyle,
): Attempt<string> | undefined {
  const style = {
    ...{ zone: kind === 'TIMESTAMP_LTZ' ? zone : zoneNamed(undefined), dateOrder },
    ...numberStyleOf(decimal, separator.charCodeAt(0)),
  };
  const asColumn = (base: string): Attempt<string> => {
    const parse = textParserOf(base)!;
    return (text) => parse(text, style);
  };
  switch (kind) {
    case 'BOOLEAN':
      return asColumn('boolean');
    case 'TINYINT':
    case 'SMALLINT':
    case 'INT':
      return asColumn('int');
    case 'BIGINT':
      return asColumn('bigint');
    case 'FLOAT':
    case 'DOUBLE':
      return asColumn('float');
    case 'DECIMAL':
      // SQL rounds to the scale, which a column of `csv()` never does.
      return (text) => parseExactText(text, style);
    case 'DATE':
      return (text) => parseDateMs(text, style);
    case 'TIME':
      return parseClockText;
    case 'TIMESTAMP':
    case 'TIMESTAMP_LTZ': {
      const isoTimes = new IsoTimes(style.zone);
      return (text) => {
        const timeMs = isoTimes.ofText(text);
        return Number.isNaN(timeMs) ? parseTimeText(text, style) : timeMs;
      };
    }
    default:
      return undefined;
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
