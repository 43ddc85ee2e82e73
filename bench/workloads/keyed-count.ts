import { type Emit, type Flow, job, type Stream, valueState } from 'millrace';
import { bid, hash, tag } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';

export function countBids(flow: Flow, params: Params): Stream<number> {
  const bids = generated(params, (i) => bid(i, 1_000_000));
  return flow
    .from('bids', bids, timing(params))
    .keyBy('bidder')
    .process('count', {
      state: { seen: valueState<number>() },
      onRecord({ bidder, auction, price, channel }, { state }, emit: Emit<number>) {
        const count = (state.seen.get() ?? 0) + 1;
        state.seen.set(count);
        emit((hash(bidder, count, 0, 0) + hash(bidder, auction, price, tag(channel))) | 0);
      },
    });
}

export default job(import.meta.url, (flow, params: Params) => {
  countBids(flow, params).to('digests', digests(params));
});
