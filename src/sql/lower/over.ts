/** Lowers OVER to a `process` that adds each row to the aggregates, and takes back those that leave the frame. */
import { listState, mapState, timer, valueState } from '../../api/state.js';
import { durationMs } from '../../base/duration.js';
import { generate } from '../../base/generate.js';
import type { ListState } from '../../state/collections/list-state.js';
import type { MapState } from '../../state/collections/map-state.js';
import type { ValueState } from '../../state/collections/value-state.js';
import type { Timer } from '../../state/timers/timer-state.js';
import { accumulatorOf } from '../aggregates/accumulators.js';
import { hasColumn } from '../expressions/tools.js';
import type { Over } from '../plan/relations.js';
import { timeOf } from '../plan/traits.js';
import type { Row } from '../types.js';
import { fieldIn, Layout, objectOf } from './layout.js';
import { type Lowering, type Rows, readWith } from './lowering.js';
import { keyed } from './steps.js';

/** The numbers of the frame's first row and of the next one, and each aggregate's state. */
type Totals = [first: number, next: number, states: unknown[]];

interface Calls {
  init(): unknown[];
  valuesOf(row: Row): unknown[];
  add(states: unknown[], values: readonly unknown[]): void;
  retract(states: unknown[], values: readonly unknown[]): void;
  resultOf(row: Row, states: readonly unknown[]): Row;
}

interface State {
  readonly totals: ValueState<Totals>;
  /** The times and values of the rows that will leave the frame, by number. */
  readonly frame: MapState<number, [time: number, values: unknown[]]>;
  /** Rows of one time are in each other's RANGE, so they wait until all have come. */
  readonly peers: ListState<Row>;
  readonly due: Timer<'peers' | 'empty'>;
  readonly expiry: Timer<void>;
}

export function lowerOver(rel: Over, lowering: Lowering): Rows {
  const { unit, reach } = rel.frame;
  const { clock } = timeOf(rel.input, rel.time)!;
  const used = rel.calls.filter(({ column }) => hasColumn(lowering.needs.of(rel), column));
  const layout = new Layout(lowering.carried(rel, rel.input));
  const carried = layout.fields.map(({ name }) => [name, fieldIn('row', name)] as const);
  const key = layout.addKey(rel.partitionBy);
  const inputs = used.map(({ value }) => layout.add(value));
  const names = used.map(({ column }) => layout.reserve(column.name));
  const each = (code: (i: number) => string, separator = ', '): string => used.map((_, i) => code(i)).join(separator);
  const change = (method: string): string =>
    each((i) => `if (values[${i}] !== null) states[${i}] = of${i}.${method}(states[${i}], values[${i}]);`, '\n');
  const calls = generate<Calls>(
    Object.fromEntries(used.map((call, i) => [`of${i}`, accumulatorOf(call, reach === Infinity ? 'none' : 'oldest')])),
    `return {
      init: () => [${each((i) => `of${i}.init()`)}],
      valuesOf: (row) => [${each((i) => fieldIn('row', inputs[i]!))}],
      add(states, values) { ${change('add')} },
      retract(states, values) { ${change('retract')} },
      resultOf: (row, states) => (${objectOf([...carried, ...names.map((name, i) => [name, `of${i}.result(states[${i}])`] as const)])}),
    };`,
  );

  const waitsForPeers = unit === 'RANGE' && clock === 'event';
  const empties = unit === 'RANGE' && reach < Infinity;
  const ttlMs =
    empties || lowering.ttl.ttl === undefined ? undefined : durationMs('The TTL', lowering.ttl.ttl, 'positive');
  const totalsName = `${names.join(', ')} over ${unit} ${reach}`;
  const peersName = `peers ${layout}`;
  const stateOf = (given: Record<string, unknown>): State =>
    ({
      totals: given[totalsName],
      frame: given.frame,
      peers: given[peersName],
      due: given.due,
      expiry: given.expiry,
    }) as State;
  const stream = keyed(lowering.project(rel.input, layout.fields, { time: rel.time }), key).process(
    lowering.idFor('over'),
    {
      order: clock === 'event' ? 'event' : 'arrival',
      state: {
        [totalsName]: valueState(),
        frame: mapState(),
        [peersName]: listState(),
        due: timer<string>({ clock }),
        expiry: timer({ clock: 'wall' }),
      },
      onRecord(row, context, emit: (row: Row) => void) {
        const state = stateOf(context.state);
        const time = clock === 'event' ? context.time : context.now;
        const states = advance(state, rel.frame, calls, time, calls.valuesOf(row));
        if (empties) state.due.set(time + reach + 1, 'empty');
        if (ttlMs !== undefined) state.expiry.set(context.now + ttlMs);
        if (waitsForPeers) {
          state.peers.push(row);
          state.due.set(time, 'peers');
        } else emit(calls.resultOf(row, states));
      },
      onTimer({ tag }: { tag: unknown }, context, emit: (row: Row) => void) {
        const { totals, frame, peers } = stateOf(context.state);
        if (tag === 'peers') {
          const [, , states] = totals.get()!;
          for (const row of peers.items) emit(calls.resultOf(row, states));
          peers.clear();
        } else if (peers.size === 0) {
          totals.clear();
          frame.clear();
        }
      },
    },
  );
  return { stream, read: readWith(new Map(used.map(({ column }, i) => [column.id, names[i]!])), layout.read) };
}

/** Moves the frame on to a new row, and returns the aggregates' states. */
function advance(
  state: State,
  { unit, reach }: Over['frame'],
  calls: Calls,
  time: number,
  values: unknown[],
): unknown[] {
  let [first, next, states] = state.totals.get() ?? [0, 0, calls.init()];
  if (reach < Infinity) {
    for (; first < next && (unit === 'RANGE' || next - first > reach); first++) {
      const [oldTime, oldValues] = state.frame.get(first)!;
      if (unit === 'RANGE' && oldTime >= time - reach) break;
      calls.retract(states, oldValues);
      state.frame.delete(first);
    }
    state.frame.set(next++, [time, values]);
  }
  calls.add(states, values);
  state.totals.set([first, next, states]);
  return states;
}
