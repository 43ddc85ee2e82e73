/** Finds the row groups that a reader can pass over, by the bounds that the footer has for each column. */
import type { RowGroup } from 'hyparquet';
import type { ColumnSpec } from '../columns.js';
import type { Footer } from './footer.js';
import type { Declared } from './origins.js';
import { chunkOf, type Origin } from './scan.js';

/** Null fails every condition. Dates and times are compared as milliseconds, in UTC. */
export interface Condition {
  readonly column: string;
  readonly operator: '=' | '<>' | '<' | '<=' | '>' | '>=';
  readonly value: unknown;
}

export interface WantedGroup {
  readonly group: RowGroup;
  /** Its first row, and the row after it. */
  readonly start: number;
  readonly end: number;
}

type Bound = number | bigint | string;

/** The row groups that have rows which may meet all the conditions. `origins` are those of the declared columns. */
export function wantedGroups(
  { metadata }: Footer,
  origins: readonly Origin[],
  { columns, conditions = [] }: Declared,
): WantedGroup[] {
  const mayMeet = (group: RowGroup, condition: Condition): boolean => {
    const index = columns.findIndex(({ name }) => name === condition.column);
    return index === -1 || mayMeetIn(group, origins[index]!, columns[index]!, condition);
  };
  let end = 0;
  return metadata.row_groups.flatMap((group) => {
    const start = end;
    end += Number(group.num_rows);
    return end > start && conditions.every((condition) => mayMeet(group, condition)) ? { group, start, end } : [];
  });
}

function mayMeetIn(group: RowGroup, origin: Origin, column: ColumnSpec, condition: Condition): boolean {
  if ('value' in origin && origin.value === null) return false;
  if (!isOrdered(column, condition)) return true;
  if ('value' in origin) return mayLieBetween(origin.value as Bound, origin.value as Bound, condition);
  // The older fields, `min` and `max`, are in an order that writers never agreed on.
  const { min_value, max_value, null_count } = chunkOf(group, origin.element).statistics ?? {};
  if (null_count === group.num_rows) return false;
  const { type, converted_type, logical_type } = origin.element;
  // The library rounds a decimal's bounds, and a float is read as its shortest decimal, which is another double.
  if (converted_type === 'DECIMAL' || logical_type?.type === 'DECIMAL' || type === 'FLOAT') return true;
  const [least, most] = [boundOf(min_value, column), boundOf(max_value, column)];
  return least === undefined || most === undefined || !(least <= most) || mayLieBetween(least, most, condition);
}

/** Whether the column's values compare with the condition's as the file's bounds do. */
function isOrdered({ type, declared }: ColumnSpec, { operator, value }: Condition): boolean {
  // UTF-8 and JavaScript order only some other characters differently, and a bound may be cut within one.
  if (type.kind === 'string') return typeof value === 'string' && /^[ -~]*$/.test(value);
  if (typeof value !== 'number' && typeof value !== 'bigint') return false;
  // Bounds leave out NaN, which differs from everything.
  if (type.kind === 'double') return operator !== '<>';
  return type.kind === 'integer' || type.kind === 'date' || declared === 'time';
}

function boundOf(bound: unknown, { type: { kind } }: ColumnSpec): Bound | undefined {
  if (kind === 'date' || kind === 'timestamp') return bound instanceof Date ? bound.getTime() : undefined;
  if (kind === 'string') return typeof bound === 'string' ? bound : undefined;
  return typeof bound === 'number' || typeof bound === 'bigint' ? bound : undefined;
}

function mayLieBetween(least: Bound, most: Bound, condition: Condition): boolean {
  const value = condition.value as Bound;
  switch (condition.operator) {
    case '=':
      return least <= value && value <= most;
    case '<>':
      return least < value || most > value;
    case '<':
      return least < value;
    case '<=':
      return least <= value;
    case '>':
      return most > value;
    default:
      return most >= value;
  }
}
