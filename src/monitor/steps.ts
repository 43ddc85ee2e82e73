/** Turns counters and samples into the status of each step. */

import * as C from '../actors/meter/counters.js';
import type { SplitsProbe } from '../actors/meter/probe.js';
import { hasTime, inputsOf, timeOriginsOf } from '../plan/logical.js';
import { shownWatermark } from '../plan/operator.js';
import { isKeyed, type Step } from '../plan/physical.js';
import { type Samples, sumOf } from './samples.js';
import type { PartitionStatus, StepStatus } from './types.js';

const HOT_SHARE = 0.1;
const MAX_HOT_KEYS = 3;
/** Among fewer records, any key would look hot. */
const LEAST_RECORDS = 100;

export interface Readings {
  readonly counters: C.Counters;
  /** By worker. */
  readonly samples: readonly Samples[];
  readonly isRunning: boolean;
}

export function stepStatusOf(step: Step, readings: Readings, stateBytes: number): StepStatus {
  const { id } = step;
  const looksUp = isKeyed(step) ? step.operator.partitioning?.looksUp : undefined;
  const { samples } = readings;
  const isTimed = timeOriginsOf(step).some(hasTime);
  const partitions = samples.map((each) => partitionStatusOf(id, isTimed, each, readings));
  const total = (name: Exclude<keyof PartitionStatus, 'watermark' | 'lagMs' | 'cacheHitRate'>): number =>
    sumOf(partitions, (partition) => partition[name]);
  const watermarks = partitions.flatMap(({ watermark }) => watermark ?? []);
  const watermark = watermarks.length === 0 ? undefined : Math.min(...watermarks);
  return {
    id,
    kind: isKeyed(step) ? step.type.kind : step.kind,
    inputs: [...new Set([...inputsOf(step).map(({ from }) => from.id), ...(looksUp === undefined ? [] : [looksUp])])],
    recordsIn: total('recordsIn'),
    recordsOut: total('recordsOut'),
    bytesIn: total('bytesIn'),
    bytesOut: total('bytesOut'),
    recordsInPerSecond: total('recordsInPerSecond'),
    recordsOutPerSecond: total('recordsOutPerSecond'),
    bytesInPerSecond: total('bytesInPerSecond'),
    bytesOutPerSecond: total('bytesOutPerSecond'),
    pending: total('pending'),
    retainedBytes: total('retainedBytes'),
    busy: total('busy') / partitions.length,
    backpressured: total('backpressured') / partitions.length,
    idle: total('idle') / partitions.length,
    mailboxFill: Math.max(...partitions.map(({ mailboxFill }) => mailboxFill)),
    watermark,
    lagMs: lagOf(watermark),
    stateEntries: total('stateEntries'),
    cacheBytes: total('cacheBytes'),
    cacheHitRate: hitRateOf(id, samples),
    timers: total('timers'),
    stateBytes,
    hotKeys: hotKeysOf(id, samples),
    partitions,
  };
}

export function lagOf(watermark: number | undefined): number | undefined {
  return Number.isFinite(watermark) ? Date.now() - watermark! : undefined;
}

/** What each worker last said of its part of a source. */
export function splitsOf(source: string, samples: readonly Samples[]): SplitsProbe[] {
  return samples.flatMap(({ latest }) => latest.probe?.steps.find(({ step }) => step === source)?.splits ?? []);
}

function partitionStatusOf(id: string, isTimed: boolean, samples: Samples, readings: Readings): PartitionStatus {
  const values = readings.counters.of(id, samples.worker);
  const rate = (counter: number): number => (readings.isRunning ? samples.perSecond(id, counter) : 0);
  const busy = Math.min(samples.recentShare(id, C.COMPUTING_MS) + samples.recentShare(id, C.OUTSIDE_MS), 1);
  const backpressured = Math.min(samples.recentShare(id, C.BLOCKED_MS), 1 - busy);
  const watermark = isTimed && !Number.isNaN(values[C.WATERMARK]) ? shownWatermark(values[C.WATERMARK]!) : undefined;
  return {
    recordsIn: values[C.RECORDS_IN]!,
    recordsOut: values[C.RECORDS_OUT]!,
    bytesIn: values[C.BYTES_IN]!,
    bytesOut: values[C.BYTES_OUT]!,
    recordsInPerSecond: rate(C.RECORDS_IN),
    recordsOutPerSecond: rate(C.RECORDS_OUT),
    bytesInPerSecond: rate(C.BYTES_IN),
    bytesOutPerSecond: rate(C.BYTES_OUT),
    pending: values[C.PENDING]!,
    retainedBytes: values[C.RETAINED_BYTES]!,
    busy,
    backpressured,
    idle: 1 - busy - backpressured,
    mailboxFill: values[C.MAILBOX_FILL]!,
    watermark,
    lagMs: lagOf(watermark),
    stateEntries: values[C.STATE_ENTRIES]!,
    cacheBytes: values[C.CACHE_BYTES]!,
    cacheHitRate: hitRateOf(id, [samples]),
    timers: values[C.TIMERS]!,
  };
}

function hitRateOf(id: string, samples: readonly Samples[]): number | undefined {
  const lookups = sumOf(samples, (each) => each.recentChange(id, C.CACHE_LOOKUPS));
  return lookups === 0 ? undefined : 1 - sumOf(samples, (each) => each.recentChange(id, C.CACHE_MISSES)) / lookups;
}

/** Where records are combined before the shuffle, every worker sees a key, and the one that sees most is named. */
function hotKeysOf(id: string, samples: readonly Samples[]): StepStatus['hotKeys'] {
  const all = sumOf(samples, (each) => each.recentChange(id, C.RECORDS_IN));
  if (all < LEAST_RECORDS) return [];
  const byKey = new Map<string, number[]>();
  for (const each of samples) {
    for (const { key, records } of each.recentProbes(id).flatMap(({ keys }) => keys)) {
      const byWorker = byKey.get(key) ?? samples.map(() => 0);
      byWorker[each.worker]! += records;
      byKey.set(key, byWorker);
    }
  }
  return [...byKey]
    .map(([key, byWorker]) => ({
      key,
      share: Math.min(sumOf(byWorker, Number) / all, 1),
      partition: byWorker.indexOf(Math.max(...byWorker)),
    }))
    .filter(({ share }) => share >= HOT_SHARE)
    .sort((a, b) => b.share - a.share)
    .slice(0, MAX_HOT_KEYS);
}
