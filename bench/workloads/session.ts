import { count, job, session } from 'millrace';
import { bid, hash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';

export default job(import.meta.url, (flow, params: Params) => {
  const bids = generated(params, (i) => bid(i, 50_000));
  flow
    .from('bids', bids, timing(params))
    .keyBy('bidder')
    .window(session('10s'))
    .aggregate('counts', { count: count() })
    .map((row) => hash(row.bidder, row.start, row.end, row.count))
    .to('digests', digests(params));
});
