/** Makes what a callback finds in `context.state`, for each kind of slot. */

import { synchronous } from '../../base/callback.js';
import { MillraceError } from '../../base/errors.js';
import { copyValue } from '../../data/rows/copy.js';
import type { Key } from '../../data/stored/key.js';
import type { ClockName } from '../../plan/logical.js';
import type { OperatorContext } from '../../plan/operator.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import type { StateMigration } from '../../state/cache/restoration.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { KeyedListState } from '../../state/collections/list-state.js';
import { KeyedMapState } from '../../state/collections/map-state.js';
import { MemberSets } from '../../state/collections/members.js';
import { OperatorList } from '../../state/collections/operator-list.js';
import { TableValueState, type ValueState } from '../../state/collections/value-state.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import { EXPIRY_COLUMNS, type StateClock } from '../../state/timers/expiry.js';
import { KeyedTimers } from '../../state/timers/timer-state.js';
import { isExactDistinct, rankOf } from '../shared/aggregates.js';
import {
  type Accumulator,
  type Aggregation,
  accumulate,
  compileAggregation,
  emptyAccumulator,
  NO_WINDOW,
  rowOf,
} from '../shared/aggregation.js';
import { namesWithAnyTtl, slotNameOf, withCompanions } from './slot-names.js';
import type { SlotSpec } from './step.js';

/** One value for the current key, into which others are reduced. */
export interface ReducingState<V> {
  add(value: V): void;
  get(): V | undefined;
  clear(): void;
}

/** An aggregate for the current key. With nothing added, `get` gives the aggregate of no records. */
export interface AggregatingState<T, R> {
  add(record: T): void;
  get(): R;
  clear(): void;
}

/** These aggregates of a field that always has a number are typed as numbers, so they cannot be null here. */
const OF_NO_RECORDS: Readonly<Record<string, number>> = { sum: 0, min: Infinity, max: -Infinity, mean: Number.NaN };

interface Convertible {
  convert(state: PartitionState, change: StateMigration): void;
}

/** A handle whose table has a row for each key, which it may remember until the key changes. */
export interface KeyedHandle {
  readonly table: StateTable;
  reset?(): void;
}

export interface HandleOptions {
  readonly context: OperatorContext;
  readonly clocks: Readonly<Record<ClockName, StateClock>>;
  /** Collects the value states, each of which must be reset when the key changes. */
  readonly values: KeyedHandle[];
  fire(name: string, clock: ClockName, timerKey: Key, at: number): void;
  /** Delivers the records of that key and time that wait for the watermark. */
  deliverWaiting(key: Key, time: number): void;
  isTooLate(): boolean;
}

export function createHandle(name: string, spec: SlotSpec, options: HandleOptions): unknown {
  const { context, clocks } = options;
  const { state, keys } = context;
  const slot = slotNameOf(name, spec);
  if (spec.kind === 'timer') {
    const fire = (timerKey: Key, at: number): void => options.fire(name, spec.clock, timerKey, at);
    const beforeFiring = spec.clock === 'event' ? options.deliverWaiting : (): void => {};
    const { schedule } = clocks[spec.clock];
    const timers = new KeyedTimers(state, slot, keys.key, {
      schedule,
      beforeFiring,
      fire,
      isTooLate: options.isTooLate,
    });
    options.values.push(timers);
    return timers;
  }
  const change = adoptStored(name, spec, options);
  const converted = <Handle extends Convertible>(handle: Handle): Handle => {
    if (change !== undefined) handle.convert(state, change);
    return handle;
  };
  const keyed = <Handle extends Convertible & KeyedHandle>(handle: Handle): Handle => {
    options.values.push(handle);
    return converted(handle);
  };
  if (keys.fields.length === 0) return converted(new OperatorList(state, slot, context.groups));
  const clock = clocks[spec.ttl?.clock ?? 'event'];
  const ttl = spec.ttl && { ...spec.ttl, clock, deadlines: clock.cleaner.deadlinesOf(spec.ttl.ttlMs) };
  if (spec.kind === 'list') return keyed(new KeyedListState(state, slot, keys.key, { ttl, max: spec.max }));
  if (spec.kind === 'map') return keyed(new KeyedMapState(state, slot, keys, ttl, clock.cleaner));
  const table = state.declareTable(
    slot,
    ttl ? 1 + EXPIRY_COLUMNS : 1,
    'entries',
    new ObjectFormat(spec.kind === 'aggregating' ? 'accumulators' : 'values'),
  );
  const members = spec.kind === 'aggregating' && isExactDistinct(spec.of) ? new MemberSets(state, slot) : undefined;
  const value = keyed(new TableValueState(table, keys.key, ttl, members && ((key) => members.clear(key))));
  if (spec.kind === 'reducing') return reducing(value, spec.reduce);
  if (spec.kind !== 'aggregating') return value;
  const aggregation = compileAggregation(
    [],
    { [`${name} state`]: spec.of },
    { isWindowless: true, cursor: context.cursor, warn: context.warn },
  );
  return members ? counting(aggregation, value, members, keys.key) : aggregating(aggregation, value, state);
}

/** Renames the state's stored slots to their current names, and returns the migration that their entries need. */
function adoptStored(name: string, spec: SlotSpec, { context, clocks }: HandleOptions): StateMigration | undefined {
  const { slotNames } = context.state;
  const names = namesWithAnyTtl(name, spec);
  const stored = names.find((each) => slotNames.includes(each));
  if (stored === undefined) return undefined;
  const present = withCompanions(slotNameOf(name, spec));
  for (const [i, former] of withCompanions(stored).entries()) {
    if (slotNames.includes(former)) slotNames[slotNames.indexOf(former)] = present[i]!;
  }
  const ttl =
    stored === present[0] ? undefined : { before: [undefined, clocks.event, clocks.wall][names.indexOf(stored)] };
  const own = context.upgradeOf(name);
  const upgrade = own && spec.kind === 'aggregating' ? (old: unknown) => (old as Accumulator).map(own) : own;
  return (ttl ?? upgrade) && { ttl, upgrade };
}

/** A large value is a live object, which must share nothing with what the caller adds or gets. */
function reducing(value: ValueState<unknown>, reduce: (a: unknown, b: unknown) => unknown): ReducingState<unknown> {
  return {
    add(added) {
      const before = value.get();
      value.set(before === undefined ? added : synchronous(reduce(before, copyValue(added))));
    },
    get: () => copyValue(value.get()),
    clear: () => value.clear(),
  };
}

function lift(aggregation: Aggregation, record: unknown): void {
  const problem = aggregation.lift(record);
  if (problem !== undefined) throw new MillraceError(problem);
}

/** Builds the handle of a `distinct`. The value state holds the count, and its TTL applies to all the members. */
function counting(
  aggregation: Aggregation,
  value: ValueState<unknown>,
  members: MemberSets,
  key: Key,
): AggregatingState<unknown, unknown> {
  return {
    add(record) {
      lift(aggregation, record);
      if (aggregation.taken[0] === 0) return;
      const count = value.get() as number | undefined;
      // An expired count is hidden before it is removed.
      if (count === undefined) members.clear(key);
      value.set((count ?? 0) + Number(members.add(key, aggregation.inputs[0])));
    },
    get: () => value.get() ?? 0,
    clear() {
      value.clear();
      members.clear(key);
    },
  };
}

function aggregating(
  aggregation: Aggregation,
  value: ValueState<unknown>,
  state: PartitionState,
): AggregatingState<unknown, unknown> {
  const [[, spec]] = aggregation.named as [Aggregation['named'][number]];
  // A ranking keeps the record itself, which the caller may go on to change.
  const ranks = rankOf(spec) !== undefined;
  const current = (): Accumulator => (value.get() as Accumulator | undefined) ?? emptyAccumulator(aggregation);
  return {
    add(given) {
      const record = ranks ? copyValue(given) : given;
      lift(aggregation, record);
      const accumulator = current();
      // A fold may change its accumulator in place, and then throw.
      state.isChanged = true;
      accumulate(aggregation, accumulator, record);
      value.set(accumulator);
    },
    get() {
      const isEmpty = spec.kind in OF_NO_RECORDS && value.get() === undefined;
      return isEmpty
        ? OF_NO_RECORDS[spec.kind]
        : Object.values(rowOf(aggregation, [], NO_WINDOW, current()) as object)[0];
    },
    clear: () => value.clear(),
  };
}
