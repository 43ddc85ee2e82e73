/** The `keyed-count` workload, behind a sink that can be slow. */
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Emit, job, type Sink } from 'millrace';
import { digests, type Params } from '../harness.js';
import { countBids } from '../workloads/keyed-count.js';

export interface Throttle {
  /** Over all workers. */
  readonly recordsPerSecond: number;
  /** Once this file exists the sink is fast again, so that the job can end and be checked. */
  readonly liftedBy: string;
}

/** Timers fire late. A writer may make up for this much of that, so that its rate is the one asked for. */
const CATCH_UP_MS = 20;

function throttled<T, Commit>(sink: Sink<T, Commit>, { recordsPerSecond, liftedBy }: Throttle): Sink<T, Commit> {
  return {
    ...sink,
    async open(context) {
      const writer = await sink.open(context);
      const recordMs = (1000 * context.workers) / recordsPerSecond;
      let dueAt = 0;
      let isLifted = false;
      return {
        ...writer,
        async write(records) {
          await writer.write(records);
          isLifted ||= existsSync(liftedBy);
          if (isLifted) return;
          const now = performance.now();
          dueAt = Math.max(dueAt, now - CATCH_UP_MS) + records.length * recordMs;
          if (dueAt > now) await sleep(dueAt - now);
        },
      };
    },
  };
}

interface Shape {
  /** How many keyed steps are in a row. Those after the first only pass its results on. */
  readonly steps: number;
  readonly throttle: Throttle | undefined;
}

export default job(import.meta.url, (flow, params: Params & Shape) => {
  const sink = digests(params);
  let results = countBids(flow, params);
  for (let step = 1; step < params.steps; step++) {
    results = results
      .map((digest) => ({ digest, key: digest ^ step }))
      .keyBy('key')
      .process(`pass ${step}`, { onRecord: ({ digest }, _, emit: Emit<number>) => void emit(digest) });
  }
  results.to('digests', params.throttle === undefined ? sink : throttled(sink, params.throttle));
});
