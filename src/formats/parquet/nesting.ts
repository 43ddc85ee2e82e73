/** The column types that Paimon's tables have beyond those of plain files: nested ones, and the time of day. */
import type { DataType } from './cells.js';

/**
 * An array has one member, its element, and a map has two, its key and its value. The cell of an array is its elements'
 * cells, that of a map is its entries as pairs, and that of a row is its members' cells in order.
 */
export interface NestedType {
  readonly kind: 'array' | 'map' | 'row';
  readonly members: readonly Member[];
}

/** The cell of a time of day is its milliseconds since midnight. */
export type ColumnType = DataType | NestedType | { readonly kind: 'timeOfDay' };

/** A column, or a part of a nested one. */
export interface Member {
  /** Its field id in a Parquet file. It stays the same when the member is renamed. */
  readonly id: number;
  readonly name: string;
  readonly type: ColumnType;
  /** The type as SQL spells it, without `NOT NULL`. */
  readonly typeName: string;
  readonly isNullable: boolean;
}

export function isNested(type: ColumnType): type is NestedType {
  return 'members' in type;
}
