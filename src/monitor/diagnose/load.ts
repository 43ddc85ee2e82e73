/** Why a job is slow. */

import { COMPUTING_MS, OUTSIDE_MS } from '../../actors/meter/counters.js';
import { SATURATED } from '../../actors/meter/stopwatch.js';
import { show } from '../../base/errors.js';
import { percent } from '../../base/figures.js';
import { isKeyed, type Step } from '../../plan/physical.js';
import { sumOf } from '../samples.js';
import type { Diagnosis } from '../types.js';
import type { Evidence } from './evidence.js';

/** A job is behind its input if a step waits for room this much, or a worker is saturated. */
const BACKPRESSURED = 0.5;
/** A key is a problem if its partition gets this much more than the others do on average. */
const SKEW = 2;
const HOT_SHARE = 0.2;
const LEAST_HIT_RATE = 0.9;

function isBehind({ steps, samples }: Evidence): boolean {
  if (!samples.every(({ isSettled }) => isSettled)) return false;
  return (
    steps.some(({ partitions }) =>
      partitions.some(({ backpressured, busy }) => backpressured >= BACKPRESSURED || busy >= SATURATED),
    ) || samples.some((each) => sumOf(steps, ({ id }) => each.recentShare(id, COMPUTING_MS)) >= SATURATED)
  );
}

/** The partition that is busy most. Steps that wait for it are not busy, however long they are held up. */
function busiest({ steps }: Evidence): { readonly index: number; readonly worker: number; readonly busy: number } {
  return steps
    .flatMap(({ partitions }, index) => partitions.map(({ busy }, worker) => ({ index, worker, busy })))
    .reduce((most, each) => (each.busy > most.busy ? each : most));
}

export function hotKeys(evidence: Evidence): Diagnosis[] {
  if (!isBehind(evidence) || evidence.samples.length === 1) return [];
  return evidence.steps.flatMap(({ id, partitions, hotKeys: [hot], recordsInPerSecond }, index): Diagnosis[] => {
    if (hot === undefined || hot.share < HOT_SHARE) return [];
    const own = partitions[hot.partition]!;
    const othersPerSecond = (recordsInPerSecond - own.recordsInPerSecond) / (partitions.length - 1);
    if (own.recordsInPerSecond < othersPerSecond * SKEW || own.busy < busiest(evidence).busy / 2) return [];
    const problem =
      `The key ${hot.key} has ${percent(hot.share)} of the records of ${show(id)}, so worker ${hot.partition} gets ` +
      `${percent(own.recordsInPerSecond / recordsInPerSecond)} of them, and more workers would not help.`;
    const split = 'key by one more field, such as a hash modulo 16, and join the parts in a second step';
    const step = evidence.plan.steps[index]!;
    const first = isKeyed(step) ? step.operator.words?.hotKeyRemedy : undefined;
    const remedy = first
      ? `${first}, or ${split}.`
      : `If it is a default or a test value, filter it out. Otherwise ${split}.`;
    return [{ kind: 'hot-key', step: id, problem, remedy }];
  });
}

export function bottleneck(evidence: Evidence): Diagnosis[] {
  if (!isBehind(evidence)) return [];
  const { index, worker, busy } = busiest(evidence);
  const step = evidence.plan.steps[index]!;
  const samples = evidence.samples[worker]!;
  const waits = samples.recentShare(step.id, OUTSIDE_MS) > samples.recentShare(step.id, COMPUTING_MS);
  const { cacheHitRate = 1 } = evidence.steps[index]!;
  const [doing, remedy] = waits ? waitOf(step) : workOf(step, cacheHitRate);
  const problem = `The step ${show(step.id)} is the bottleneck: it spends ${percent(busy)} of its time ${doing}.`;
  return [{ kind: 'bottleneck', step: step.id, problem, remedy }];
}

function waitOf(step: Step): [doing: string, remedy: string] {
  if (step.kind === 'async') {
    return ['waiting for its calls', 'Raise its `concurrency`, or put many records in a call with `mapAsyncBatch`.'];
  }
  if (step.kind !== 'sink') {
    return ['waiting for its state to be written', 'Raise `memory`, or give `dir` a faster disk.'];
  }
  if (step.isOutput)
    return ['waiting for the program to take its output', 'Read this output, and handle its batches faster.'];
  return ['waiting for its writes', 'Speed up what it writes to, or send it fewer records, as by aggregating first.'];
}

function workOf(step: Step, cacheHitRate: number): [doing: string, remedy: string] {
  if (cacheHitRate < LEAST_HIT_RATE) {
    return [
      `computing, and finds only ${percent(cacheHitRate)} of its state in memory`,
      'Raise `memory`, or keep less state, as with a `ttl`.',
    ];
  }
  const own =
    step.kind === 'source'
      ? 'reading, and in the maps and filters after it'
      : 'computing, with the maps and filters after it';
  return [
    step.kind === 'sink' ? 'computing' : own,
    'Make that code cheaper, or give the job more cores and `workers`.',
  ];
}
