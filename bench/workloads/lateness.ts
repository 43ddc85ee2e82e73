import { count, job, sum, tumbling } from 'millrace';
import { hash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { keysOf, span } from '../shape.js';
import { delayedBid } from '../wide/events.js';

export default job(import.meta.url, (flow, params: Params) => {
  const bidders = keysOf(params, 10_000);
  const bids = generated(params, (i) => delayedBid(i, bidders));
  flow
    .from('bids', bids, timing(params))
    .keyBy('bidder')
    .window(tumbling(span(params, 10_000)), { lateness: '5s' })
    .aggregate('totals', { count: count(), sum: sum('price') })
    .filter((row) => row.final)
    .map((row) => hash(row.bidder, row.start, row.count, row.sum))
    .to('digests', digests(params));
});
