/** How the column types that a program declares relate to a table's. */

import { type DataType, parseType } from '../../formats/parquet/cells.js';
import { CREATED_AS, createdAs } from '../../formats/parquet/converters.js';
import type { Column } from './format/schema.js';

/** The type that a column is read as when the program declares no columns. */
export function usualTypeOf({ type, typeName, isNullable }: Column): string {
  const base =
    type.kind === 'integer' && type.bits === 64
      ? 'bigint'
      : (Object.keys(CREATED_AS).find((name) => CREATED_AS[name] === typeName) ??
        (type.kind === 'decimal' ? `decimal(${type.precision},${type.scale})` : undefined) ??
        (type.kind === 'timestamp' ? `timestamp(${type.precision})` : type.kind));
  return isNullable ? `${base}?` : base;
}

/** A declared type may stand for a stored one of another size. */
export function canStandFor(type: string, column: Column): boolean {
  const family = ({ kind }: DataType): string => (kind === 'float' ? 'double' : kind);
  return family(parseType(createdAs(type)!, column.name)) === family(column.type);
}
