import type { ColumnRef } from '../expressions/expr.js';
import { identityOf } from '../expressions/tools.js';
import type { Rel } from './relations.js';

/** Two plans compute the same rows if their texts are equal. Their columns then correspond by number. */
export interface Shape {
  readonly text: string;
  /** Each column's number, by its id. */
  readonly numbers: ReadonlyMap<number, number>;
  readonly columns: readonly ColumnRef[];
}

/** `tables` numbers the tables, across all the calls whose results are compared. */
export function shapeOf(rel: Rel, tables: Map<unknown, number>): Shape {
  const numbers = new Map<number, number>();
  const columns: ColumnRef[] = [];
  const text = JSON.stringify(rel, (field, value) => {
    if (field === 'at') return undefined;
    if (field === 'table') return tables.get(value) ?? tables.set(value, tables.size).get(value);
    if (value?.kind === 'constant') return [value.type, identityOf(value.value)];
    if (value?.kind !== 'column') return typeof value === 'number' ? String(value) : value;
    if (!numbers.has(value.id)) numbers.set(value.id, columns.push(value) - 1);
    return numbers.get(value.id);
  });
  return { text, numbers, columns };
}
