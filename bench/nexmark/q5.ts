/** Hot items: the auctions with the most bids in the last 10 s, every 2 s. The original has an hour and a minute. */
import { count, job, sliding, tumbling } from 'millrace';
import type { Params } from '../harness.js';
import { highest, publish, site } from './site.js';

export default job(import.meta.url, (flow, params: Params) => {
  const hottest = site(flow, params)
    .bids()
    .keyBy('auction')
    .window(sliding('10s', { every: '2s' }))
    .aggregate('counts', { bids: count() })
    .map(({ auction, bids, start }) => ({ auction, bids, since: start }))
    .keyBy('since')
    .window(tumbling('2s'))
    .aggregate('hottest', { rows: highest((row: { bids: number }) => row.bids) }, ({ rows }) => rows);
  return publish(hottest, params);
});
