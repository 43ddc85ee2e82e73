import { count, type Emit, job, tumbling, valueState } from 'millrace';
import { BASE, hash, MONTH_MS, monthlyBid } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { keysOf } from '../shape.js';

export default job(import.meta.url, (flow, params: Params) => {
  const bidders = keysOf(params, 1_000_000);
  const bids = generated(params, (i) => monthlyBid(i, bidders));
  flow
    .from('bids', bids, timing(params))
    .keyBy('bidder')
    .process('first-visits', {
      state: { months: valueState<number>() },
      onRecord({ ts }, { state }, emit: Emit<{ month: number }>) {
        const month = Math.floor((ts - BASE) / MONTH_MS);
        const seen = state.months.get() ?? 0;
        if ((seen & (1 << month)) !== 0) return;
        state.months.set(seen | (1 << month));
        emit({ month });
      },
    })
    .keyBy('month')
    .window(tumbling('30d'))
    .aggregate('visitors', { count: count() })
    .map((row) => hash(row.month, row.start, row.end, row.count))
    .to('digests', digests(params));
});
