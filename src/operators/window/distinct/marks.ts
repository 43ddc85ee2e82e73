import { generate, property, quote } from '../../../base/generate.js';
import { memberOf } from '../../shared/aggregates.js';
import { compileAggregation } from '../../shared/aggregation.js';
import type { Marking } from '../step.js';

/** What a step that keeps the members of a `distinct` passes on to the window that counts them. */
export interface Marks {
  /** Comes first for each record, and returns what is wrong with it. One that is rejected must not count as seen. */
  check(record: unknown): string | undefined;
  /** The record's key fields, and under each aggregate's name its input. Undefined if it would change nothing. */
  mark(record: unknown, isNew: boolean): unknown;
}

export function compileMarks(key: readonly string[], { columns, column, dropsRepeats }: Marking): Marks {
  const { lift, lifted, members, places } = compileAggregation(key, columns);
  const inputs = Object.entries(columns).flatMap(([name, spec], i) => {
    const value = name === column ? '(isNew ? 1 : 0)' : memberOf(spec) ? `members[${i}]` : `lifted[${places[i]}]`;
    return spec.kind === 'count' ? [] : [{ name, value }];
  });
  const fields = [...key.map((name) => ({ name, value: `record[${quote(name)}]` })), ...inputs];
  const isRepeat = dropsRepeats ? inputs.map(({ value }) => `${value} === 0`).join(' && ') : 'false';
  const row = `{ ${fields.map(({ name, value }) => `${property(name)}: ${value}`).join(', ')} }`;
  return {
    check: lift,
    mark: generate({ lifted, members }, `return (record, isNew) => ${isRepeat} ? undefined : ${row};`),
  };
}
