/** Turns columns of values into rows and rejects. */

import { show } from '../../../base/errors.js';
import { generate, property } from '../../../base/generate.js';
import type { Decoded, Undecodable } from '../../../contracts/connector.js';
import { locator } from '../../text/blocks.js';
import type { ColumnSpec } from '../columns.js';
import { Misfit } from './decoders.js';

type Values = readonly unknown[][];

/** Positions count rows from 1. */
export function rowMaker<Row>(
  columns: readonly ColumnSpec[],
): (values: Values, path: string, firstRow: number) => Decoded<Row> {
  // An object literal gives every row one shape at once.
  const fields = columns.map(({ name }, i) => `${property(name)}: values[${i}][at]`);
  const rowAt = generate<(values: Values, at: number) => Row>({}, `return (values, at) => ({ ${fields.join(', ')} });`);
  return (values, path, firstRow) => {
    const problems = takeProblems(columns, values);
    const records: Row[] = [];
    const rejects: Undecodable[] = [];
    const rowIndexes: number[] = [];
    for (let at = 0; at < values[0]!.length; at++) {
      const message = problems.size === 0 ? undefined : problems.get(at);
      if (message === undefined) {
        records.push(rowAt(values, at));
        rowIndexes.push(at);
      } else {
        rejects.push({ message, record: rowAt(values, at), position: `${path}:${firstRow + at + 1}` });
      }
    }
    return { records, rejects, locate: locator(path, firstRow + 1, rowIndexes) };
  };
}

/** The first problem of each row that has any. Each misfit is replaced by its value. */
function takeProblems(columns: readonly ColumnSpec[], values: Values): Map<number, string> {
  const problems = new Map<number, string>();
  for (const [i, { name, declared, isNullable }] of columns.entries()) {
    const column = values[i]!;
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
      if (!problems.has(at)) problems.set(at, `The column ${show(name)} ${problem}`);
    }
  }
  return problems;
}
