import { type Emit, job, valueState } from 'millrace';
import { countDigest, hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  bids(flow, params, 100_000)
    .keyBy('bidder')
    .process('gaps', {
      order: 'event',
      state: { activity: valueState<{ count: number; last: number }>() },
      onRecord(event, { state }, emit: Emit<number>) {
        const { count, last } = state.activity.get() ?? { count: 0, last: event.ts };
        state.activity.set({ count: count + 1, last: event.ts });
        emit((countDigest(event, count + 1) + hash(event.bidder, count + 1, event.ts - last, 0)) | 0);
      },
    })
    .to('digests', digests(params));
});
