/** Lowers GROUP BY to the engine's windows, tables and groups. */
import { count, max, min, sum } from '../../api/aggregates/aggregators.js';
import { approxDistinct, distinct } from '../../api/aggregates/distinct.js';
import { percentile, variance } from '../../api/aggregates/statistics.js';
import { valueState } from '../../api/state.js';
import { generate, quote } from '../../base/generate.js';
import { DEFAULT_ROW, type DefaultRowStep } from '../../operators/default-row.js';
import type { SortedSpec } from '../../operators/shared/aggregates.js';
import { builtInFold } from '../../operators/shared/folds/built-in.js';
import type { Accessor } from '../../plan/logical.js';
import { type Accumulator, accumulatorOf, sumFormOf } from '../aggregates/accumulators.js';
import { EVERY_ROW, isCount } from '../aggregates/calls.js';
import { comparatorOf, rankerOf } from '../expressions/order.js';
import { hasColumn, isNotNull } from '../expressions/tools.js';
import { type Aggregate, type AggregateCall, peel } from '../plan/relations.js';
import { mergedWindowOf, timeOf, traitsOf, windowAmong } from '../plan/traits.js';
import type { Row } from '../types.js';
import { valueOfKey } from './keys.js';
import { fieldIn, Layout, type Read } from './layout.js';
import type { Lowering, Rows } from './lowering.js';
import { type Aggregates, addStep, groupsOfUpdates, keyed, type Records, updatesOf } from './steps.js';
import { engineWindowOf, OWN_WINDOWS, readOfBounds } from './window.js';

type Aggregator = Aggregates[string];

export function lowerAggregate(rel: Aggregate, lowering: Lowering): Rows {
  const { input } = rel;
  const { isChanging } = traitsOf(input);
  const merged = mergedWindowOf(rel);
  const keys = rel.keys.filter(
    ({ column }) => merged === undefined || !hasColumn(Object.values(merged.bounds), column),
  );
  const calls = rel.calls.filter(({ column }) => hasColumn(lowering.needs.of(rel), column));
  const layout = new Layout();
  // The engine's windows need no key, but its tables do.
  const key = merged !== undefined && keys.length === 0 ? [] : layout.addKey(keys.map(({ value }) => value));
  const names = calls.map(({ column }) => layout.reserve(column.name));
  const aggregates: Aggregates =
    calls.length === 0
      ? { rows: count() }
      : Object.fromEntries(calls.map((call, i) => [names[i], aggregatorOf(call, layout, isChanging)]));
  const read: Read = (row, column, code) => {
    const index = keys.findIndex((own) => own.column.id === column.id);
    if (index >= 0) return valueOfKey(fieldIn(row, key[index]!), column, code);
    const call = calls.findIndex((own) => own.column.id === column.id);
    // An aggregate that was added to a running query lacks the earlier rows of a group that had begun.
    const field = `(${row}._partial?.includes(${quote(names[call]!)}) ? null : ${fieldIn(row, names[call]!)})`;
    return calls[call]!.name === 'SUM' ? `${code.bind(sumFormOf(column.type))}(${field})` : field;
  };

  if (merged !== undefined) {
    const records = lowering.project(merged.input, layout.fields, { time: merged.time, onward: peel(input).chain });
    const windows = (key.length === 0 ? records : keyed(records, key)).window(engineWindowOf(merged.shape), {
      clock: timeOf(merged.input, merged.time)!.clock,
    });
    return { stream: windows.aggregate(lowering.idFor('window'), aggregates), read: readOfBounds(merged, read) };
  }
  const records = lowering.project(input, layout.fields);
  if (
    windowAmong(
      input,
      rel.keys.map(({ value }) => value),
    ) !== undefined
  ) {
    return { stream: keyed(records, key).window(OWN_WINDOWS).aggregate(lowering.idFor('window'), aggregates), read };
  }
  const completed = (updates: Records): Rows => {
    if (!lowering.results.isFinal || rel.keys.length > 0) return { stream: updates, read };
    const row = Object.fromEntries(calls.map((call, i) => [names[i], isCount(call) ? 0 : null]));
    const step = { type: DEFAULT_ROW, id: lowering.idFor('empty'), key: [], row } as const;
    return { stream: addStep<DefaultRowStep>(step, updates), read };
  };
  if (isChanging) {
    const groups = groupsOfUpdates(records, lowering.idFor('group'), key, aggregates);
    return completed(lowering.results.changes === 'last' ? lowering.finalUpdatesOf(groups) : updatesOf(groups));
  }
  if (rel.calls.length > 0) {
    const table = keyed(records, key).aggregate(lowering.idFor('group'), aggregates, {
      spreadBy: key.length,
      ...lowering.ttl,
    });
    return completed(lowering.neededUpdatesOf(table));
  }
  const stream = keyed(records, key).process(lowering.idFor('distinct'), {
    state: { seen: valueState<number>(lowering.ttl) },
    onRecord(row, { state: { seen } }, emit: (row: Row) => void) {
      if (seen.get() !== undefined) return;
      seen.set(1);
      emit(row);
    },
  });
  return { stream, read };
}

/** Adds the call's input to the layout. The engine's own aggregates come first, since they combine before the shuffle. */
function aggregatorOf(call: AggregateCall, layout: Layout, isChanging: boolean): Aggregator {
  const { name, value, isDistinct } = call;
  if (name === 'COUNT' && !isDistinct) {
    return value === EVERY_ROW
      ? count()
      : count<Row>({ where: generate({}, `return (row) => ${fieldIn('row', layout.add(isNotNull(value)))};`) });
  }
  const field = layout.add(value) as never;
  if (name === 'APPROX_COUNT_DISTINCT' && !isChanging) return approxDistinct<Row>(field);
  if (name === 'COUNT' || name === 'APPROX_COUNT_DISTINCT') return distinct<Row>(field);
  if (name === 'MIN' || name === 'MAX') {
    if (value.type.kind !== 'STRING' && value.type.kind !== 'BOOLEAN') return (name === 'MIN' ? min : max)<Row>(field);
    const [compare, rankOf, sign] = [comparatorOf(value.type), rankerOf(value.type), name === 'MIN' ? 1 : -1];
    return foldOf(name, field, accumulatorOf(call, 'none'), {
      rankOf: (own) => sign * rankOf(own),
      compare: (a, b) => sign * compare(a, b),
      reach: 1,
      result: (slice) => slice(0, 1)[0] ?? null,
    });
  }
  if (!isDistinct) {
    if (name === 'SUM') return sum<Row>(field);
    if (name === 'PERCENTILE') return percentile<Row, number>(field, call.parameter as number);
    if (name.startsWith('VAR_')) return variance<Row>(field, { population: name === 'VAR_POP' });
  }
  return foldOf(`${name}${isDistinct ? ' DISTINCT' : ''}`, field, accumulatorOf(call, isChanging ? 'any' : 'none'));
}

/** An aggregate of one field or, without one, of whole records. */
export function foldOf(
  label: string,
  of: Accessor | undefined,
  accumulator: Accumulator,
  sorted?: SortedSpec,
): Aggregator {
  const member = { label, of, isExact: false, accepts: () => true, wanted: 'a value' };
  return builtInFold({ member, ...accumulator, sorted }) as unknown as Aggregator;
}
