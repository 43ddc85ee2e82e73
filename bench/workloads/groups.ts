import { count, job, sum } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { partitionedBids } from '../wide/streams.js';

/** In a group's sum every row cancels but the last, which is the same in any order. */
function rowDigest(auction: number, row: { bids: number; total: number } | undefined): number {
  return hash(auction, row?.bids ?? 0, row?.total ?? 0, 0);
}

export default job(import.meta.url, (flow, params: Params) => {
  partitionedBids(flow, params, 100_000)
    .keyBy('bidder')
    .latest('last-bids')
    .groupBy('auction')
    .aggregate('auctions', { bids: count(), total: sum('price') })
    .changes()
    .map(({ auction, before, after }) => (rowDigest(auction, after) - rowDigest(auction, before)) | 0)
    .to('digests', digests(params));
});
