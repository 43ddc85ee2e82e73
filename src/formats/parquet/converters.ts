/** The column types that a program declares, and how its values become cells and come back. */
import { MAX_TIME_MS } from '../../base/duration.js';
import { show } from '../../base/errors.js';
import { parseDate } from '../cells/iso-text.js';
import { PARTIAL, partialAsText } from '../cells/row-fields.js';
import { type Cell, type DataType, type Integer, integerOf, rangeCheckOf, ticksPerMs } from './cells.js';
import { dateText, decimalText, parseDecimal, parseTimestamp, shortestFloat, timestampText } from './spelling.js';

export const CREATED_AS: Readonly<Record<string, string>> = {
  ...{ string: 'STRING', boolean: 'BOOLEAN', bytes: 'BYTES', date: 'DATE', float: 'DOUBLE', float32: 'FLOAT' },
  ...{ int: 'BIGINT', bigint: 'BIGINT', int32: 'INT', int16: 'SMALLINT', int8: 'TINYINT' },
  time: 'TIMESTAMP(3) WITH LOCAL TIME ZONE',
};

export const TYPE_NAMES: string = [...Object.keys(CREATED_AS), 'timestamp(0 to 9)', 'decimal(1 to 38,scale)'].join(
  ', ',
);

/** As SQL spells it, or undefined if there is no such type. `type` has no `?`. */
export function createdAs(type: string): string | undefined {
  if (Object.hasOwn(CREATED_AS, type)) return CREATED_AS[type];
  if (/^timestamp\(\d\)$/.test(type)) return type.toUpperCase();
  const [, precision, scale] = (/^decimal\(([1-9]\d?), ?(\d+)\)$/.exec(type) ?? []).map(Number);
  return precision! <= 38 && scale! <= precision! ? `DECIMAL(${precision}, ${scale})` : undefined;
}

export interface Converter {
  /** Undefined if the column cannot hold the value, which is not null. */
  toCell(value: unknown): Cell | undefined;
  /** Undefined if the declared type cannot hold the cell, which is not null. */
  toValue(cell: Cell): unknown;
  /** Ends the sentence "The column needs ...". */
  readonly wanted: string;
}

const asIs = (cell: Cell): Cell => cell;
const unconverted = (wanted: string, toCell: Converter['toCell']): Converter => ({ toCell, toValue: asIs, wanted });
const wellFormed = (text: string): string | undefined => (text.isWellFormed() ? text : undefined);
const fitsFloat = (value: number): boolean => Number.isFinite(Math.fround(value)) === Number.isFinite(value);

export function converterOf(
  declared: string,
  { name, type, typeName }: { readonly name: string; readonly type: DataType; readonly typeName: string },
): Converter {
  const ofText = (parse: (text: string) => Cell | undefined) => (value: unknown) =>
    typeof value === 'string' ? parse(value) : undefined;
  switch (type.kind) {
    case 'string': {
      const toCell = ofText(wellFormed);
      return unconverted('Unicode text', name === PARTIAL ? (value) => toCell(partialAsText(value)) : toCell);
    }
    case 'boolean':
      return unconverted('a boolean', (value) => (typeof value === 'boolean' ? value : undefined));
    case 'bytes':
      return unconverted('a Uint8Array', (value) => (value instanceof Uint8Array ? value : undefined));
    case 'double':
      return unconverted('a number', (value) => (typeof value === 'number' ? value : undefined));
    case 'float':
      return {
        toCell: (value) => (typeof value === 'number' && fitsFloat(value) ? Math.fround(value) : undefined),
        toValue: (cell) => shortestFloat(cell as number),
        wanted: 'a number within FLOAT',
      };
    case 'date':
      return {
        toCell: ofText(parseDate),
        toValue: (cell) => dateText(cell as number),
        wanted: "a date such as '2024-01-31'",
      };
    case 'integer':
      return integers(declared === 'bigint', type, typeName);
    case 'decimal': {
      const fits = rangeCheckOf(type);
      const parse = (text: string): Integer | undefined => {
        const unscaled = parseDecimal(text, type.scale);
        return unscaled !== undefined && fits(unscaled) ? unscaled : undefined;
      };
      const wanted = `a ${typeName} as text, such as ${show(decimalText(0, type.scale))}`;
      return { toCell: ofText(parse), toValue: (cell) => decimalText(cell as Integer, type.scale), wanted };
    }
    case 'timestamp':
      if (declared === 'time') return times(type.precision);
      return {
        toCell: ofText((text) => parseTimestamp(text, type.precision)),
        toValue: (cell) => timestampText(cell as Integer, type.precision),
        wanted: `text such as '2024-01-31T23:59:59', with up to ${type.precision} digits after the second`,
      };
  }
}

function integers(areBig: boolean, type: DataType, typeName: string): Converter {
  const fits = rangeCheckOf(type);
  if (areBig) {
    return {
      toCell: (value) => (typeof value === 'bigint' && fits(value) ? integerOf(value) : undefined),
      toValue: (cell) => BigInt(cell as Integer),
      wanted: `a bigint within ${typeName}`,
    };
  }
  return {
    // Adding 0 turns -0 into 0.
    toCell: (value) => (Number.isSafeInteger(value) && fits(value as number) ? (value as number) + 0 : undefined),
    toValue: (cell) => (typeof cell === 'number' ? cell : undefined),
    wanted: `a whole number within ${typeName} and 2^53`,
  };
}

function times(precision: number): Converter {
  const perMs = Number(ticksPerMs(precision));
  const isTime = (value: unknown): value is number =>
    typeof value === 'number' && Math.abs(value) <= MAX_TIME_MS && (perMs > 1 || Number.isInteger(value));
  return {
    toCell(value) {
      if (!isTime(value)) return undefined;
      const ticks = Math.round(value * perMs) + 0;
      return Number.isSafeInteger(ticks) ? ticks : BigInt(Math.round(value)) * BigInt(perMs);
    },
    toValue(cell) {
      const timeMs = Number(cell) / perMs;
      return isTime(timeMs) ? timeMs : undefined;
    },
    wanted: 'whole milliseconds since 1970',
  };
}
