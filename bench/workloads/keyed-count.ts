import { type Flow, job, type Stream } from 'millrace';
import { countDigest } from '../events.js';
import { digests, type Params } from '../harness.js';
import { runningCount } from '../running-count.js';
import { bids } from '../wide/streams.js';

export function countBids(flow: Flow, params: Params): Stream<number> {
  return runningCount(bids(flow, params, 1_000_000).keyBy('bidder'), countDigest);
}

export default job(import.meta.url, (flow, params: Params) => {
  countBids(flow, params).to('digests', digests(params));
});
