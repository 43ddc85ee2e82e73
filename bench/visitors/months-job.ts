/** One method, on a source that halts wherever state is to be measured. */
import { setTimeout as sleep } from 'node:timers/promises';
import { getEnvironmentData } from 'node:worker_threads';
import { job, ms, type Read, type Source } from 'millrace';
import { TIMING, type Visit } from '../../examples/monthly-visitors/visits.js';
import { METHODS } from './methods.js';
import { type Month, monthsOf } from './traffic.js';

export interface MonthsParams {
  readonly method: string;
  readonly users: number;
  readonly splits: number;
}

/**
 * Names a shared `Int32Array`, in which the host counts the stages that it has allowed. They are each month's visits
 * and then its end, 40 days of silence, and the end of the input.
 */
export const ALLOWED_STAGES = 'allowed stages';

const BLOCK_EVENTS = 512;
const POLL_MS = 1;

type Stage = Iterable<Read<Visit, null>>;

/** Blocks are dealt round-robin, so the splits stay close in event time. */
function* visitsOf({ events, visit }: Month, split: number, splits: number): Stage {
  for (let first = split * BLOCK_EVENTS; first < events; first += splits * BLOCK_EVENTS) {
    const records = new Array<Visit>(Math.min(BLOCK_EVENTS, events - first));
    for (let i = 0; i < records.length; i++) records[i] = visit(first + i);
    yield { records, position: null, pending: events - first };
  }
  yield { records: [], position: null, pending: 0 };
}

function timeReaching(end: number): Stage {
  return [{ records: [], position: null, pending: 0, watermark: end - 1 }];
}

/** It keeps no position, since the benchmark fails rather than restart. */
function inStages(months: readonly Month[], splits: number): Source<Visit, null> {
  return {
    splits: () => Array.from({ length: splits }, (_, split) => String(split)),
    async *read(split, _from, { signal }) {
      const allowed = getEnvironmentData(ALLOWED_STAGES) as Int32Array;
      const stages = months.flatMap((month) => [visitsOf(month, Number(split), splits), timeReaching(month.end)]);
      stages.push(timeReaching(months.at(-1)!.end + ms('40d')), []);
      for (const [number, stage] of stages.entries()) {
        while (Atomics.load(allowed, 0) <= number && !signal.aborted) await sleep(POLL_MS);
        yield* stage;
      }
    },
  };
}

export default job(import.meta.url, (flow, { method, users, splits }: MonthsParams) => {
  const months = monthsOf(users);
  const visits = flow.from('visits', inStages(months, splits), TIMING);
  const mostVisitors = Math.max(...months.map(({ visitors }) => visitors));
  return { rows: METHODS.get(method)!.steps(visits, mostVisitors).output('rows') };
});
