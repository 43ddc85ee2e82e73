/** Makes what a callback finds in `context.state`, for each kind of slot. */
import { synchronous } from '../../core/callback.js';
import { MillraceError } from '../../core/errors.js';
import type { Key } from '../../core/key.js';
import type { AggregatorSpec, ClockName, ProcessStep, SlotSpec } from '../../core/plan.js';
import { namesWithAnyTtl, slotNameOf, withCompanions } from '../../core/signature.js';
import { upgradeOf } from '../../core/versions.js';
import { EXPIRY_COLUMNS, type StateClock } from '../../state/expiry.js';
import { KeyedListState } from '../../state/list-state.js';
import { KeyedMapState } from '../../state/map-state.js';
import { OperatorList } from '../../state/operator-list.js';
import type { PartitionState } from '../../state/partition-state.js';
import type { StateChange } from '../../state/restoration.js';
import { KeyedTimers } from '../../state/timer-state.js';
import { TableValueState, type ValueState } from '../../state/value-state.js';
import {
  type Accumulator,
  accumulate,
  compileAggregation,
  emptyAccumulator,
  NO_WINDOW,
  rowOf,
} from '../aggregation.js';
import type { OperatorContext } from '../operator.js';

/** One value for the current key, into which others are reduced. */
export interface ReducingState<V> {
  add(value: V): void;
  get(): Readonly<V> | undefined;
  clear(): void;
}

/** An aggregate for the current key. With nothing added, `get` gives the aggregate of no records. */
export interface AggregatingState<T, R> {
  add(record: T): void;
  get(): R;
  clear(): void;
}

interface Convertible {
  convert(state: PartitionState, change: StateChange): void;
}

export interface HandleOptions {
  readonly step: ProcessStep;
  readonly context: OperatorContext;
  readonly clocks: Readonly<Record<ClockName, StateClock>>;
  /** Gathers the values, each of which must be reset when the key changes. */
  readonly values: TableValueState[];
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
    return new KeyedTimers(state, slot, keys.key, { schedule, beforeFiring, fire, isTooLate: options.isTooLate });
  }
  const change = adoptStored(name, spec, options);
  const converted = <Handle extends Convertible>(handle: Handle): Handle => {
    if (change !== undefined) handle.convert(state, change);
    return handle;
  };
  if (keys.fields.length === 0) return converted(new OperatorList(state, slot, context.groups));
  const ttl = spec.ttl && { ...spec.ttl, clock: clocks[spec.ttl.clock] };
  if (spec.kind === 'list') return converted(new KeyedListState(state, slot, keys.key, { ttl, max: spec.max }));
  if (spec.kind === 'map') return converted(new KeyedMapState(state, slot, keys, ttl));
  const value = converted(new TableValueState(state.declareTable(slot, ttl ? 1 + EXPIRY_COLUMNS : 1), keys.key, ttl));
  options.values.push(value);
  if (spec.kind === 'reducing') return reducing(value, spec.reduce);
  return spec.kind === 'aggregating' ? aggregating(name, value, spec.of, state) : value;
}

/** Gives the state's stored slots the names that it has now, and returns what else has to change. */
function adoptStored(name: string, spec: SlotSpec, { step, context }: HandleOptions): StateChange | undefined {
  const { slotNames } = context.state;
  const names = namesWithAnyTtl(name, spec);
  const stored = names.find((each) => slotNames.includes(each));
  if (stored === undefined) return undefined;
  const present = withCompanions(slotNameOf(name, spec));
  for (const [i, former] of withCompanions(stored).entries()) {
    if (slotNames.includes(former)) slotNames[slotNames.indexOf(former)] = present[i]!;
  }
  const ttl = stored === present[0] ? undefined : { wasSet: stored !== names[0] };
  const own = upgradeOf(step, name, context.storedVersions);
  const upgrade = own && spec.kind === 'aggregating' ? (old: unknown) => (old as Accumulator).map(own) : own;
  return (ttl ?? upgrade) && { ttl, upgrade };
}

function reducing(value: ValueState<unknown>, reduce: (a: unknown, b: unknown) => unknown): ReducingState<unknown> {
  return {
    add(added) {
      const before = value.get();
      value.set(before === undefined ? added : synchronous(reduce(before, added)));
    },
    get: () => value.get(),
    clear: () => value.clear(),
  };
}

function aggregating(
  name: string,
  value: ValueState<unknown>,
  of: AggregatorSpec,
  state: PartitionState,
): AggregatingState<unknown, unknown> {
  const column = `${name} state`;
  const aggregation = compileAggregation([], { [column]: of }, { isWindowless: true });
  const current = (): Accumulator => (value.get() as Accumulator | undefined) ?? emptyAccumulator(aggregation);
  return {
    add(record) {
      const problem = aggregation.lift(record);
      if (problem !== undefined) throw new MillraceError(problem);
      const accumulator = current();
      // A fold may change its accumulator in place, and then throw.
      state.isChanged = true;
      accumulate(aggregation, accumulator, record);
      value.set(accumulator);
    },
    get: () => (rowOf(aggregation, [], NO_WINDOW, current()) as Record<string, unknown>)[column],
    clear: () => value.clear(),
  };
}
