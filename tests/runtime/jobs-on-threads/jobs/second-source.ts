/** Counts by minute, from one source or from two. */
import { count, job, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';
import { at } from '../minutes.js';

export interface Params {
  /** The seconds of the records of the second source. */
  second?: number[];
}

export default job(import.meta.url, (flow, { root, second }: Params & { root: string }) => {
  let events = flow.from('first', feed<{ key: string; at: number }>(root), { time: 'at' });
  if (second !== undefined) {
    const source = { splits: () => ['only'], read: () => [{ records: at(...second), position: 1 }] };
    events = events.union(flow.from('second', source, { time: 'at' }));
  }
  capture(events.keyBy('key').window(tumbling('1m')).aggregate('per-minute', { count: count() }), root, 'out');
  capture(flow.rejects, root, 'rejects');
});
