import { job, percentile, tumbling } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { FRACTIONS, percentilesDigest } from '../wide/changes.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 1000)
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .aggregate('percentiles', { prices: percentile('price', FRACTIONS) })
    .map((row) => percentilesDigest(row.bidder, row.start, row.prices))
    .to('digests', digests(params));
});
