import { quote } from '../../base/generate.js';
import { compareNumerics } from '../../data/decimal.js';
import type { SortKey } from '../plan/relations.js';
import { isComposite, type Row, type SqlType } from '../types.js';
import { FunctionCode } from './code.js';

type Comparator<T> = (a: T, b: T) => number;

/** NaN is above every other number, as in Java. */
function compareScalars(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : a === b ? 0 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/** Orders the values of a type that are not NULL. */
export function comparatorOf(type: SqlType): Comparator<unknown> {
  return (type.kind === 'DECIMAL' ? compareNumerics : compareScalars) as Comparator<unknown>;
}

/** Gives each value of a type that is not NULL a number, which is never lower for a later value. Checkpoints hold these. */
export function rankerOf(type: SqlType): (value: unknown) => number {
  if (type.kind === 'STRING') return (text) => leadingUnitsOf(text as string);
  if (type.kind === 'BYTES' || isComposite(type)) return () => 0;
  return (value) => (Number.isNaN(Number(value)) ? Infinity : Number(value));
}

/** Three units of UTF-16 fit in a number. */
function leadingUnitsOf(text: string): number {
  return ((text.charCodeAt(0) || 0) * 2 ** 16 + (text.charCodeAt(1) || 0)) * 2 ** 16 + (text.charCodeAt(2) || 0);
}

/** Ranks rows by one key, whose value is in that field. */
export function rowRankerOf({ value, isDescending, areNullsFirst }: SortKey, field: string): (row: Row) => number {
  const code = new FunctionCode();
  const rank = `${isDescending ? '-' : ''}${code.bind(rankerOf(value.type))}(value)`;
  return code.compile(
    'row',
    `const value = row[${quote(field)}]; return value === null ? ${areNullsFirst ? -Infinity : Infinity} : ${rank};`,
  );
}

/** Compares rows that have each key's value in the field at its index in `fields`. */
export function rowComparatorOf(keys: readonly SortKey[], fields: readonly string[]): Comparator<Row> {
  const code = new FunctionCode();
  const tests = keys.map(({ value, isDescending, areNullsFirst }, i) => {
    const [x, y] = ['a', 'b'].map((row) => `${row}[${quote(fields[i]!)}]`);
    const compare = `${code.bind(comparatorOf(value.type))}(${isDescending ? 'y, x' : 'x, y'})`;
    const nulls = areNullsFirst ? -1 : 1;
    return `{ const x = ${x}, y = ${y};
      if (x !== y) { const order = x === null ? ${nulls} : y === null ? ${-nulls} : ${compare}; if (order !== 0) return order; } }`;
  });
  return code.compile('a, b', `${tests.join('\n')} return 0;`);
}
