import { count, job, sum, tumbling } from 'millrace';
import { hash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { delayedBid } from '../wide/events.js';

export default job(import.meta.url, (flow, params: Params) => {
  flow
    .from('bids', generated(params, delayedBid), timing(params))
    .keyBy('bidder')
    .window(tumbling('10s'), { lateness: '5s' })
    .aggregate('totals', { count: count(), sum: sum('price') })
    .filter((row) => row.final)
    .map((row) => hash(row.bidder, row.start, row.count, row.sum))
    .to('digests', digests(params));
});
