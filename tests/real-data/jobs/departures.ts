import { count, csv, fold, job, tumbling } from 'millrace';
import { capture } from '../../harness/feed.js';

export interface Params {
  file: string;
  /** `count` is combined before the shuffle, and `fold` is not. */
  aggregate: 'count' | 'fold';
}

export default job(import.meta.url, (flow, { root, file, aggregate }: Params & { root: string }) => {
  const folded = fold({ init: () => 0, add: (n: number) => n + 1, merge: (m, n) => m + n, result: (n) => n });
  const hours = flow
    .from('flights', csv(file, { sched_dep: 'time', origin: 'string' }), { time: 'sched_dep', disorder: '1h' })
    .keyBy('origin')
    .window(tumbling('1h'))
    .aggregate('per-hour', { flights: aggregate === 'count' ? count() : folded });
  capture(hours, root, 'out');
  capture(flow.rejects, root, 'rejects');
});
