import { job, sliding, top } from 'millrace';
import { digests, type Params } from '../harness.js';
import { topDigest } from '../wide/events.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('auction')
    .window(sliding('10s', { every: '2s' }))
    .aggregate('highest', { highest: top(3, 'price') })
    .map((row) => topDigest(row.auction, row.start, row.highest))
    .to('digests', digests(params));
});
