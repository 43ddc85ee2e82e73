/** What stops a job altogether, though it has not failed. */
import { IS_STEPPING } from '../../actors/meter/counters.js';
import { show } from '../../base/errors.js';
import { spanOfMs } from '../../base/figures.js';
import type { Diagnosis } from '../types.js';
import { type Evidence, PATIENCE_MS } from './evidence.js';

/** For a job that is between two attempts, or in one that has yet to show that it lasts. */
export function restarting({ recovery, isRunning }: Evidence): Diagnosis[] {
  if (!recovery.isInDoubt) return [];
  const { failuresInRow, cause } = recovery;
  const row = failuresInRow > 1 ? `has failed ${failuresInRow} times in a row, and ` : '';
  const doing = isRunning ? 'has just restarted' : 'is restarting';
  const problem = `The job ${row}${doing} from its last checkpoint, after this: ${cause!.message}`;
  const remedy = "If that comes again, mend its cause. For a record that always throws, there is onThrow: 'reject'.";
  return [{ kind: 'restarting', step: cause!.place.step, problem, remedy }];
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
