import { generate, property, quote } from '../../../base/generate.js';
import type { Cursor } from '../../../plan/operator.js';
import type { AggregateSpecs, AggregatorSpec, Ranked } from '../../shared/aggregates.js';
import { compileAggregation } from '../../shared/aggregation.js';
import type { MemberFlagSpec } from '../step.js';

/** Builds the records that a step with the members of a `distinct` sends to the window that counts them. */
export interface Flagger {
  /** Returns what is wrong with a record. Call it first, since a rejected record must not count as seen. */
  check(record: unknown): string | undefined;
  /** Whether the record that was checked last has no member to count. */
  isSkipped(): boolean;
  /** Returns the key fields and each aggregate's input by name, or undefined if the record would change nothing. */
  flag(record: unknown, isNew: boolean): unknown;
}

export function compileFlagger(
  key: readonly string[],
  { columns, column, dropsRepeats }: MemberFlagSpec,
  cursor?: Cursor,
): Flagger {
  const { lift, lifted, inputs, taken, last, places, named } = compileAggregation(key, columns, { cursor });
  const forwarded = named.flatMap(([name, spec], i) => {
    if (name === column) return [{ name, value: '(isNew ? 1 : 0)' }];
    if (spec.kind === 'count' && spec.where === undefined) return [];
    const place = places[i]! + Number(spec.kind === 'variance' || spec.kind === 'stddev');
    const value = spec.kind === 'fold' ? `inputs[${i}]` : `(last.exacts?.[${i}] ?? lifted[${place}])`;
    return [{ name, value: `(taken[${i}] === 0 ? null : ${value})` }];
  });
  const fields = [...key.map((name) => ({ name, value: `record[${quote(name)}]` })), ...forwarded];
  const own = named.findIndex(([name]) => name === column);
  // A record without a member may be the only one of its window, which has a row all the same.
  const isRepeat = [`taken[${own}] === 1`, ...forwarded.map(({ value }) => `${value} === 0`)].join(' && ');
  const row = `{ ${fields.map(({ name, value }) => `${property(name)}: ${value}`).join(', ')} }`;
  return {
    check: lift,
    isSkipped: () => taken[own] === 0,
    flag: generate(
      { lifted, inputs, taken, last },
      `return (record, isNew) => ${dropsRepeats && isRepeat} ? undefined : ${row};`,
    ),
  };
}

/** Rewrites the aggregates to read what a flagger has forwarded, and the flagged one to add up its flags. */
export function afterFlagging(columns: AggregateSpecs, flagged: string): AggregateSpecs {
  const reading = (of: string, column: AggregatorSpec): AggregatorSpec => {
    const input = (record: unknown): Ranked | null => (record as Record<string, Ranked | null>)[of] ?? null;
    if (of === flagged) return { kind: 'tally', of };
    if (column.kind === 'count') return { ...column, where: column.where && ((record) => input(record) !== null) };
    if (column.kind !== 'fold') return { ...column, of, where: undefined };
    const ranked = {
      of: (record: unknown) => input(record)?.[1],
      rank: { by: (record: unknown) => input(record)?.[0] },
    };
    return { ...column, member: { ...column.member!, ...(column.member!.rank ? ranked : { of }) }, where: undefined };
  };
  return Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, reading(name, column)]));
}
