import { count, job, sliding } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { auctionBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  auctionBids(flow, params)
    .keyBy('auction')
    .window(sliding(span(params, 10_000), { every: span(params, 2000) }))
    .aggregate('counts', { count: count() })
    .map((row) => hash(row.auction, row.start, row.end, row.count))
    .to('digests', digests(params));
});
