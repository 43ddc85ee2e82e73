/** Highest bid: those with the highest price of each 10 s. The original has a minute. */
import { job, tumbling } from 'millrace';
import type { Params } from '../harness.js';
import type { Bid } from './events.js';
import { highest, publish, site } from './site.js';

export default job(import.meta.url, (flow, params: Params) => {
  const highestBids = site(flow, params)
    .bids()
    .window(tumbling('10s'))
    .aggregate('highest', { bids: highest((bid: Bid) => bid.price) }, ({ bids }) => bids)
    .map(({ auction, price, bidder, dateTime, extra }) => ({ auction, price, bidder, dateTime, extra }));
  return publish(highestBids, params);
});
