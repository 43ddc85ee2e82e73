import { count, job, sliding } from 'millrace';
import { bid, hash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';

export default job(import.meta.url, (flow, params: Params) => {
  const bids = generated(params, (i) => bid(i, 10_000));
  flow
    .from('bids', bids, timing(params))
    .keyBy('auction')
    .window(sliding('10s', { every: '2s' }))
    .aggregate('counts', { count: count() })
    .map((row) => hash(row.auction, row.start, row.end, row.count))
    .to('digests', digests(params));
});
