import { job } from 'millrace';
import { digests, type Params } from '../harness.js';
import { span } from '../shape.js';
import { CLOSING_PRICE, climbDigest, OPENING_PRICE, PATTERN_MS } from '../wide/events.js';
import { partitionedBids } from '../wide/streams.js';

export default job(import.meta.url, (flow, params: Params) => {
  partitionedBids(flow, params, 10_000)
    .keyBy('bidder')
    .match(
      'climbs',
      (pattern) =>
        pattern
          .begin('opening', (bid) => bid.price <= OPENING_PRICE)
          .followedBy('raises', (bid, { opening, raises }) => bid.price > (raises.at(-1) ?? opening).price, {
            times: 2,
          })
          .followedBy('closing', (bid) => bid.price > CLOSING_PRICE),
      { within: span(params, PATTERN_MS), timeouts: true },
    )
    .map(({ records: { opening, raises, closing } }) => climbDigest(opening!, raises, closing))
    .to('digests', digests(params));
});
