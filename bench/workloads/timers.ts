import { type Emit, job, timer, valueState } from 'millrace';
import { hash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { spanMs } from '../shape.js';
import { passingBidsOf, QUIET_MS } from '../wide/events.js';

export default job(import.meta.url, (flow, params: Params) => {
  const quietMs = spanMs(params, QUIET_MS);
  flow
    .from('bids', generated(params, passingBidsOf(params)), timing(params))
    .keyBy('bidder')
    .process('inactivity', {
      state: { activity: valueState<{ count: number; last: number }>(), quiet: timer() },
      onRecord({ ts }, { state }) {
        const { count, last } = state.activity.get() ?? { count: 0, last: 0 };
        state.activity.set({ count: count + 1, last: Math.max(last, ts) });
        if (ts > last) state.quiet.set(ts + quietMs);
      },
      onTimer({ at }, { key, state }, emit: Emit<number>) {
        emit(hash(key.bidder, at, state.activity.get()!.count, 0));
        state.activity.clear();
      },
    })
    .to('digests', digests(params));
});
