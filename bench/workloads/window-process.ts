import { job, tumbling } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)))
    .process('medians', (records, { bidder, start }) => {
      const prices = [...records].map(({ price }) => price).sort((a, b) => a - b);
      return [hash(bidder, start, prices.length, prices[prices.length >> 1]!)];
    })
    .to('digests', digests(params));
});
