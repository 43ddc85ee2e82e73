import { isMainThread } from 'node:worker_threads';
import { count, job } from 'millrace';

export default job(import.meta.url, (flow, params: { id?: string; failsInWorker?: boolean }) => {
  const { id = 'totals', failsInWorker } = params;
  if (failsInWorker && !isMainThread) throw new Error('only in a worker');
  const clicks = flow.input<{ page: string }>('clicks');
  return { clicks, totals: clicks.keyBy('page').aggregate(id, { clicks: count() }), echo: clicks.output('echo') };
});
