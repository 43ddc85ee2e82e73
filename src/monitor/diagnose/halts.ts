/** What stops a job altogether, though it has not failed. */
import { IS_STEPPING } from '../../actors/meter/counters.js';
import { show } from '../../base/errors.js';
import { spanOfMs } from '../../base/figures.js';
import type { Diagnosis } from '../types.js';
import { type Evidence, PATIENCE_MS } from './evidence.js';

/** For a job that is between two attempts. */
export function restarting({ recentFailures }: Evidence): Diagnosis[] {
  return recentFailures.slice(-1).map(({ step, message }) => ({
    kind: 'restarting',
    step,
    problem: `The job is restarting from its last checkpoint, after this: ${message}`,
    remedy: "If that comes again, mend its cause. For a record that always throws, there is onThrow: 'reject'.",
  }));
}

export function stuckWorkers({ samples, counters, plan }: Evidence): Diagnosis[] {
  return samples.flatMap(({ askedAt = Infinity, worker }): Diagnosis[] => {
    const waitMs = performance.now() - askedAt;
    if (waitMs < PATIENCE_MS) return [];
    const step = plan.steps.find(({ id }) => counters.of(id, worker)[IS_STEPPING] === 1)?.id;
    const place =
      step === undefined
        ? "a connector's or an asynchronous callback's code"
        : `${show(step)}, or a map or filter after it`;
    const problem = `Worker ${worker} has not answered for ${spanOfMs(waitMs)}. It is in ${place}.`;
    const remedy = 'Look there for an endless loop or a blocking call. Call services through `mapAsync`.';
    return [{ kind: 'stuck', step, problem, remedy }];
  });
}

export function outages({ samples }: Evidence): Diagnosis[] {
  const problems = new Set(samples.flatMap(({ latest }) => latest.probe?.outages ?? []));
  const remedy =
    "Check the service and the network. The job loses nothing: it tries again until the connector's `retryFor` is over, and then restarts.";
  return [...problems].map((problem) => ({ kind: 'outage', step: undefined, problem, remedy }));
}
