import { job, sliding, top } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { topDigest } from '../wide/events.js';
import { auctionBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  auctionBids(flow, params)
    .keyBy('auction')
    .window(sliding(span(params, 10_000), { every: span(params, 2000) }))
    .aggregate('highest', { highest: top(3, 'price') })
    .map((row) => topDigest(row.auction, row.start, row.highest))
    .to('digests', digests(params));
});
