import { count, job, max, sum, tumbling } from 'millrace';
import { bid, hash, tag } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';

export default job(import.meta.url, (flow, params: Params) => {
  const bids = generated(params, (i) => bid(i, 10_000));
  flow
    .from('bids', bids, timing(params))
    .keyBy('bidder')
    .window(tumbling('10s'))
    .aggregate('totals', { count: count(), sum: sum('price'), max: max('price'), tags: sum((b) => tag(b.channel)) })
    .map((row) => hash(row.bidder, row.start, row.count, hash(row.sum, row.max, row.tags, 0)))
    .to('digests', digests(params));
});
