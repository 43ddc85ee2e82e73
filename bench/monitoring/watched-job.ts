import { count, job, tumbling } from 'millrace';
import { bid } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';

/** Its digests are counts, so their sum is the number of events. */
export default job(import.meta.url, (flow, params: Params) => {
  flow
    .from(
      'bids',
      generated(params, (i) => bid(i, 10_000)),
      timing(params),
    )
    .keyBy('bidder')
    .window(tumbling('10s'))
    .aggregate('totals', { count: count() })
    .map((row) => row.count)
    .to('digests', digests(params));
});
