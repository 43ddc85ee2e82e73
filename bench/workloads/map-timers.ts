import { type Emit, job, mapState, timer } from 'millrace';
import { hash } from '../events.js';
import { digests, type Params } from '../harness.js';
import { spanMs } from '../shape.js';
import { HOLD_MS } from '../wide/events.js';
import { bids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  const holdMs = spanMs(params, HOLD_MS);
  bids(flow, params, 100_000)
    .keyBy('bidder')
    .process('holds', {
      state: { holds: mapState<number, number>(), release: timer<number>() },
      onRecord({ price, ts }, { state }) {
        const until = ts + holdMs;
        state.holds.set(until, (state.holds.get(until) ?? 0) + price);
        state.release.set(until, until);
      },
      onTimer({ at }, { key, state }, emit: Emit<number>) {
        emit(hash(key.bidder, at, state.holds.get(at)!, 0));
        state.holds.delete(at);
      },
    })
    .to('digests', digests(params));
});
