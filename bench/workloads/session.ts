import { count, job, session } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 50_000)
    .keyBy('bidder')
    .window(session(span(params, 10_000)))
    .aggregate('counts', { count: count() })
    .map((row) => hash(row.bidder, row.start, row.end, row.count))
    .to('digests', digests(params));
});
