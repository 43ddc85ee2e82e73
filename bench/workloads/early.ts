import { count, job, sum, tumbling } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('bidder')
    .window(tumbling(span(params, 60_000)), { early: span(params, 5000) })
    .aggregate('totals', { count: count(), sum: sum('price') })
    .filter((row) => row.final)
    .map((row) => hash(row.bidder, row.start, row.count, row.sum))
    .to('digests', digests(params));
});
