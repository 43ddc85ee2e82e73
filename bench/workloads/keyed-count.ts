import { type Flow, job, type Stream } from 'millrace';
import { bid, countDigest } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { runningCount } from '../running-count.js';

export function countBids(flow: Flow, params: Params): Stream<number> {
  const bids = generated(params, (i) => bid(i, 1_000_000));
  return runningCount(flow.from('bids', bids, timing(params)).keyBy('bidder'), countDigest);
}

export default job(import.meta.url, (flow, params: Params) => {
  countBids(flow, params).to('digests', digests(params));
});
