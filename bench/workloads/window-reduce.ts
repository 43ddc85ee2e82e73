import { job, tumbling } from 'millrace';
import { hash, textHash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { sales } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  sales(flow, params)
    .keyBy('region', 'channel')
    .window(tumbling(span(params, 10_000)))
    .reduce(
      'totals',
      (a, b) => ({ ...a, bidder: Math.max(a.bidder, b.bidder), cents: a.cents + b.cents }),
      ({ region, channel, bidder, cents }, { start }) => [
        hash(region, textHash(channel), start, hash(bidder, cents, 0, 0)),
      ],
    )
    .to('digests', digests(params));
});
