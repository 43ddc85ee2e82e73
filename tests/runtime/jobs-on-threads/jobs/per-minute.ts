/** A count for each key and minute, from any kind of source. */
import { join } from 'node:path';
import { type BlockSource, count, csv, job, jsonl, type Source, tumbling } from 'millrace';
import { capture, droppedFeed, feed } from '../../../harness/feed.js';

export interface Params {
  source: 'feed' | 'live feed' | 'dropped feed' | 'csv' | 'csv in seconds' | 'jsonl' | 'stdin';
  ignoresRejects?: boolean;
}

type Row = { key: string; at: number };

export default job(import.meta.url, (flow, { root, source, ignoresRejects }: Params & { root: string }) => {
  const sources: Record<Params['source'], Source<Row> | BlockSource<Row>> = {
    feed: feed(root),
    'live feed': feed(root, 'live'),
    'dropped feed': droppedFeed(root),
    csv: csv(join(root, 'in.csv'), { key: 'string', at: 'int' }),
    'csv in seconds': csv(join(root, 'in.csv'), { key: 'string', at: 'time:s' }),
    jsonl: jsonl(join(root, 'in.jsonl')),
    stdin: jsonl('-'),
  };
  const keyed = flow.from('events', sources[source], { time: 'at' }).keyBy('key');
  capture(keyed.window(tumbling('1m')).aggregate('per-minute', { count: count() }), root, 'out');
  if (!ignoresRejects) capture(flow.rejects, root, 'rejects');
});
