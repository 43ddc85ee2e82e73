import { job, top } from 'millrace';
import { finalDigests, type Params } from '../harness.js';
import { leadersDigest } from '../wide/changes.js';
import { partitionedBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  partitionedBids(flow, params, 100_000)
    .keyBy('bidder')
    .latest('last-bids')
    .groupBy('auction')
    .aggregate('leaders', { highest: top(3, 'price') })
    .changes()
    .to(
      'digests',
      finalDigests(
        params,
        (row) => leadersDigest(row.auction, row.highest),
        (row) => row.highest.length,
      ),
    );
});
