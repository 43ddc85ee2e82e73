import { job, top, tumbling } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { topDigest } from '../wide/events.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .aggregate('highest', { highest: top(3, 'price') })
    .map((row) => topDigest(row.bidder, row.start, row.highest))
    .to('digests', digests(params));
});
