import { type Emit, job, listState } from 'millrace';
import { type Bid, hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { RECENT_BIDS } from '../wide/events.js';
import { partitionedBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  partitionedBids(flow, params, 100_000)
    .keyBy('bidder')
    .process('recent', {
      state: { recent: listState<Bid>({ max: RECENT_BIDS }) },
      onRecord(event, { state }, emit: Emit<number>) {
        state.recent.push(event);
        let digest = event.bidder;
        for (const { auction, price } of state.recent.items) digest = hash(digest, auction, price, 0);
        emit(digest);
      },
    })
    .to('digests', digests(params));
});
