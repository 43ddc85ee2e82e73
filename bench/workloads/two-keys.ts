import { type Emit, job, valueState } from 'millrace';
import { digests, type Params } from '../harness.js';
import { afterBid, NO_SPENDING, type Spending, spendingDigest } from '../wide/events.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 10_000)
    .keyBy('bidder', 'channel')
    .process('spending', {
      state: { spending: valueState<Spending>() },
      onRecord(event, { state }, emit: Emit<number>) {
        const before = state.spending.get() ?? NO_SPENDING;
        const after = afterBid(before, event.price);
        state.spending.set(after);
        emit(spendingDigest(event, before, after));
      },
    })
    .to('digests', digests(params));
});
