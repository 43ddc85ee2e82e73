/** The values that take the place of nulls. A schema holds them as text, which Paimon casts to the column's type. */
import { MillraceError, show } from '../../base/errors.js';
import type { Cell } from '../../formats/parquet/cells.js';
import { isNested } from '../../formats/parquet/nesting.js';
import { usualTypeOf } from './columns.js';
import type { Tuple } from './format/cells.js';
import type { Column, Schema } from './format/schema.js';
import { converterFor } from './values.js';

interface Default {
  readonly column: Column;
  readonly text: string;
  /** Undefined if Millrace cannot be sure what Paimon makes of the text. */
  readonly cell: Cell | undefined;
}

export type Defaults = readonly Default[];

/** The columns' own defaults, which a writer applies. As in Paimon, a column that cannot be null gets none. */
export function writeDefaultsOf({ columns, file }: Schema): Defaults {
  return columns.flatMap((column) => {
    const text = file.fields[column.place]!.defaultValue;
    if (typeof text !== 'string' || !column.isNullable) return [];
    return { column, text, cell: cellOf(column, text.replace(/^'(.*)'$/s, '$1')) };
  });
}

/** Those of the option `fields.NAME.default-value`, which Paimon applied on reading up to 1.2. */
export function readDefaultsOf({ columns, options }: Schema): Defaults {
  return columns.flatMap((column) => {
    const text = options.all[`fields.${column.name}.default-value`];
    return text === undefined ? [] : { column, text, cell: cellOf(column, text) };
  });
}

/** The tuple with its defaults, as a copy if it needs any, or what is wrong with one that it needs. */
export function tryDefaults(tuple: Tuple, defaults: Defaults): Tuple | string {
  let filled = tuple;
  for (let i = 0; i < defaults.length; i++) {
    const { column, text, cell } = defaults[i]!;
    if (tuple[column.place] !== null) continue;
    if (cell === undefined) {
      return (
        `The column ${show(column.name)} has no value, and Millrace cannot work out its default ${show(text)} as a ` +
        `${column.typeName}. Give it a value, or change the default with the engine that set it.`
      );
    }
    if (filled === tuple) filled = tuple.slice();
    filled[column.place] = cell;
  }
  return filled;
}

/** As `tryDefaults`, for where no record can be rejected. */
export function withDefaults(tuple: Tuple, defaults: Defaults): Tuple {
  const filled = tryDefaults(tuple, defaults);
  if (typeof filled === 'string') throw new MillraceError(filled);
  return filled;
}

function cellOf(column: Column, text: string): Cell | undefined {
  const { type } = column;
  const value = isNested(type) ? undefined : valueOfText(column, text);
  const declared =
    type.kind === 'integer' ? 'bigint' : type.kind === 'timestamp' ? 'timestamp(9)' : usualTypeOf(column);
  return value === undefined ? undefined : converterFor(declared, column)!.toCell(value);
}

/** Parses the text to the value that a program would give, with a bigint for any integer. */
function valueOfText({ type, typeName }: Column, text: string): unknown {
  switch (type.kind) {
    case 'integer':
      return /^[+-]?\d+$/.test(text) ? BigInt(text) : undefined;
    case 'float':
    case 'double':
      return /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
    case 'boolean':
      return /^(?:t|true|y|yes|1)$/i.test(text) || (/^(?:f|false|n|no|0)$/i.test(text) ? false : undefined);
    case 'string':
      return fitsLength(typeName, text.length) ? text : undefined;
    case 'bytes':
      return fitsLength(typeName, Buffer.byteLength(text)) ? new TextEncoder().encode(text) : undefined;
    case 'timestamp':
      // Paimon takes the text of a zoned one to be in the zone of whichever process writes.
      return type.isZoned || /:.*[Z+-]/.test(text) ? undefined : text;
    default:
      return text;
  }
}

/** Paimon would cut or pad a value that does not fit the length of its type. */
function fitsLength(typeName: string, length: number): boolean {
  const [, varying, limit] = /^(VAR)?\w+\((\d+)\)$/i.exec(typeName) ?? [];
  return limit === undefined || (varying ? length <= Number(limit) : length === Number(limit));
}
