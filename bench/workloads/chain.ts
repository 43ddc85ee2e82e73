import { count, job, tumbling } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { sales } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  sales(flow, params)
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .aggregate('counts', { count: count() })
    .map((row) => hash(row.bidder, row.start, row.end, row.count))
    .to('digests', digests(params));
});
