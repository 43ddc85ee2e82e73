import { job } from 'millrace';
import { bid, countDigest } from '../events.js';
import { type Params, timing } from '../harness.js';
import { paced, timedDigests } from '../latency/connectors.js';
import { runningCount } from '../running-count.js';

export default job(import.meta.url, (flow, params: Params) => {
  const source = paced(params, (i, dueMs, weight) => {
    const { auction, bidder, price, channel, ts } = bid(i, 1_000_000);
    return { auction, bidder, price, channel, ts, dueMs, weight };
  });
  const bids = flow.from('bids', source, timing(params)).keyBy('bidder');
  const results = runningCount(bids, (event, count) => ({
    digest: countDigest(event, count),
    dueMs: event.dueMs,
    weight: event.weight,
  }));
  results.to('digests', timedDigests(params));
});
