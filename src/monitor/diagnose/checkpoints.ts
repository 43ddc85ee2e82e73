import { show } from '../../base/errors.js';
import { spanOfMs } from '../../base/figures.js';
import { type CheckpointPhase, KEPT_CYCLES } from '../checkpoint-history.js';
import type { Diagnosis } from '../types.js';
import { type Evidence, PATIENCE_MS } from './evidence.js';

export function failingCheckpoints({ checkpoints }: Evidence): Diagnosis[] {
  const { number, failure } = checkpoints.recent.at(-1) ?? {};
  if (failure === undefined) return [];
  const problem = `Checkpoint ${number} has failed, so no results are being committed. ${failure}`;
  const remedy = 'Mend that. The next checkpoint to complete commits what this one had.';
  return [{ kind: 'failing-checkpoints', step: undefined, problem, remedy }];
}

export function slowCheckpoints({ checkpoints, settings }: Evidence): Diagnosis[] {
  const { everyMs } = settings.checkpoint;
  const { cycles, underWay } = checkpoints;
  const isStalled = underWay !== undefined && underWay.durationMs > Math.max(everyMs, PATIENCE_MS);
  const areSlow = cycles.length === KEPT_CYCLES && cycles.every(({ durationMs }) => durationMs > everyMs);
  if (!isStalled && !areSlow) return [];
  const { durationMs, slowest } = isStalled ? underWay : cycles.toSorted((a, b) => a.durationMs - b.durationMs)[1]!;
  const [cause, speedUp] = causeOf(slowest);
  const problem =
    `${isStalled ? 'A checkpoint has been under way for' : 'Checkpoints take'} ${spanOfMs(durationMs)}, longer than ` +
    `their interval of ${spanOfMs(everyMs)}, so results are committed late. ${spanOfMs(slowest.durationMs)} of that is ${cause}.`;
  const remedy = `${speedUp}, or lengthen the \`checkpoint\` interval.`;
  return [{ kind: 'slow-checkpoints', step: slowest.step?.id, problem, remedy }];
}

function causeOf({ kind, step }: CheckpointPhase): [cause: string, remedy: string] {
  if (step === undefined) {
    return kind === 'commit'
      ? ["the sinks' commits", 'Speed up what the sinks write to']
      : ['writing to the checkpoint storage', 'Use a faster `storage`'];
  }
  if (kind === 'barrier') {
    return [
      `the barrier's wait for ${show(step.id)}`,
      "Speed up that step, let barriers overtake with alignment: 'auto'",
    ];
  }
  return step.kind === 'sink'
    ? [`the sink ${show(step.id)} making its output durable`, 'Speed up what it writes to']
    : [
        `saving what has changed in the state of ${show(step.id)}`,
        'Keep large values in a map or list state, which is saved by the entry, use a faster disk',
      ];
}
