/** Lowers ROW_NUMBER and LIMIT: top-N, deduplication, and rows in the order of their time. */
import { valueState } from '../../api/state.js';
import { generate } from '../../base/generate.js';
import { compareValues } from '../../data/order.js';
import { RANK } from '../../operators/rank/descriptor.js';
import type { RankStep } from '../../operators/rank/step.js';
import type { Accumulator } from '../aggregates/accumulators.js';
import { rowComparatorOf, rowRankerOf } from '../expressions/order.js';
import { hasColumn, textOf } from '../expressions/tools.js';
import type { Rank } from '../plan/relations.js';
import { rankMethodOf, timeOf, traitsOf } from '../plan/traits.js';
import type { Row } from '../types.js';
import { foldOf } from './aggregate.js';
import { fieldIn, Layout, objectOf, type Read } from './layout.js';
import type { Lowering, Rows } from './lowering.js';
import { addStep, keyed, through, withKey } from './steps.js';
import { OWN_WINDOWS } from './window.js';

export function lowerRank(rel: Rank, lowering: Lowering): Rows {
  const { input, from, to, column } = rel;
  const method = rankMethodOf(rel);
  const layout = new Layout(lowering.carried(rel, input));
  const key = layout.addKey(rel.partitionBy);
  const time = rel.orderBy[0]?.value;
  const clock = timeOf(input, time)?.clock;
  const isSorted = method === 'top' || method === 'window' || (method === 'latest' && clock === 'event');
  const sortFields = isSorted ? rel.orderBy.map(({ value }) => layout.add(value)) : [];
  const number = layout.reserve('row number');
  const isNumbered = hasColumn(lowering.needs.of(rel), column) && to - from > 1;
  const copy = objectOf([
    ...layout.fields.map(({ name }) => [name, fieldIn('row', name)] as const),
    [number, 'number'],
  ]);
  const numbered = isNumbered
    ? generate<(row: unknown, number: number) => Row>({}, `return (row, number) => (${copy});`)
    : undefined;
  const read: Read = (row, own, code) =>
    own.id !== column.id ? layout.read(row, own, code) : isNumbered ? fieldIn(row, number) : String(to);
  const records = lowering.project(input, layout.fields, method === 'count' ? { time } : {});

  if (method === 'latest') {
    const table = keyed(records, key).latest(lowering.idFor('latest'), {
      sequence: sortFields[0] as never,
      spreadBy: key.length,
      ...lowering.ttl,
    });
    return { stream: lowering.neededUpdatesOf(table), read };
  }
  if (method === 'count') {
    const stream = keyed(records, key).process(lowering.idFor('first'), {
      order: clock === 'event' ? 'event' : 'arrival',
      state: { rows: valueState<number>(lowering.ttl) },
      onRecord(row, { state: { rows } }, emit: (row: Row) => void) {
        const earlier = rows.get() ?? 0;
        if (earlier >= to) return;
        rows.set(earlier + 1);
        if (earlier >= from) emit(numbered?.(row, earlier + 1) ?? row);
      },
    });
    return { stream, read };
  }

  const inOrder = rowComparatorOf(rel.orderBy, sortFields);
  const compare = (a: unknown, b: unknown): number => inOrder(a as Row, b as Row) || compareValues(a, b);
  const order = rel.orderBy.map(
    ({ value, isDescending, areNullsFirst }) =>
      `${textOf(value)}${isDescending ? ' DESC' : ''}${areNullsFirst === isDescending ? ` NULLS ${areNullsFirst ? 'FIRST' : 'LAST'}` : ''}`,
  );
  const terms = `${layout} by ${order.join(', ') || 'their values'}`;
  if (method === 'window') {
    const id = lowering.idFor('top');
    const tops = keyed(records, key)
      .window(OWN_WINDOWS)
      .aggregate(id, { top: foldOf(`top ${to} of ${terms}`, undefined, lowest(to, compare)) });
    const rowsOf = ({ top }: { top: Row[] }): Row[] =>
      top.slice(from).map((row, i) => numbered?.(row, from + i + 1) ?? row);
    return { stream: through(tops, 'flatMap', id, rowsOf), read };
  }
  const takesUpdates = traitsOf(input).isChanging;
  const rankOf = (
    rel.orderBy.length === 0 ? () => 0 : rowRankerOf(rel.orderBy[0]!, sortFields[0]!)
  ) as RankStep['rankOf'];
  const step = { type: RANK, id: lowering.idFor('top'), key, rankOf, compare, terms, from, to, takesUpdates, numbered };
  return { stream: addStep<RankStep>(step, takesUpdates ? withKey(records, step.id, key) : records), read };
}

/** Keeps the `size` lowest values. It lets twice as many gather before it sorts them. */
function lowest(size: number, compare: (a: unknown, b: unknown) => number): Accumulator<unknown[]> {
  const sorted = (values: unknown[]): unknown[] => values.toSorted(compare).slice(0, size);
  const add = (values: unknown[], value: unknown): unknown[] =>
    values.push(value) > size * 2 ? sorted(values) : values;
  return { init: () => [], add, merge: (a, b) => b.reduce(add, a), result: sorted };
}
