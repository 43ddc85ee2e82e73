/** The `keyed-count` workload, behind a sink that can be slow. */
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { job, type Sink } from 'millrace';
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

export default job(import.meta.url, (flow, params: Params & { readonly throttle: Throttle | undefined }) => {
  const sink = digests(params);
  countBids(flow, params).to('digests', params.throttle === undefined ? sink : throttled(sink, params.throttle));
});
