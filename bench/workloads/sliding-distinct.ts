import { distinct, job, sliding } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('auction')
    .window(sliding('10s', { every: '2s' }))
    .aggregate('bidders', { bidders: distinct('bidder') })
    .map((row) => hash(row.auction, row.start, row.end, row.bidders))
    .to('digests', digests(params));
});
