/** A count for each key and minute, from a feed or from files that are followed. */
import { join } from 'node:path';
import { count, job, jsonl, type SourceOptions, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

type Event = { key: string; at: number };

export interface Params extends Pick<SourceOptions<Event>, 'idle' | 'whenQuiet'> {
  source: 'feed' | 'followed file';
}

export default job(import.meta.url, (flow, { root, source, idle, whenQuiet }: Params & { root: string }) => {
  const input = source === 'feed' ? feed<Event>(root) : jsonl<Event>(join(root, 'in.jsonl'), { follow: true });
  const keyed = flow.from('events', input, { time: 'at', idle, whenQuiet }).keyBy('key');
  capture(keyed.window(tumbling('1m')).aggregate('per-minute', { count: count() }), root, 'out');
  capture(flow.rejects, root, 'rejects');
});
