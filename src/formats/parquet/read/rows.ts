/** Turns columns of values into rows and rejects. */

import { show } from '../../../base/errors.js';
import { generate, property } from '../../../base/generate.js';
import type { Decoded, Undecodable } from '../../../contracts/connector.js';
import { locator } from '../../text/blocks.js';
import type { ColumnSpec } from '../columns.js';
import { Misfit } from './decoders.js';
import type { Values } from './values.js';

/** Each column's values for the same rows. */
type Slice = readonly Values[];

/** The result takes consecutive slices. Positions count rows from 1. */
export function rowMaker<Row>(
  columns: readonly ColumnSpec[],
): (slices: readonly Slice[], path: string, firstRow: number) => Decoded<Row> {
  // An object literal gives every row one shape at once.
  const fill = generate<(slice: Slice, rows: Row[], start: number) => void>(
    {},
    `return function fillRows(slice, rows, start) {
      const ${columns.map((_, i) => `c${i} = slice[${i}]`).join(', ')};
      for (let at = 0; at < c0.length; at++) {
        rows[start + at] = { ${columns.map(({ name }, i) => `${property(name)}: c${i}[at]`).join(', ')} };
      }
    };`,
  );
  return (slices, path, firstRow) => {
    const rows = new Array<Row>(slices.reduce((count, slice) => count + slice[0]!.length, 0));
    const problems = new Map<number, string>();
    let start = 0;
    for (const slice of slices) {
      takeProblems(columns, slice, start, problems);
      fill(slice, rows, start);
      start += slice[0]!.length;
    }
    if (problems.size === 0) return { records: rows, rejects: [], locate: consecutive(path, firstRow + 1) };
    const records: Row[] = [];
    const rejects: Undecodable[] = [];
    const rowIndexes: number[] = [];
    for (const [at, record] of rows.entries()) {
      const message = problems.get(at);
      if (message === undefined) {
        records.push(record);
        rowIndexes.push(at);
      } else {
        rejects.push({ message, record, position: `${path}:${firstRow + at + 1}` });
      }
    }
    return { records, rejects, locate: locator(path, firstRow + 1, rowIndexes) };
  };
}

/** It is made here so that it keeps no rows alive. */
function consecutive(path: string, first: number): (index: number) => string {
  return (index) => `${path}:${first + index}`;
}

/** Notes the first problem of each row that has any, counting from `start`. Each misfit is replaced by its value. */
function takeProblems(
  columns: readonly ColumnSpec[],
  slice: Slice,
  start: number,
  problems: Map<number, string>,
): void {
  for (const [i, { name, declared, isNullable }] of columns.entries()) {
    const column = slice[i]!;
    if (!Array.isArray(column)) continue;
    for (let at = 0; at < column.length; at++) {
      const value = column[at];
      if (typeof value !== 'object') continue;
      let problem: string;
      if (value instanceof Misfit) {
        column[at] = value.value;
        problem = `holds ${show(value.value)}, which ${value.problem}`;
      } else if (value === null && !isNullable) {
        problem = `is null. To allow that, declare it as '${declared}?'.`;
      } else {
        continue;
      }
      if (!problems.has(start + at)) problems.set(start + at, `The column ${show(name)} ${problem}`);
    }
  }
}
