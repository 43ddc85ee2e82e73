import { count, job, max, sum, tumbling } from 'millrace';
import { hash, tag } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .aggregate('totals', { count: count(), sum: sum('price'), max: max('price'), tags: sum((b) => tag(b.channel)) })
    .map((row) => hash(row.bidder, row.start, row.count, hash(row.sum, row.max, row.tags, 0)))
    .to('digests', digests(params));
});
