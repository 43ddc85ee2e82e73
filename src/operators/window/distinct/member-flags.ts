import { generate, property, quote } from '../../../base/generate.js';
import { memberOf } from '../../shared/aggregates.js';
import { compileAggregation } from '../../shared/aggregation.js';
import type { MemberFlagSpec } from '../step.js';

/** Builds the records that a step with the members of a `distinct` sends to the window that counts them. */
export interface Flagger {
  /** Returns what is wrong with a record. Call it first, since a rejected record must not count as seen. */
  check(record: unknown): string | undefined;
  /** Returns the key fields and each aggregate's input by name, or undefined if the record would change nothing. */
  flag(record: unknown, isNew: boolean): unknown;
}

export function compileFlagger(key: readonly string[], { columns, column, dropsRepeats }: MemberFlagSpec): Flagger {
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
    flag: generate({ lifted, members }, `return (record, isNew) => ${isRepeat} ? undefined : ${row};`),
  };
}
