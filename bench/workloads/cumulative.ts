import { count, cumulative, job, sum } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('bidder')
    .window(cumulative(span(params, 60_000), { every: span(params, 10_000) }))
    .aggregate('so-far', { bids: count(), total: sum('price') })
    .map((row) => hash(row.bidder, row.start, row.end, hash(row.bids, row.total, 0, 0)))
    .to('digests', digests(params));
});
