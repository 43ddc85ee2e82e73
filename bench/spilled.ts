/** The forms of the workloads whose live state is at least four times Millrace's `memory`. */
import type { Workload } from './catalog.js';
import type { Trial } from './engines/trial.js';
import type { Shape } from './shape.js';

export interface SpilledForm extends Workload, Shape {
  readonly memoryMb: number;
}

/** A scale below 1 takes `memory` no lower than this. */
const LEAST_MEMORY_MB = 4;

/**
 * A window lasts as long as the input, and a timer, a TTL or a join lasts for most of it. The events are as many as
 * Flink on RocksDB takes in about twenty seconds, so a job whose entries are small has less `memory`.
 */
export const SPILLED: readonly SpilledForm[] = [
  { name: 'keyed-count', events: 3_500_000, keyFactor: 4, memoryMb: 12 },
  { name: 'tumbling', events: 2_000_000, keyFactor: 200, timeFactor: 20, memoryMb: 12 },
  { name: 'sliding', events: 1_200_000, keyFactor: 4000, timeFactor: 12, memoryMb: 6 },
  { name: 'session', events: 1_000_000, keyFactor: 40, timeFactor: 10, memoryMb: 8 },
  { name: 'monthly-uv', events: 3_500_000, keyFactor: 4, memoryMb: 12 },
  { name: 'interval-join', events: 800_000, timeFactor: 24, memoryMb: 12 },
  { name: 'chain', events: 3_000_000, keyFactor: 300, timeFactor: 30, memoryMb: 8 },
  { name: 'window-reduce', events: 2_000_000, keyFactor: 200, timeFactor: 20, memoryMb: 32 },
  { name: 'window-process', events: 2_000_000, keyFactor: 50, timeFactor: 20, memoryMb: 32 },
  { name: 'window-fold', events: 2_000_000, keyFactor: 200, timeFactor: 20, memoryMb: 16 },
  { name: 'window-top', events: 2_000_000, keyFactor: 100, timeFactor: 20, memoryMb: 32 },
  { name: 'sliding-top', events: 800_000, keyFactor: 400, timeFactor: 8, memoryMb: 16 },
  { name: 'early', events: 1_800_000, keyFactor: 200, timeFactor: 3, memoryMb: 8 },
  { name: 'lateness', events: 2_000_000, keyFactor: 200, timeFactor: 20, memoryMb: 8 },
  { name: 'sliding-distinct', events: 800_000, keyFactor: 160, timeFactor: 8, memoryMb: 16 },
  { name: 'list-state', events: 2_000_000, keyFactor: 10, memoryMb: 32 },
  { name: 'map-timers', events: 1_500_000, keyFactor: 8, timeFactor: 4, memoryMb: 24 },
  { name: 'timers', events: 2_000_000, keyFactor: 60, timeFactor: 5, memoryMb: 16 },
  { name: 'ttl', events: 3_000_000, keyFactor: 6, timeFactor: 4, memoryMb: 16 },
  { name: 'event-order', events: 1_200_000, keyFactor: 12, memoryMb: 8 },
  { name: 'table', events: 3_000_000, keyFactor: 2, memoryMb: 32 },
  { name: 'groups', events: 2_000_000, keyFactor: 20, memoryMb: 24 },
  { name: 'lookup', events: 3_000_000, keyFactor: 15, memoryMb: 24 },
  { name: 'left-join', events: 1_000_000, timeFactor: 30, memoryMb: 24 },
  { name: 'window-join', events: 1_600_000, timeFactor: 16, memoryMb: 32 },
  { name: 'two-keys', events: 3_000_000, keyFactor: 4, memoryMb: 32 },
  { name: 'statistics', events: 2_000_000, keyFactor: 100, timeFactor: 20, memoryMb: 24 },
  { name: 'percentiles', events: 3_000_000, keyFactor: 1000, timeFactor: 30, memoryMb: 8 },
  { name: 'approx-percentiles', events: 2_000_000, keyFactor: 10_000, timeFactor: 20, memoryMb: 8 },
  { name: 'money', events: 2_000_000, keyFactor: 200, timeFactor: 20, memoryMb: 12 },
  { name: 'cumulative', events: 1_500_000, keyFactor: 200, timeFactor: 4, memoryMb: 6 },
  { name: 'group-top', events: 600_000, keyFactor: 20, memoryMb: 12 },
  { name: 'table-windows', events: 2_000_000, keyFactor: 20, memoryMb: 24 },
  { name: 'table-join', events: 800_000, keyFactor: 10, memoryMb: 16 },
  { name: 'outer-interval-join', events: 800_000, timeFactor: 24, memoryMb: 12 },
];

/** `big-state` with a tenth of its keys. It has a section of its own at full size, so it is not among the others. */
export const SMALL_BIG_STATE: SpilledForm = { name: 'big-state', events: 2_000_000, keyFactor: 0.1, memoryMb: 32 };

/** The scale multiplies the events, the keys, the lengths of time and `memory` together. */
export function scaled(form: SpilledForm, scale: number): SpilledForm {
  const { name, events, keyFactor, timeFactor, memoryMb } = form;
  return {
    name,
    events: Math.ceil(events * scale),
    keyFactor: keyFactor && keyFactor * scale,
    timeFactor: timeFactor && Math.max(1, Math.round(timeFactor * scale)),
    memoryMb: Math.max(LEAST_MEMORY_MB, Math.round(memoryMb * scale)),
  };
}

/** What a form changes in a trial. Flink has no `memory`, and does not report its anonymous memory itself. */
export function changesOf(form: SpilledForm, engine: Trial['engine']): Partial<Trial> {
  const { events, keyFactor, timeFactor, memoryMb } = form;
  const own = engine === 'millrace' ? { memory: `${memoryMb}MB` } : { watchesMemory: true };
  return { events, keyFactor, timeFactor, ...own };
}
