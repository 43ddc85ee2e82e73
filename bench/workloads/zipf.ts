import { job } from 'millrace';
import { countDigest, zipfBid } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { runningCount } from '../running-count.js';

export default job(import.meta.url, (flow, params: Params) => {
  const bids = flow.from('bids', generated(params, zipfBid), timing(params));
  runningCount(bids.keyBy('bidder'), countDigest).to('digests', digests(params));
});
