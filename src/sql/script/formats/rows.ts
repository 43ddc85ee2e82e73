import { generate, property, quote } from '../../../base/generate.js';
import type { Column, Row } from '../../types.js';

export type Convert = (value: never) => unknown;

/** Compiles a function that copies these columns, each through its converter if it has one. NULL is never converted. */
export function rowConverter(
  columns: readonly Column[],
  converterOf: (column: Column) => Convert | undefined,
  keepsKind: boolean = false,
): (row: Row) => Row {
  const converters = columns.map(converterOf);
  const fields = columns.map(({ name }, i) => {
    const field = `row[${quote(name)}]`;
    const value = name in Object.prototype ? `(Object.hasOwn(row, ${quote(name)}) ? ${field} : null)` : field;
    return `${property(name)}: (value = ${value} ?? null)${converters[i] ? ` === null ? null : c${i}(value)` : ''}`;
  });
  if (keepsKind) fields.push('_kind: row._kind');
  const bindings = Object.fromEntries(converters.map((convert, i) => [`c${i}`, convert]));
  return generate(bindings, `return (row) => { let value; return { ${fields.join(', ')} }; };`);
}
