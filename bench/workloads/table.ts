import { job } from 'millrace';
import { digests, type Params } from '../harness.js';
import { changeDigest } from '../wide/events.js';
import { partitionedBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  partitionedBids(flow, params, 1_000_000)
    .keyBy('bidder')
    .latest('last-bids')
    .changes()
    .map(({ before, after }) => changeDigest(before, after!))
    .to('digests', digests(params));
});
