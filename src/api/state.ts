import { checkChoice, checkCount, checkOptions } from '../base/check.js';
import { type Duration, durationMs } from '../base/duration.js';
import { MillraceError } from '../base/errors.js';
import type { Scalar } from '../data/stored/key.js';
import type { AggregatingState, ReducingState } from '../operators/process/handles.js';
import type { SlotSpec } from '../operators/process/step.js';
import type { AggregatorSpec } from '../operators/shared/aggregates.js';
import type { TtlSpec } from '../plan/logical.js';
import type { ListState } from '../state/collections/list-state.js';
import type { MapState } from '../state/collections/map-state.js';
import type { ValueState } from '../state/collections/value-state.js';
import type { Timer } from '../state/timers/timer-state.js';
import { AGGREGATOR_KINDS, type Aggregator } from './aggregates/aggregators.js';
import { checkClock, checkKind, checkReturning } from './check.js';
import type { Carries } from './types.js';
import { VERSION_OPTIONS, type Versioned, versionOf } from './versioned.js';

/** Declares one named state of a `process` step. Callbacks find its `Handle` in `context.state`. */
export interface Slot<Handle> extends Carries<{ handle: Handle }> {}

export type Slots = Record<string, Slot<unknown>>;

export interface TtlOptions {
  /** A value, list item or map entry expires this long after it was last written. */
  ttl?: Duration;
  /** The clock of the TTL: event time by default. */
  clock?: 'event' | 'wall';
  /** With `'read'`, reading also starts the TTL again. */
  refreshOn?: 'write' | 'read';
}

/**
 * Without `ttl`, state stays until it is cleared. When the shape of `V` changes, raise `version` and give `migrate`.
 */
export interface SlotOptions<V = unknown> extends TtlOptions, Versioned<V> {}

const SLOT_OPTIONS = ['ttl', 'clock', 'refreshOn'];

function slot<Handle>(spec: SlotSpec): Slot<Handle> {
  return Object.freeze(spec) as unknown as Slot<Handle>;
}

function ttlOf(name: string, options: TtlOptions, others: readonly string[] = VERSION_OPTIONS): TtlSpec | undefined {
  checkOptions(name, options, [...SLOT_OPTIONS, ...others]);
  return ttlSpecOf(name, options);
}

export function ttlSpecOf(name: string, { ttl, clock, refreshOn }: TtlOptions): TtlSpec | undefined {
  if (ttl === undefined) {
    if (clock === undefined && refreshOn === undefined) return undefined;
    throw new MillraceError(
      `The \`${clock === undefined ? 'refreshOn' : 'clock'}\` of ${name} is about its \`ttl\`, but it has none.`,
    );
  }
  const refreshesOnRead = checkChoice('`refreshOn`', refreshOn, ['write', 'read']) === 'read';
  return { ttlMs: durationMs('`ttl`', ttl, 'positive'), clock: checkClock(clock), refreshesOnRead };
}

/** One value for each key. */
export function valueState<V>(options: SlotOptions<V> = {}): Slot<ValueState<V>> {
  return slot({ kind: 'value', ttl: ttlOf('valueState', options), ...versionOf(options) });
}

/** A list for each key, of at most the latest `max` items. In a step without keys, a list for each worker. */
export function listState<V>(options: SlotOptions<V> & { max?: number } = {}): Slot<ListState<V>> {
  const ttl = ttlOf('listState', options, ['max', ...VERSION_OPTIONS]);
  const max = options.max === undefined ? Infinity : checkCount('`max`', options.max);
  return slot({ kind: 'list', ttl, max, ...versionOf(options) });
}

/** A map for each key. */
export function mapState<M extends Scalar, V>(options: SlotOptions<V> = {}): Slot<MapState<M, V>> {
  return slot({ kind: 'map', ttl: ttlOf('mapState', options), ...versionOf(options) });
}

/** One value for each key, into which `fn` reduces what is added. It changes neither argument. */
export function reducingState<V>(fn: (a: V, b: V) => V, options: SlotOptions<NoInfer<V>> = {}): Slot<ReducingState<V>> {
  const reduce = checkReturning<(a: unknown, b: unknown) => unknown>('The first argument of reducingState', fn);
  return slot({ kind: 'reducing', reduce, ttl: ttlOf('reducingState', options), ...versionOf(options) });
}

/** A running aggregate for each key. To change what it stores, give its `fold` a version. */
export function aggregatingState<T, R>(of: Aggregator<T, R>, options: TtlOptions = {}): Slot<AggregatingState<T, R>> {
  const spec = checkKind<AggregatorSpec>(
    'The first argument of aggregatingState',
    of,
    AGGREGATOR_KINDS,
    'one such as count()',
  );
  return slot({ kind: 'aggregating', of: spec, ttl: ttlOf('aggregatingState', options, []) });
}

/** Timers for each key, one for each tag. They call `onTimer` when the watermark, or the wall clock, gets to them. */
export function timer<Tag extends Scalar | void = void>(options: { clock?: 'event' | 'wall' } = {}): Slot<Timer<Tag>> {
  checkOptions('timer', options, ['clock']);
  return slot({ kind: 'timer', clock: checkClock(options.clock) });
}
