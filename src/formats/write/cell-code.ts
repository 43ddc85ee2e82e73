/** Generates the part of a writer that takes a record's cells. */
import { MAX_TIME_MS } from '../../base/duration.js';
import { generate, quote } from '../../base/generate.js';
import type { Cell } from '../parquet/cells.js';
import type { ColumnSpec } from '../parquet/columns.js';

/** Gives what `cellOf` gives, or throws. It may refuse more timestamps. */
export type TakeCell = (column: ColumnSpec, record: unknown) => Cell;

/**
 * `source` is given code that sets `c0`, `c1` and so on to the cells of `record`, and returns a function's source that
 * has it. A value that is plainly its own cell passes a test in line, and any other goes through `take`.
 */
export function generateWithCells<Generated>(
  columns: readonly ColumnSpec[],
  take: TakeCell,
  bindings: Record<string, unknown>,
  source: (cellsCode: string) => string,
): Generated {
  const cells = columns.map((column, i) => {
    const test = `${ownCellTest(column, `c${i}`)}${column.isNullable ? ` || c${i} === null` : ''}`;
    return `let c${i} = record[${quote(column.name)}]; if (!(${test})) c${i} = take(columns[${i}], record);`;
  });
  const guard = `if (typeof record !== 'object' || record === null) take(columns[0], record);`;
  const code = columns.length === 0 ? '' : [guard, ...cells].join('\n');
  return generate({ ...bindings, columns, take }, `return ${source(code)};`);
}

function ownCellTest({ declared, type }: ColumnSpec, value: string): string {
  const isWholeUpTo = (most: number): string =>
    `typeof ${value} === 'number' && Math.floor(${value}) === ${value} && Math.abs(${value}) <= ${most}`;
  if (type.kind === 'string') return `typeof ${value} === 'string' && ${value}.isWellFormed()`;
  if (type.kind === 'boolean') return `typeof ${value} === 'boolean'`;
  if (type.kind === 'double') return `typeof ${value} === 'number'`;
  if (/^time(?::|$)/.test(declared)) return isWholeUpTo(MAX_TIME_MS);
  if (type.kind !== 'integer' || declared === 'bigint') return 'false';
  return isWholeUpTo(Math.min(2 ** (type.bits - 1) - 1, Number.MAX_SAFE_INTEGER));
}
